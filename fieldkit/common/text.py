"""Formats counts, lists, times and durations for messages."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal

from fieldkit.common.clock import CLOCK_TOLERANCE
from fieldkit.common.numbers import tenths

DurationStyle = Literal["exact", "clock", "rough", "decimal"]
# The shortest span that uses each unit, the unit's size, and its name. Spans and sizes are in seconds.
_DURATION_UNITS = {
    "rough": ((172_800, 86_400, "days"), (7200, 3600, "h"), (0, 60, "min")),
    "decimal": ((172_800, 86_400, "days"), (3600, 3600, "hours"), (60, 60, "minutes"), (0, 1, "seconds")),
}


def plural(noun: str, count: int) -> str:
    """Add "s" to a noun unless the count is 1."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as "3 racks"."""
    return f"{count:,} {plural(noun, count)}"


def some(things: Iterable[object], most: int = 4) -> str:
    """Join the first few items, such as "a, b and 7 more"."""
    names = [str(thing) for thing in things]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def wave_name(wave: str, word: str = "wave") -> str:
    """Such as "wave 2". A wave that the plan calls "Wave 2" keeps that name. Empty for no wave."""
    return wave if not wave or "wave" in wave.lower() else f"{word} {wave}"


def moment(time: datetime) -> str:
    """Format a time in UTC without naming the zone, for a column or page that names it once."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"


def utc(time: datetime) -> str:
    """Format a time in UTC, naming the zone."""
    return f"{moment(time)} UTC"


def local_time(time: datetime, zone: tzinfo) -> str:
    """Format a time in a zone with its offset, such as "2031-05-04 11:00 +02:00". No offset reads "UTC"."""
    there = time.astimezone(zone)
    offset = f"{there:%z}"
    return f"{there:%Y-%m-%d %H:%M} " + (f"{offset[:3]}:{offset[3:5]}" if there.utcoffset() else "UTC")


def format_duration(span: timedelta | Decimal | int, style: DurationStyle = "exact") -> str:
    """Format a time span, or a number of seconds.

    5,430 s is "1 h 30 min 30 s" (exact), "90:30" (clock), "90 min" (rough) or "1.5 hours" (decimal).
    All but the last round down, so that a hold which is short never reads 15:00.
    """
    seconds = max(Decimal(span.total_seconds() if isinstance(span, timedelta) else span), Decimal(0))
    minutes, rest = divmod(int(seconds), 60)
    if style == "clock":
        return f"{minutes}:{rest:02}"
    if style == "exact":
        parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
        return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"
    size, unit = next((size, unit) for least, size, unit in _DURATION_UNITS[style] if seconds >= least)
    return f"{int(seconds) // size:,} {unit}" if style == "rough" else f"{tenths(seconds / size)} {unit}"


def age(time: datetime | None, now: datetime) -> str:
    """Format how long ago a time was, such as "3 h ago"."""
    if time is None:
        return "never"
    if time - now > CLOCK_TOLERANCE:
        return f"{format_duration(time - now, 'rough')} ahead"
    return "just now" if now - time < timedelta(minutes=1) else f"{format_duration(now - time, 'rough')} ago"
