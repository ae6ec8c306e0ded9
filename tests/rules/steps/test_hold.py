from decimal import Decimal as D

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import step_kind
from fieldkit.rules.steps.hold import HoldCheck, HoldLimits, Medium, judge_hold
from fieldkit.rules.steps.shared.timed_samples import Sample, Steadiness

WATER = HoldLimits(D(3), D(6))
NITROGEN = HoldLimits(D(3), D(6), Medium.NITROGEN)


def line(start, end=None, seconds=900, every=5, celsius=None):
    """Synthetic samples that move evenly from one value to another."""

    def between(first, last, at):
        return str(D(first) + (D(last) - D(first)) * at / seconds)

    return [
        [at, between(start, end or start, at), *([between(*celsius, at)] if celsius else [])]
        for at in range(0, seconds + 1, every)
    ]


def judged(samples, terms=WATER, **more):
    return judge_hold(terms, {"samples": samples, **more})


@pytest.mark.parametrize(
    ("start", "end", "verdict", "drop"),
    [
        ("4.5", "4.4", "pass", "0.100"),
        ("4.6", "4.5", "pass", "0.100"),
        ("4.5", "4.399", "fail", "0.101"),
        ("4.5004", "4.3995", "pass", "0.100"),
        ("4.5", "4.3994", "fail", "0.101"),
        ("4.499", "4.499", "inconclusive", "0.000"),
        ("0", "0", "inconclusive", "0.000"),
        ("4.4", "4.2", "fail", "0.200"),
        ("6.000", "6.000", "pass", "0.000"),
        ("6.001", "6.001", "fail", "0.000"),
    ],
)
def test_target_ceiling_and_drop_at_their_boundaries(start, end, verdict, drop):
    judgement = judged(line(start, end))
    assert (judgement.verdict, judgement.facts["drop_bar"]) == (verdict, D(drop))


def test_a_drop_close_to_the_limit_is_marginal():
    assert [judged(line("4.5", end)).marginal for end in ("4.42", "4.419")] == [False, True]


def test_the_worst_drop_counts_not_the_last():
    samples = line("4.5")
    samples[40][1] = "4.39"
    judgement = judged(samples)
    assert judgement.verdict == "fail"
    assert "0.110 bar at 3:20" in judgement.reasons[0]


def test_it_fails_on_the_sample_that_passes_the_limit():
    check = HoldCheck(WATER)
    for at in range(900):
        check.add(Sample(D(at), D("4.5") - D("0.001") * at))
        if check.decided:
            break
    assert (check.seconds, check.judgement().verdict, len(check.judgement().reasons)) == (101, "fail", 1)


def test_time_and_gaps():
    assert judged(line("4.5", every=10)).passed
    assert judged([]).verdict == "inconclusive"
    short = judged([*line("4.5", seconds=895), ["899.999", "4.5"]])
    assert (short.verdict, short.reasons) == ("inconclusive", ("It ran for 14:59, short of 15:00.",))
    gap = line("4.5", every=10)
    gap[30][0] = "300.001"
    assert "gap of 10.001 s" in judged(gap).reasons[0]
    assert judged([[0, "4.5"], [900, "4.5"]]).verdict == "inconclusive"
    assert judged([[0, "4.5"], [900, "4.3"]]).verdict == "fail"
    assert judged([*line("4.5", seconds=450), *line("4.5")]).verdict == "inconclusive"


@pytest.mark.parametrize("kind", ["fault", "restart", "sleep", "silent", "interrupted", "stopped", "newer"])
def test_trouble_leaves_doubt_and_a_fail_outranks_it(kind):
    events = [{"seconds": "12", "kind": kind}]
    assert judged(line("4.5"), events=events).verdict == "inconclusive"
    assert judged(line("4.5", "4.3"), events=events).verdict == "fail"


@pytest.mark.parametrize(
    ("bar", "places", "verdict"),
    [
        ("4.56", range(50, 52), "pass"),  # a spike
        ("4.44", range(50, 52), "pass"),
        ("4.56", range(50, 53), "inconclusive"),
        ("4.55", range(50, 181), "pass"),
        ("4.551", range(50, 181), "inconclusive"),
        ("4.44", range(50, 60), "inconclusive"),  # topped up to where it began
        ("4.9", range(1, 181), "inconclusive"),  # topped up before the first median
    ],
)
def test_a_rise_is_taken_on_a_median(bar, places, verdict):
    samples = line("4.5")
    for place in places:
        samples[place][1] = bar
    assert judged(samples).verdict == verdict


