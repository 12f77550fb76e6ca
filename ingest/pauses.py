"""How long a server may ask not to be asked."""

from datetime import UTC, datetime, timedelta

# For a 429 that names no time, and for a time that can only be a mistake.
USUAL_PAUSE, MAX_PAUSE = timedelta(minutes=10), timedelta(days=7)


def is_held(until: datetime | None, now: datetime | None = None) -> bool:
    """A time further off than any pause means that the clock has been set back since."""
    now = now or datetime.now(UTC)
    return until is not None and now < until <= now + MAX_PAUSE
