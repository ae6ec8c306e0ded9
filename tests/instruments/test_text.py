import re
from decimal import Decimal
from pathlib import Path

import pytest

from fieldkit.actions.instruments.setup import read_once, read_settings
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput
from fieldkit.instruments import drivers
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.setups import parse_settings
from fieldkit.instruments.simulators import simulator
from tests.instruments.support import PRO_3600, Scripted, attached

GAUGE = {"sort": "gauge", "request": "P?\r", "pattern": r"(?P<value>[-\d., ]+?) ?(?P<unit>[A-Za-z]+)"}


def asked(options, reply):
    with Scripted({b"P?\r": reply}) as port:
        driver = attached("text", port.port, options)
        with driver.line:
            return driver.read()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_documented_pro_3600_file_reads_one_axis(tmp_path, encoding, newline):
    page = (Path(__file__).parents[2] / "docs/technician/instruments.md").read_text(encoding="utf-8")
    path = tmp_path / "pro3600.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding=encoding, newline=newline)
    with simulator("text", Clock()) as level:
        level.tilt(-0.12, 3)
        tilt, _ = read_once("text", level.port, read_settings(path))
    assert (tilt.x_deg, tilt.y_deg) == (Decimal("-0.12"), None)


def test_settings_copied_from_a_web_page():
    assert parse_settings('unit\xa0=\xa0"deg"\rbaud = 9600', "a") == {"unit": "deg", "baud": "9600"}


@pytest.mark.parametrize("reply", [b"4.5 bar\r\n", b"P?\r450kPa\r", b"\n4,5 BAR\n", b"4500 mbar\r\n"])
def test_a_gauge_that_names_its_unit(reply):
    assert asked(GAUGE, reply).bar == Decimal("4.5")


@pytest.mark.parametrize(
    "reply", [b"4,500 bar\r", b"4.5 furlong\r", b"E4.5 bar\r", b"4. 5 bar\r", b"4.5 bar"]
)
def test_a_doubtful_line_is_no_reading(reply, impatient):
    with pytest.raises(NoReading):
        asked(GAUGE, reply)


def test_a_line_that_does_not_fit_is_quoted():
    with pytest.raises(NoReading, match="'OVER' does not fit the pattern"):
        asked(GAUGE, b"OVER\r")


@pytest.mark.parametrize(("unit", "reply"), [("°F", b"77;"), ("K", b"298.15;"), ("degC", b"25;")])
def test_temperatures_are_converted(unit, reply):
    options = {
        "sort": "Thermometer",
        "request": r"P?\r",
        "end": ";",
        "pattern": "(?P<value>.+)",
        "unit": unit,
    }
    assert asked(options, reply).celsius == 25


def test_a_level_with_two_axes():
    options = {"sort": "level", "request": "P?\r", "pattern": "(?P<x>.{8}),(?P<y>.{8})", "unit": "deg"}
    tilt = asked(options, b"+000.125,-000.040\r")
    assert (tilt.x_deg, tilt.y_deg) == (Decimal("0.125"), Decimal("-0.04"))


def test_a_stream_joined_in_the_middle_of_a_number_skips_that_line():
    with Scripted({}) as port:
        driver = attached("text", port.port, {"sort": "gauge", "pattern": "(?P<value>.+)", "unit": "bar"})
        with driver.line:
            port.say(b"4.500\r\n14.500\r\n")
            driver.start()
            assert driver.read().bar == Decimal("14.5")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"pattern": ""}, "needs a settings file"),
        ({"pattern": "(?P<value>"}, "not a regular expression"),
        ({"pattern": r"\d+"}, "where the number is"),
        ({"unit": "bar"}, "Use one of deg"),
        ({"sort": "otdr"}, "Use 'gauge', 'level' or 'thermometer'"),
        ({"baud": "fast"}, "baud: 'fast' is not a number"),
        ({"stop": "1.5"}, "whole number"),
        ({"bauds": "9600"}, "no setting 'bauds'"),
        ({"axes": "x,x"}, "Name the width's axis"),
    ],
)
def test_bad_settings_name_their_cause(change, words):
    with pytest.raises(BadInput, match=words):
        drivers.driver("text", PRO_3600 | change)


@pytest.mark.parametrize(
    ("reference", "reply"),
    [("gauge", b"4.5 barg\r"), ("gauge", b"5.51325 BARA\r"), ("absolute", b"450 kPag\r")],
)
def test_a_unit_that_names_its_reference_outranks_the_setup(reference, reply):
    assert asked(GAUGE | {"reference": reference}, reply).bar == Decimal("4.5")
