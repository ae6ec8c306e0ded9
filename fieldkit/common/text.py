"""Counts, lists and times, written the same way in every layer."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from fieldkit.common.clock import CLOCK_TOLERANCE


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def some(things: Iterable[object], most: int = 4) -> str:
    """Such as "a, b and 7 more"."""
    names = [str(thing) for thing in things]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def moment(time: datetime) -> str:
    """In UTC, for a column or a page that says so once."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"


def utc(time: datetime) -> str:
    return f"{moment(time)} UTC"


def roughly(span: timedelta) -> str:
    """Rounded down to one unit."""
    minutes = max(int(span.total_seconds()), 0) // 60
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60):,} days"


def age(time: datetime | None, now: datetime) -> str:
    if time is None:
        return "never"
    if time - now > CLOCK_TOLERANCE:
        return f"{roughly(time - now)} ahead"
    return "just now" if now - time < timedelta(minutes=1) else f"{roughly(now - time)} ago"
