from contextlib import suppress
from decimal import Decimal as D

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.readers.gauge_logs import MAX_SAMPLES, read_pressures, read_temperatures
from fieldkit.rules.steps.hold import HoldLimits, Medium, judge_hold
from fieldkit.rules.steps.shared.timed_samples import Sample

CLEAN = [Sample(D(0), D("4.512"), D("20.5")), Sample(D(10), D("4.499"), D(21))]


def read(text, encoding="utf-8"):
    return read_pressures(text.encode(encoding), "log.csv")


@pytest.mark.parametrize(
    "text",
    [
        "seconds,bar,degC\n0,4.512,20.5\n10,4.499,21\n",
        "SECONDS;BAR;DEGC\r\n0;4,512;20,5\r\n\r\n10;4,499;21\r\n",
        "Hold on rack 7\n\nTime (s)\tPressure (barg)\tTemp °C\n100\t4,512\t20,5\n110\t4,499\t21",
        "degC,note,mbar,seconds\n20.5,,4512,0\n# checked\n21,fine,4499,10\n",
        'seconds,mbar,degC\n0,"4,512",20.5\n10,"4,499",21\n',
        "seconds,bar,degC\n-,-,-\n0,4.512,20.5\n10,4.499,21\n",
        "Time,Pressure,Temp\ns,bar,°C\n0,4.512,20.5\n10,4.499,21\n",
        "Date,Time,bar,degC,Status\n46349,10:00:00,4.512,20.5,OK.\n46349,10:00:10,4.499,21,OK\nTotal,,9.011\n",
        "elapsed_s,pressure_kPa,temperature_F\n0,451.2,68.9\n10,449.9,69.8\n",
        "seconds,bar (abs),degC\n0,5.52525,20.5\n10,5.51225,21\n",
        "seconds,bar,degC\n0 s,4.512 bar,20.5 °C\nseconds,bar,degC\n10 s,4.499 bar,21 °C\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_logs_as_people_save_them(text, encoding):
    log = read(text, encoding)
    assert (log.samples, log.events, log.table.get("doubts")) == (CLEAN, [], None)


def test_psi_gauge_and_absolute():
    gauge, absolute = (read(f"seconds,{unit}\n0,65.27\n").samples[0].value for unit in ("psi", "psia"))
    assert (round(gauge, 3), round(absolute, 3)) == (D("4.500"), D("3.487"))


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "ERR 1", "BATT", "#N/A", "---"])
def test_a_fault_code_is_never_a_reading(cell):
    log = read(f"seconds,bar\n0,4.5\n5,{cell}\n10,4.5\n")
    assert [sample.seconds for sample in log.samples] == [0, 10]
    assert [(event.kind, event.seconds) for event in log.events] == [("fault", 5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Time,bar\n", "no readings"),
        ("0,4.5\n10,4.5\n", "no header"),
        ("seconds,pressure\n0,4.5\n", "'pressure' names no known unit. Give it with pressure_unit="),
        ("row,bar\n0,4.5\n", "no header names the time"),
        ("seconds,bar,psi\n0,4.5,55\n", "Choose it with pressure="),
        ("seconds,bar,temperature\n0,4.5,20\n", "temperature_unit=, as one of degC, degF, K"),
        ("seconds,bar\n0,4,52\n10,4,31\n", "row 2 has more cells"),
        ("seconds,bar,degC\n0,4,520\n", "row 2: 520 °C"),
        ("seconds,bar\n0,4.5\n10,4.5x\n", "row 3, column 'bar'"),
        ("seconds,bar\n0,4.5\n10,65 psi\n", "row 3, column 'bar'"),
        ("seconds\tmbar\n0\t4,512\n", "could be 4512 or 4.512"),
    ],
)
def test_bad_logs_name_the_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_too_many_readings_are_refused():
    with pytest.raises(BadInput, match="more than 100,000"):
        read("seconds,bar\n" + "0,4\n" * (MAX_SAMPLES + 1))


def test_a_thermometers_log():
    log = read_temperatures(b"seconds,degC\n5,24.1\n6,24.2\n", "log.csv")
    assert log.to_data() == {
        "samples": [["0", "24.1"], ["1", "24.2"]],
        "events": [],
        "resolution": "0.1",
        "table": {"columns": {"time": "seconds", "temperature": "degC"}},
    }


_PIECES = [
    "seconds",
    "bar",
    "degC",
    "psia",
    "0",
    "4.5",
    "9e99",
    "-1",
    "1,250",
    "nan",
    "#",
    '"',
    ",",
    ";",
    "\t",
    "\n",
]


@settings(max_examples=300)
@given(
    st.sampled_from(["", "seconds,bar\n", "seconds;mbar;degF\n"]),
    st.lists(st.sampled_from(_PIECES), max_size=24),
)
def test_a_scrambled_log_is_an_error_or_no_pass(header, pieces):
    with suppress(BadInput):
        log = read(header + "".join(pieces))
        assert not judge_hold(HoldLimits(D(3), None, Medium.NITROGEN), log.to_data()).passed


@pytest.mark.parametrize(("cell", "faults"), [("ERR", 2), ("nan", 2), ("", 0), ("N/A", 0)])
def test_a_probe_that_never_worked_is_a_fault_and_a_missing_one_is_not(cell, faults):
    log = read_pressures(f"seconds,bar,degC\n0,4.5,{cell}\n5,4.5,{cell}\n".encode(), "hold.csv")
    assert (len(log.samples), len(log.events)) == (2, faults)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [2, 900])
@pytest.mark.parametrize("unit", ["", "°C"])
def test_a_log_with_few_letters_is_decoded_right(encoding, rows, unit):
    text = "Time (s),bar,Temperature (°C)\n" + "".join(f"{at},4.512,20.5{unit}\n" for at in range(rows))
    assert read(text, encoding).samples[-1] == Sample(D(rows - 1), D("4.512"), D("20.5"))
