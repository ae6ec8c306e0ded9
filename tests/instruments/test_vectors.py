"""Frames from the makers' documents, and the same cases in bytes of our own."""

import json
import re
from decimal import Decimal

import pytest

from fieldkit.common.clock import Clock
from fieldkit.common.units import ATMOSPHERE_BAR, find_unit
from fieldkit.instruments.checksums import with_crc
from fieldkit.instruments.drivers import names
from fieldkit.instruments.drivers.bwsensing_bwm826 import framed
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.simulators import simulator
from fieldkit.rules.model.readings import Cause
from tests.instruments.support import PRO_3600, Scripted, attached

DRIVER_OF = {"keller-bus": "keller", "pro3600": "text"}
WORDS = {
    "overrange": "over its range",
    "underrange": "under its range",
    "sensor_fault": "sensor fault",
    "power_up_mode": "power-up",
    "bad_checksum": "no whole reading",
    "unsupported": "unsupported",
    "low_battery": "battery",
    "memory_fault": "memory",
    "not_understood": "N,0",
    "unknown_command": "1018",
    "inverted_signal": "inverted",
    "no_probe": "no probe",
    "not_initialised": "code 32",
}


class Replaying(Scripted):
    """A driver's simulator, but for one request, which gets the reply under test."""

    def __init__(self, model, request, reply):
        self.model, self.swap = model, (request, reply)
        super().__init__({}, rb"%b|%b" % (re.escape(request), model.request) if request else model.request)

    def answer(self, request):
        usual = self.model.answer(request)
        return (request == self.swap[0] and self.swap[1]) or usual


def vectors(samples, name):
    for vector in json.loads((samples / "serial" / "vectors.json").read_text(encoding="utf-8")):
        if DRIVER_OF.get(vector["instrument"], vector["instrument"]) == name:
            request, reply = (bytes.fromhex(vector[key] or "") for key in ("request_hex", "reply_hex"))
            yield request, reply, vector["expected"]


def close(value, expected):
    return float(value) == pytest.approx(float(expected), rel=1e-5, abs=1e-6)


def check(driver, port, request, reply, expected):
    def read():
        if not driver.interval:
            port.say(reply)
        return driver.read()

    if "error" in expected:
        with pytest.raises(NoReading, match=WORDS[expected["error"]]):
            read()
    elif "x_deg" in expected or "deg" in expected:
        tilt = read()
        assert close(tilt.x_deg, expected.get("x_deg", expected.get("deg")))
        assert close(tilt.y_deg, expected["y_deg"]) if "y_deg" in expected else tilt.y_deg is None
    elif expected.get("unit") == "degC":
        reading = read()
        assert close(getattr(reading, "celsius", None) or reading.sensor_c, expected["value"])
    elif "value" in expected:
        bar = Decimal(str(expected["value"])) * find_unit(expected["unit"], "bar").size
        assert close(read().bar, bar - ATMOSPHERE_BAR * (expected.get("reference") == "absolute"))
    elif "angle" in expected:
        port.say(reply)
        with pytest.raises(NoReading) as caught:
            driver.read()
        assert caught.value.cause is Cause.SILENT  # a sound frame of another kind is not noise
    else:
        driver.start()
        serial = driver.identify()
        driver.read()
        assert request in port.heard
        assert "serial" not in expected or serial == str(expected["serial"])
        if "range_max" in expected:
            assert close(
                driver.range_bar[1], Decimal(expected["range_max"]) * find_unit(expected["unit"], "bar").size
            )


# Requests that no driver sends. Their replies are given to the request for a reading instead.
STANDS_FOR = {
    bytes.fromhex("01 49 02 51 96"): bytes.fromhex("01 49 01 50 d6"),
    b"XYZ\r": b"P\r",
    b"?PU\r": b"?P,U\r",
    b"255:R:XXXX:1\r\n": b"255:R:MRMD:1\r\n",
}
TWO_AT_ONCE = bytes.fromhex("01 03 01 00 00 04 45 f5")  # needs newer firmware, so it is not used


@pytest.mark.parametrize("name", [name for name in names() if name != "topaz-7000"])
def test_published_vectors(samples, name):
    found = list(vectors(samples, name))
    assert found
    for request, reply, expected in found:
        if request == TWO_AT_ONCE:
            assert (with_crc(reply[:-2], "little") == reply) == ("error" not in expected)
            continue
        request = STANDS_FOR.get(request, request)
        options = {"address": str(request[0])} if name.startswith("keller") else {}
        with simulator(name, Clock()) as model, Replaying(model, request, reply) as port:
            driver = attached(name, port.port, PRO_3600 if name == "text" else options)
            with driver.line:
                check(driver, port, request, reply, expected)


def reading(name, replies, options=None, request=rb"[^\r]*\r"):
    with Scripted(replies, request) as port:
        driver = attached(name, port.port, options)
        with driver.line:
            return driver.read()


