"""No bytes crash a driver, and no damaged frame with a checksum is a reading."""

import struct
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.instruments import drivers, transport
from fieldkit.instruments.checksums import with_crc
from fieldkit.instruments.drivers import topaz_7000, wika_p3x
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.setups import parse_settings
from tests.instruments.support import PRO_3600

FRAMES = {
    "keller": with_crc(b"\xfa\x49\x40\x90\0\0\0", "big"),
    "keller-modbus": with_crc(b"\xfa\x03\x04\x40\x90\0\0", "little"),
    "wika-p3x": wika_p3x.framed(b"P\0\0\x90\x40\xfe"),
    "bwsensing-bwm826": bytes.fromhex("77 11 0000 84 00001000 10002000 00000000 d5"),
    "witmotion": bytes.fromhex("55 53 1000 2000 0000 0000 d8"),
    "omega-usbh": b"USBPX2\r\n1\r\n0.0 to 150.0 PSI G\r\n>SERIAL NUMBER = 1\r\n>4.512 BAR G\r\n>",
    "crystal-xp2i": b"     4.512\r\n       bar\r\n",
    "additel-adt681": b"001:F:OCODE:1\x00001:F:MRMD:451.20:KPA\0",
    "bei-inc": b"X=+00.430\r\nY=-00.084\r\n",
    "atlas-ezo-rtd": b"?I,RTD,2.12\r22.123\r*OK\r",
    "text": b"- 10.44\r\n+  6.42\r\n",
    "topaz-7000": b"OPTOKON Co. Ltd,MOT,1,2\r0\rEND\r#500003abc",
}
CHECKED = list(FRAMES)[:5]


class Parrot:
    """In place of a port, for speed: it answers every request with the same bytes."""

    def __init__(self, reply, unasked):
        self.reply, self.waiting = reply, reply * unasked

    in_waiting = property(lambda self: len(self.waiting))

    def write(self, _request):
        self.waiting = self.reply

    def read(self, count):
        content, self.waiting = self.waiting[:count], self.waiting[count:]
        return content


@pytest.fixture
def fed(monkeypatch):
    monkeypatch.setattr(transport, "REPLY_SECONDS", -1)
    monkeypatch.setattr(topaz_7000, "_GRACE_SECONDS", -1000)

    def feed(name, reply):
        driver = drivers.driver(name, PRO_3600 if name == "text" else {})
        monkeypatch.setattr(transport, "_open", lambda *_: Parrot(reply, not driver.interval))
        driver.line = transport.SerialLine("parrot", driver.framing, speed=1e9)
        return driver

    return feed


def survives(*calls):
    for call in calls:
        try:
            call()
        except NoReading as error:
            assert str(error).isprintable() and str(error).endswith(".")


@pytest.mark.parametrize("name", FRAMES)
@settings(max_examples=40)
@given(edits=st.lists(st.tuples(st.integers(0, 70), st.integers(0, 3), st.binary(max_size=4)), max_size=4))
def test_damaged_replies_give_a_reading_or_a_clear_error(fed, name, edits):
    reply = bytearray(FRAMES[name])
    for at, count, new in edits:
        reply[at % (len(reply) + 1) : at % (len(reply) + 1) + count] = new
    driver = fed(name, bytes(reply))
    survives(driver.identify, (lambda: driver.capture(Event())) if name == "topaz-7000" else driver.read)


@pytest.mark.parametrize("name", CHECKED)
def test_no_flipped_bit_and_no_cut_gets_past_a_checksum(fed, name):
    frame = FRAMES[name]
    assert fed(name, frame).read()
    flipped = (int.from_bytes(frame, "big") ^ 1 << bit for bit in range(8 * len(frame)))
    for reply in [*(n.to_bytes(len(frame), "big") for n in flipped), *(frame[:n] for n in range(len(frame)))]:
        with pytest.raises(NoReading):
            fed(name, reply).read()


@settings(max_examples=60)
@given(value=st.floats(width=32), code=st.integers(0, 255))
def test_any_float_in_a_sound_frame(fed, value, code):
    keller = with_crc(b"\xfa\x49" + struct.pack(">fB", value, code), "big")
    wika = wika_p3x.framed(b"P" + struct.pack("<fB", value, code | 0x1E))
    survives(lambda: fed("keller", keller).read(), lambda: fed("wika-p3x", wika).read())


@settings(max_examples=80)
@given(name=st.sampled_from(drivers.driver_class("text").takes), value=st.text(max_size=12))
def test_any_setting_is_taken_or_refused_in_words(name, value):
    for attempt in (
        lambda: drivers.driver("text", PRO_3600 | {name: value}),
        lambda: parse_settings(value, "x"),
    ):
        try:
            attempt()
        except BadInput as error:
            assert str(error).endswith(".")
