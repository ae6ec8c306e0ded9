from decimal import Decimal

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import numbers
from fieldkit.readers.gauge_logs import read_pressures
from fieldkit.readers.plans import read_plans
from fieldkit.rules.model.plan_fields import figure


@pytest.mark.parametrize(
    ("value", "unit", "bar"),
    [
        ("45", "psig", "3.102641"),
        ("3", "barg", "3"),
        ("300", "kPag", "3"),
        ("4.01325", "bara", "3"),
        ("3", "kgf/cm²", "2.941995"),
    ],
)
def test_a_pressure_unit_means_the_same_in_a_plan_a_log_and_a_typed_value(tmp_path, value, unit, bar):
    path = tmp_path / "racks.csv"
    path.write_text(f"rack,operating_bar\nA01,{value} {unit}\n", "utf-8")
    log = read_pressures(f"seconds,Pressure ({unit})\n0,{value}\n".encode(), "log.csv")
    assert read_plans([path]).racks[0].figures["operating_bar"] == bar
    assert round(log.samples[0].value, 6) == Decimal(bar)
    assert figure("operating_bar").clean(f"{value} {unit}") == bar
    assert numbers({"operating_bar": value + unit}, ["operating_bar"]) == {"operating_bar": Decimal(bar)}


def test_typed_temperatures_and_times_are_converted():
    assert figure("coolant_max_c").clean("113 °F") == "45"
    assert figure("hold_seconds").clean("20 min") == "1200"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("operating_bar", "3 kg"),
        ("coolant_drift_k", "2 °F"),
        ("port_gbps", "50 GB/s"),
        ("weight_kg", "1.360 kg"),
    ],
)
def test_a_wrong_or_ambiguous_unit_is_refused(name, typed):
    with pytest.raises(BadInput, match=r"known unit|could be 1360"):
        figure(name).clean(typed)
