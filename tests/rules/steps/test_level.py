from decimal import Decimal as D

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.level import judge_level, too_coarse

PLAN = RackPlan("r", {"width_mm": "600", "depth_mm": "1200"})


def typed(unit="deg", **values):
    return judge_level(PLAN, {"typed": True, **{name: {unit: value} for name, value in values.items()}})


def steady(degrees, count=21):
    return {"samples": [[str(D(at) / 10), degrees] for at in range(count)]}


@pytest.mark.parametrize(
    ("mm", "verdict", "marginal"),
    [
        ("1.00", "pass", False),
        ("1.01", "pass", True),
        ("2.00", "pass", True),
        ("-2.004", "pass", True),
        ("2.005", "fail", False),
        ("2.01", "fail", False),
        ("-2.01", "fail", False),
    ],
)
def test_each_axis_is_judged_by_itself_at_the_boundary(mm, verdict, marginal):
    for judgement in (typed("mm", x=mm, y="0"), typed("mm", x="0", y=mm), typed("mm", x=mm, y=mm)):
        assert (judgement.verdict, judgement.marginal) == (verdict, marginal)


def test_angles_are_judged_over_the_span():
    on_limit = judge_level(PLAN, {"x": steady("0.191"), "y": steady("-0.0955")})
    assert (on_limit.verdict, on_limit.facts["x_mm"], on_limit.facts["y_mm"]) == ("pass", 2, -2)
    assert "600 mm width" in on_limit.facts["summary"]
    over = judge_level(PLAN, {"x": steady("0.192"), "y": steady("-0.096")})
    assert [reason.split(". ")[-1] for reason in over.reasons] == [
        "Raise the left by 2.01 mm.",
        "Raise the rear by 2.01 mm.",
    ]


@pytest.mark.parametrize("degrees", ["180", "-179.99", "360", "90"])
def test_a_level_on_its_back_is_not_flat(degrees):
    assert typed(x=degrees, y="0").verdict == "fail"


def test_only_a_steady_reading_passes():
    wobbling = steady("0")
    wobbling["samples"][10][1] = "0.011"  # 0.23 mm over the depth, 0.12 mm over the width
    assert judge_level(PLAN, {"x": wobbling, "y": steady("0")}).passed
    for capture in (wobbling, steady("0", count=20), {"samples": [["0", "0"], ["2", "0"]]}):
        assert judge_level(PLAN, {"x": steady("0"), "y": capture}).verdict == "inconclusive"


def test_reversal_removes_the_zero_error():
    judgement = typed(x="0.13", x_turned="-0.07", y="0.13", y_turned="-0.07")
    facts = judgement.facts
    assert (facts["x_mm"], facts["y_mm"], facts["zero_y_deg"]) == (D("1.05"), D("2.09"), D("0.03"))
    assert judgement.verdict == "fail"
    assert typed(x="0", x_turned="0", y="0.11", y_turned="-0.05").passed  # 2.30 mm before correction


def test_a_level_that_was_not_turned_never_passes_a_tilted_rack():
    judgement = typed(x="0.5", x_turned="0.5", y="0", y_turned="0")
    assert (judgement.verdict, judgement.facts["x_mm"]) == ("inconclusive", D("5.24"))
    assert "Turn the level 180°" in judgement.reasons[0]
    assert "zero is out" in typed(x="0", x_turned="0", y="0.12", y_turned="0").reasons[0]
    assert typed(x="0.5", x_turned="0.5", y="0.2", y_turned="-0.2").verdict == "fail"


def test_a_coarse_level_is_warned_of():
    assert too_coarse(PLAN, D("0.02")) is None
    assert "±2.09 mm over 1200 mm. Use one good to 0.023°" in too_coarse(PLAN, D("0.1"))


@pytest.mark.parametrize(
    "readings",
    [
        {},
        {"x": steady("0")},
        {"x": steady("0"), "y": {"samples": []}},
        {"x": {"deg": "0"}, "y": {"deg": "0"}},
        {"x": steady("0"), "y": steady("0"), "x_turned": steady("0")},
        {"typed": True, "x": {"deg": "NaN"}, "y": {"deg": "0"}},
        {"typed": True, "x": 3, "y": None},
    ],
)
def test_missing_readings_are_bad_input(readings):
    with pytest.raises(BadInput):
        judge_level(PLAN, readings)