@pytest.mark.parametrize(
    ("reply", "options", "bar"),
    [
        (b"65.267 PSI G\r\n>", {}, "4.500001"),
        (b"5513.25 hPa A\r\n>", {}, "4.5"),
        (b"5.33 BAR A\r\n>", {"atmosphere_bar": "0,83"}, "4.5"),
        (b"-0.004 bar G\r\n>", {}, "-0.004"),
    ],
)
def test_units_and_absolute_pressure_are_converted(reply, options, bar):
    assert reading("omega-usbh", {b"P\r": reply}, options).bar == Decimal(bar)


@pytest.mark.parametrize("reply", [b"4.5 BAR D\r\n>", b"4.5 BAR\r\n>", b"4.5 INH2O G\r\n>"])
def test_an_unknown_unit_or_reference_is_refused(reply):
    with pytest.raises(NoReading) as caught:
        reading("omega-usbh", {b"P\r": reply})
    assert caught.value.cause is Cause.INSTRUMENT


def test_a_damaged_first_digit_is_asked_for_again():
    assert reading("omega-usbh", {b"P\r": [b"\xb14.5 BAR G\r\n>", b"14.5 BAR G\r\n>"]}).bar == Decimal("14.5")
    assert reading("atlas-ezo-rtd", {b"R\r": [b"\xad20.000\r", b"-20.000\r"]}).celsius == -20


def test_the_same_stray_bytes_before_every_reply_are_only_noise():
    assert reading("omega-usbh", {b"P\r": b"\x00\xff14.5 BAR G\r\n>"}).bar == Decimal("14.5")


def test_a_number_with_a_hole_in_it_is_no_reading():
    with pytest.raises(NoReading, match="garbled"):
        reading("omega-usbh", {b"P\r": b"4.\xff12 BAR G\r\n>"})


@pytest.mark.parametrize(
    ("name", "request_", "half"),
    [
        ("omega-usbh", b"P\r", b"4.5"),
        ("atlas-ezo-rtd", b"R\r", b"22.1"),
        ("crystal-xp2i", b"?P,U\r", b"     4.512\r\n"),
    ],
)
def test_half_a_reply_is_no_reading(name, request_, half, impatient):
    with pytest.raises(NoReading):
        reading(name, {request_: half})


def test_a_keller_echo_followed_by_zeros_is_no_reading(impatient):
    request = with_crc(bytes.fromhex("fa 03 00 02 00 02"), "little")
    with pytest.raises(NoReading):
        reading("keller-modbus", {request: request + bytes(4)}, request=rb".{8}")


def test_a_keller_without_a_temperature_sensor_still_gives_pressure():
    with simulator("keller", Clock()) as model:
        model.pump(4.5)
        ask = with_crc(bytes([250, 73, 4]), "big")
        with Replaying(model, ask, with_crc(bytes([250, 0xC9, 2]), "big")) as port:
            driver = attached("keller", port.port, {"reference": "absolute"})
            with driver.line:
                readings = [driver.read(), driver.read()]
    assert [(each.bar, each.sensor_c) for each in readings] == [(Decimal("3.48675"), None)] * 2
    assert port.heard.count(ask) == 1


def test_a_unit_changed_on_the_keypad_changes_no_reading():
    with simulator("crystal-xp2i", Clock()) as gauge:
        gauge.pump(4.5)
        driver = attached("crystal-xp2i", gauge.port)
        with driver.line:
            for gauge.unit in ("mbar", "PSI", "kPa", "bar"):
                assert close(driver.read().bar, 4.5)


@pytest.mark.parametrize("name", ["keller", "crystal-xp2i", "atlas-ezo-rtd"])
def test_a_restart_is_noticed_once(name):
    with simulator(name, Clock()) as instrument:
        driver = attached(name, instrument.port)
        with driver.line:
            driver.start(), driver.read(), driver.restarted()
            assert driver.read() and not driver.restarted()
            instrument.power_cycle()
            assert driver.read() and driver.restarted()
            assert driver.read() and not driver.restarted()


def test_a_levels_axes_can_be_turned_to_suit_its_mounting():
    replies = {framed(b"\x04"): framed(bytes.fromhex("84 00020130 10005120 00000000"))}
    tilt = reading("bwsensing-bwm826", replies, {"axes": "-y, x"}, rb".{6}")
    assert (tilt.x_deg, tilt.y_deg) == (Decimal("0.512"), Decimal("2.013"))


@pytest.mark.parametrize(
    ("name", "replies", "word"),
    [
        ("atlas-ezo-rtd", {b"i\r": b"?I,pH,2.12\r"}, "EZO-pH"),
        ("omega-usbh", {b"ENQ\r": b"USBLC1\r\n1.0\r\n0 to 5\r\n>"}, "USBLC1"),
    ],
)
def test_another_product_of_the_same_make_is_refused(name, replies, word):
    with Scripted(replies) as port:
        driver = attached(name, port.port)
        with driver.line, pytest.raises(NoReading, match=word):
            driver.identify()
