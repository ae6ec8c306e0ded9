import pytest

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.shared.capacity import NEED, OFFER, judge_destination, judge_lifter

FITS = {
    "power_kw": "100", "volts": "400", "phases": "3", "amps": "200", "new_volts": "400", "new_phases": "3",
    "new_amps": "200", "new_feeds": "2", "new_cooling_kw": "120",
}  # fmt: skip
SINGLE = {
    "volts": "250",
    "new_volts": "250",
    "phases": "1",
    "new_phases": "1",
    "amps": "32",
    "new_amps": "32",
}
SMALL = {"amps": "60", "new_amps": "60"}


@pytest.mark.parametrize(
    ("figures", "verdict", "reason"),
    [
        ({}, "pass", ""),
        ({"new_cooling_kw": "119.99"}, "fail", "must offer 120 kW"),
        ({"new_circuit_kw": "120"}, "pass", ""),
        ({"new_circuit_kw": "119.999"}, "fail", "offers 119.99 kW and by itself must offer 120 kW"),
        (
            {"new_circuit_kw": "5", "new_feeds": "30", "new_circuits": "30"},
            "fail",
            "Each circuit offers 5 kW",
        ),
        ({**SMALL, "new_circuit_kw": "500"}, "fail", "Each circuit offers 41.56 kW"),
        ({"new_feeds": "1"}, "fail", "one feed"),
        ({"new_volts": "415"}, "fail", "takes 400 V, but the new position offers 415 V"),
        ({"new_phases": "1"}, "fail", "takes 3-phase"),
        ({"new_amps": "250"}, "fail", "takes 200 A"),
        ({**SINGLE, "power_kw": "6.4"}, "pass", ""),
        ({**SINGLE, "power_kw": "6.401"}, "fail", "carries 25.61 A. The limit is 25.6 A, 80%"),
        ({**SMALL, "cords": "4", "new_circuits": "4"}, "pass", ""),
        ({**SMALL, "cords": "4", "new_circuits": "3"}, "fail", "has circuits for 3"),
        ({**SMALL, "cords": "4"}, "inconclusive", "new_circuits"),
        ({"headroom": "1.3"}, "fail", "must offer 130 kW"),
    ],
)
def test_the_new_position(figures, verdict, reason):
    judged = judge_destination(RackPlan("R", FITS | figures))
    assert judged.verdict == verdict and reason in " ".join(judged.reasons)


@pytest.mark.parametrize("name", [*NEED, *OFFER])
def test_no_figure_can_be_left_out(name):
    judged = judge_destination(RackPlan("R", {key: value for key, value in FITS.items() if key != name}))
    assert judged.verdict == "inconclusive" and name in judged.reasons[0]


@pytest.mark.parametrize(
    ("weight", "verdict", "marginal"),
    [
        ("1350", "pass", False),
        ("1500", "pass", True),
        ("1500.1", "fail", False),
        ("1.36", "inconclusive", False),
    ],
)
def test_the_lifter(weight, verdict, marginal):
    judged = judge_lifter(RackPlan("R", {"weight_kg": weight, "lifter_kg": "1500"}))
    assert (judged.verdict, judged.marginal) == (verdict, marginal)