@pytest.mark.parametrize(
    ("end", "celsius", "verdict", "corrected"),
    [("4.38", "18", "fail", "0.083"), ("4.45", "24", "fail", "0.124"), ("4.45", "18", "pass", "0.012")],
)
def test_nitrogen_must_pass_raw_and_corrected(end, celsius, verdict, corrected):
    judgement = judged(line("4.5", end, celsius=("20", celsius)), NITROGEN)
    assert (judgement.verdict, judgement.facts["corrected_drop_bar"]) == (verdict, D(corrected))


def test_water_cannot_be_corrected():
    verdicts = [judged(line("4.5", celsius=("20", end))).verdict for end in ("21", "21.01", "18.99")]
    assert verdicts == ["pass", "inconclusive", "inconclusive"]


def test_temperatures_that_stop_leave_doubt():
    samples = [row if row[0] < 300 else row[:2] for row in line("4.5", celsius=("20", "20"))]
    assert "Temperatures are missing" in judged(samples, NITROGEN).reasons[0]
    assert not judged(samples, NITROGEN).passed
    assert not judged(line("4.5"), temperature_of="thermometer").passed


def test_a_typed_hold_needs_a_reading_every_five_minutes():
    def typed(*rows):
        return judged([list(row) for row in rows], typed=True).verdict

    assert typed((0, "4.6"), (310, "4.58"), (605, "4.55"), (920, "4.5")) == "pass"
    assert typed((0, "4.6"), (310, "4.58"), (920, "4.5")) == "inconclusive"
    assert typed((0, "4.6"), (310, "4.52"), (605, "4.6"), (920, "4.55")) == "inconclusive"
    assert typed((0, "4.6"), (310, "4.499")) == "fail"


def test_what_happened_before_the_start_is_noted():
    judgement = judged(line("4.5"), settled=False, peak_before="6.2")
    assert (judgement.verdict, judgement.marginal, len(judgement.reasons)) == ("pass", True, 2)


def test_the_plan_gives_the_pressures_and_they_are_never_capped():
    with pytest.raises(Refused, match="no never-exceed pressure"):
        HoldLimits.of(RackPlan("r", {"operating_bar": "3"}))
    with pytest.raises(Refused, match=r"4\.5 bar .* above the never-exceed pressure of 4\.4"):
        HoldLimits.of(RackPlan("r", {"operating_bar": "3", "ceiling_bar": "4.4"}))
    plan = RackPlan("r", {"operating_bar": "3", "ceiling_bar": "4.5", "hold_drop_bar": "0.05"})
    readings = {"medium": "water", "samples": line("4.5", "4.44")}
    assert step_kind("hold").judge(None, plan, None, readings).verdict == "fail"


@pytest.mark.parametrize(
    "samples", [[[0]], [[0, "NaN"]], [[0, "Infinity"]], [[0, None]], [7], 7, [[0, "1e99"]]]
)
def test_damaged_readings_are_bad_input(samples):
    with pytest.raises(BadInput):
        judged(samples)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 180), st.integers(4350, 4600)), max_size=4),
    st.sets(st.integers(0, 180), max_size=6),
)
def test_a_pass_means_every_rule_held(changes, missing):
    bars = dict.fromkeys(range(181), 4500) | dict(changes)
    kept = [(place * 5, mbar) for place, mbar in bars.items() if place not in missing]
    if judged([[at, str(D(mbar) / 1000)] for at, mbar in kept]).passed:
        assert kept[0][1] >= 4500
        assert kept[0][1] - min(mbar for _, mbar in kept) <= 100
        assert kept[-1][0] - kept[0][0] == 900
        assert all(kept[at + 1][0] - kept[at][0] <= 10 for at in range(len(kept) - 1))


def test_settling_needs_a_whole_quiet_minute():
    def settled_at(values):
        steadiness = Steadiness(D("0.02"), D(60), D(10))
        for at, bar in values:
            steadiness.add(Sample(D(at), D(bar)))
            if steadiness.steady:
                return at
        return None

    assert settled_at((at, "4.52" if at % 2 else "4.5") for at in range(200)) == 60
    assert settled_at((at, "4.521" if at == 30 else "4.5") for at in range(200)) == 91
    assert settled_at((at, "4.5") for at in range(200) if not 20 < at < 40) == 100
    assert settled_at((at, 5 - D(at) / 2000) for at in range(200)) is None
