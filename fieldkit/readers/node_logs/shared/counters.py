"""Error counters in one compact shape, whichever tool printed them."""

from collections.abc import Mapping
from typing import Any


def counter_facts(counters: Mapping[str, Mapping[str, int]]) -> dict[str, Any]:
    """Build an output's `counters`, without zeros, and `counted`, the names that were read."""
    names = sorted({name for counts in counters.values() for name in counts})
    return {
        "counted": names,
        "counters": {
            place: {name: count for name, count in counts.items() if count}
            for place, counts in counters.items()
            if counts
        },
    }
