"""The hours of the day in which a stage may start, by the machine's own time zone."""

import re
from datetime import datetime, time, timedelta

type Span = tuple[time, time]

_CLOCK = r"([01]?[0-9]|2[0-4])(?::([0-5][0-9]))?"
_SPAN = re.compile(rf"\s*{_CLOCK}\s*[-–]\s*{_CLOCK}\s*")


def parse_hours(written: str) -> list[Span]:
    """A span may pass midnight, and one that ends where it starts is the whole day."""
    spans = []
    for part in written.split(","):
        if not (found := _SPAN.fullmatch(part)):
            raise ValueError(f'schedule.hours is {written!r}; write it as "22:00-06:00" or "1-5, 13-14"')
        start, start_minute, end, end_minute = (int(number or 0) for number in found.groups())
        spans.append((time(start % 24, start_minute), time(end % 24, end_minute)))
    return spans


def first_within(written: str | None, moment: datetime) -> datetime:
    """That moment, or the next start of a span."""
    if written is None:
        return moment
    spans, local = parse_hours(written), moment.astimezone()
    clock = local.time()
    if any(start <= clock < end if start < end else not end <= clock < start for start, end in spans):
        return moment
    days = (local.date() + timedelta(ahead) for ahead in range(3))
    starts = (datetime.combine(day, start).astimezone() for day in days for start, _ in spans)
    return min(start for start in starts if start > moment)
