"""Time zones by their IANA names."""

import difflib
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from fieldkit.common.errors import BadInput


def zone_name(typed: str) -> str:
    """The IANA name of a typed zone, in any letter case. An empty one is UTC."""
    wanted = "_".join(typed.split()).lower()
    if wanted in ("", "utc"):
        return "UTC"
    # EST is an IANA name too, but people who type it expect summer time, and it has none.
    places = {name.lower(): name for name in sorted(available_timezones()) if "/" in name}
    if not places:
        raise BadInput("This laptop has no list of time zones. Install the package tzdata.")
    cities = {key.rpartition("/")[2]: name for key, name in places.items() if not key.startswith("etc/")}
    if wanted in places:
        return places[wanted]
    close = difflib.get_close_matches(wanted[:60], [*places, *cities], 3, 0.75)
    names = " or ".join(dict.fromkeys((places | cities)[key] for key in close))
    way = f"Did you mean {names}?" if names else "Give one such as Europe/Oslo or America/Chicago."
    raise BadInput(f"{typed[:60]!r} is not a time zone's IANA name. {way}")


def zone_called(name: str) -> tzinfo:
    """The zone with this stored name. One that this laptop does not know is UTC, and times then say so."""
    try:
        return ZoneInfo(name) if "/" in name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC
