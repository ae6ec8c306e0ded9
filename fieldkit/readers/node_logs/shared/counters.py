"""Error counters in one compact shape, whichever tool printed them."""

from collections.abc import Mapping
from typing import Any


def counter_facts(counters: Mapping[str, Mapping[str, int]]) -> dict[str, Any]:
    """Zeros are left out of each place, so `counted` says which counters were read."""
    names = sorted({name for counts in counters.values() for name in counts})
    return {
        "counted": names,
        "counters": {
            place: {name: count for name, count in counts.items() if count}
            for place, counts in counters.items()
            if counts
        },
    }
