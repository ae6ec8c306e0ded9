from decimal import Decimal as D

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.coolant import dew_point, judge_coolant
from fieldkit.rules.steps.shared.timed_measurement import Curve

PLAN = RackPlan("r", {"flow_min_lpm": "80", "flow_max_lpm": "130"})


def watched(first="24", last=None, seconds=600, plan=PLAN, **more):
    samples = [[at, first if at < 300 else last or first] for at in range(0, seconds + 1, 10)]
    return judge_coolant(plan, {"samples": samples, "flow_lpm": "100", **more})


@pytest.mark.parametrize(
    ("first", "last", "verdict"),
    [
        ("15", "16", "pass"),
        ("35", "34", "pass"),
        ("14.99", None, "fail"),
        ("35.01", None, "fail"),
        ("24", "25.01", "fail"),
        ("24", "22.99", "fail"),
    ],
)
def test_range_and_stability(first, last, verdict):
    assert watched(first, last).verdict == verdict


def test_a_short_or_broken_watch_is_inconclusive():
    assert watched(seconds=590).verdict == "inconclusive"
    assert watched(samples=[[0, "24"], [600, "24"]]).verdict == "inconclusive"
    assert watched(samples=[[0, "24"], [300, "24"], [600, "24"]], typed=True).passed


def test_flow():
    verdicts = [watched(flow_lpm=flow).verdict for flow in ("79.9", "80", "130", "130.1")]
    assert verdicts == ["fail", "pass", "pass", "fail"]
    bare = RackPlan("r", {})
    assert watched(plan=bare, flow_lpm="0").verdict == "fail"
    assert "no range" in watched(plan=bare).reasons[0]


def test_dew_point():
    assert dew_point(D(20), D(100)) == 20
    assert dew_point(D(25), D(60)) == D("16.70")
    room = {"room_c": "25", "humidity_pct": "60"}
    assert [watched(celsius, **room).verdict for celsius in ("18.70", "18.69")] == ["pass", "fail"]


@pytest.mark.parametrize(
    "more",
    [{"room_c": "25"}, {"room_c": "25", "humidity_pct": "0.45"}, {"room_c": "77", "humidity_pct": "45"}],
)
def test_a_doubtful_room_is_refused(more):
    with pytest.raises(BadInput):
        watched(**more)


def test_a_curve_keeps_the_tags_that_databases_have_stored_for_it():
    curve = Curve("°C", [(D(n * 60), D(n * n % 7 - 3) / 100) for n in range(8)])
    assert curve.tags == {"°C:23807fe8", "°C:75434af3", "°C:7cd9ac27", "°C:84312d46"}
