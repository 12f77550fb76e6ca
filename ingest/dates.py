"""Dates as people write them. One that could be read two ways is refused, never guessed."""

import re
import warnings
from datetime import UTC, datetime

from dateutil import parser

from ..core.errors import SourceError

_YEAR_FIRST = re.compile(r"\s*\d{4}")
# As seconds since 1970 these are 1973 and 5138; as milliseconds, the second is 1973 again.
_FIRST_SECONDS, _FIRST_MILLISECONDS = 10**8, 10**11


def parse_date(written: str | float) -> datetime:
    """A date with no zone is taken as UTC."""
    text = str(written)
    try:
        if re.fullmatch(r"\d+(\.\d+)?", text) and (seconds := float(text)) >= _FIRST_SECONDS:
            return datetime.fromtimestamp(seconds / 1000 if seconds >= _FIRST_MILLISECONDS else seconds, UTC)
        with warnings.catch_warnings(action="ignore"):
            # The defaults differ, so the readings also differ if the year, month or day is missing.
            one = parser.parse(text, default=datetime(2001, 1, 1, tzinfo=UTC))
            other = parser.parse(
                text, default=datetime(2002, 3, 2, tzinfo=UTC), dayfirst=not _YEAR_FIRST.match(text)
            )
        one.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise SourceError(f"{text!r} is not a date; write it as YYYY-MM-DD") from None
    if one != other:
        raise SourceError(f"the date {text!r} is ambiguous or incomplete; write it as YYYY-MM-DD")
    return one
