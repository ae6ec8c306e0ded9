"""A steady CDU against one that repeats an old reading."""

from decimal import Decimal

import pytest

from fieldkit.rules.extras.redfish.signs_of_life import SignsOfLife
from fieldkit.rules.extras.redfish.tray import SupplySensor


def stopped_at(needed=600, flow=lambda t: 100, celsius=lambda t: "23.0", time=lambda t: "", own=None):
    life = SignsOfLife(Decimal(needed))
    for t in range(0, needed + 1, 2):
        loop = {"flow_lpm": Decimal(flow(t)), "supply_c": Decimal(celsius(t))}
        if life.doubt(Decimal(t), loop, SupplySensor(str(time(t)), own and Decimal(own))):
            return t
    return None


def flickers(t):
    return 100 + t % 4


@pytest.mark.parametrize(
    ("cdu", "seconds"),
    [
        ({}, 362),
        ({"needed": 60}, 38),
        ({"flow": lambda t: flickers(min(t, 100))}, 462),
        ({"flow": flickers}, None),
        ({"time": lambda t: t // 30}, None),
        ({"time": lambda t: t if t % 10 else ""}, None),
        ({"time": lambda t: t, "own": "23.04"}, None),
        (
            {"time": lambda t: 1, "celsius": lambda t: f"23.{t % 4}"},
            None,
        ),  # its clock is stuck, and it is not
        ({"time": lambda t: 1, "flow": flickers}, 62),
        ({"time": lambda t: t % 4}, 64),  # two caches, in turn
        ({"time": lambda t: t if t <= 100 else "", "flow": flickers}, 162),
        ({"time": lambda t: t, "own": "23.4"}, 62),
    ],
)
def test_when_the_watch_is_stopped(cdu, seconds):
    assert stopped_at(**cdu) == seconds
