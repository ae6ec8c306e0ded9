"""What every driver must survive, against its simulator over a real port."""

import re
from contextlib import ExitStack
from threading import Event

import pytest

from fieldkit.common.clock import Clock
from fieldkit.instruments import drivers, transport
from fieldkit.instruments.connection import Connection
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.ports import Port
from fieldkit.instruments.setups import Setup
from fieldkit.instruments.simulators import simulator
from fieldkit.instruments.stream import BLANK_SECONDS
from fieldkit.readers.sor import read_sor
from fieldkit.rules.model.readings import Cause, InstrumentType
from tests.instruments.support import PRO_3600, SPEED, until

TRUTH = {
    InstrumentType.GAUGE: 4.512,
    InstrumentType.LEVEL: -1.25,
    InstrumentType.THERMOMETER: 24.125,
    InstrumentType.OTDR: 0.82,
}

# Everything that a driver may send. A command that zeroes, calibrates or stores an address is on no list.
ALLOWED = {
    "keller": rb"\xfa(\x30|\x45|\x49[\x01\x04]|\x1e[\x50\x51])..",
    "keller-modbus": rb"\xfa\x03.{6}",
    "wika-p3x": rb"(SO\xff|PZ\0|TW\0|KN\0|MA\0|ME\0).\r",
    "omega-usbh": rb"(PS|ENQ|SNR|P)\r",
    "crystal-xp2i": rb"(|\?SN#|\?P,U)\r",
    "additel-adt681": rb"255:R:(MRMD|OCODE):1\r\n",
    "bwsensing-bwm826": rb"\x77\x05\0\0\x04\x09|\x77\x06\0\0\x05\x00\x0b",
    "bei-inc": rb"",
    "witmotion": rb"",
    "text": rb"",
    "atlas-ezo-rtd": rb"(|C,0|S,c|i|R)\r",
    "topaz-7000": rb"(\*IDN\?|;SYST:MODE( 2|\?)|;INITE|;OTDR:STOP|;MMEM:LOAD:FILE\? 0)\r",
}


class Rig:
    def __init__(self, name, stack, tcp=False):
        self.name = name
        self.sim = stack.enter_context(simulator(name, Clock(SPEED * 3), tcp=tcp))
        self.sort = self.sim.sort
        truth = TRUTH[self.sort]
        {
            InstrumentType.GAUGE: lambda: self.sim.pump(truth),
            InstrumentType.LEVEL: lambda: self.sim.tilt(truth, 0.5),
            InstrumentType.THERMOMETER: lambda: self.sim.set(truth),
            InstrumentType.OTDR: lambda: (
                self.sim.connect("T1", 1, tiny=True),
                self.sim.dirty(loss_db=truth),
            ),
        }[self.sort]()
        options = PRO_3600 if name == "text" else {}
        setup = Setup(name, self.sort, name, name, "1", Port("old", "", "1:1", "A"), options=options)
        self.connection = Connection(setup, self.ports, SPEED)
        stack.callback(self.connection.close)

    def ports(self):
        return [Port(self.sim.port, "", "1:1", "A")] if self.sim.port else []

    def measure(self):
        """Whatever else happens, a value that comes back is the true one."""
        with self.connection.ready() as driver:
            if self.sort is InstrumentType.OTDR:
                value = read_sor(driver.capture(Event())).events[0].loss / 1000
            else:
                field = {
                    InstrumentType.GAUGE: "bar",
                    InstrumentType.LEVEL: "x_deg",
                    InstrumentType.THERMOMETER: "celsius",
                }[self.sort]
                value = getattr(driver.read(), field)
        assert float(value) == pytest.approx(
            TRUTH[self.sort], abs=0.003 if self.name == "witmotion" else 1e-4
        )

    def fault(self):
        try:
            self.measure()
        except NoReading as error:
            return error

    def meets(self, *causes):
        return until(lambda: (fault := self.fault()) and fault.cause in causes and fault)

    def recovers(self):
        until(lambda: not self.fault())


@pytest.fixture(params=drivers.names())
def rig(request):
    with ExitStack() as stack:
        yield Rig(request.param, stack)


def test_reads_the_true_value_and_sends_only_harmless_commands(rig):
    for _ in range(3):
        rig.measure()
    sent = [chunk.content for chunk in rig.connection.traffic if chunk.sent]
    assert [request for request in sent if not re.fullmatch(ALLOWED[rig.name], request, re.DOTALL)] == []
    assert bool(sent) == bool(ALLOWED[rig.name])


def test_replies_split_at_every_byte(rig):
    rig.sim.split()
    for _ in range(2):
        rig.measure()


def test_leading_noise(rig):
    rig.sim.lead_with()
    for _ in range(3):
        rig.measure()


def test_silence(rig, impatient):
    rig.recovers()
    rig.sim.silence()
    assert "Check the instrument's power and cable" in str(rig.meets(Cause.SILENT))
    rig.sim.silence(False)
    rig.recovers()


def test_noise_alone(rig, impatient):
    rig.recovers()
    rig.sim.noise()
    assert "Check the" in str(rig.meets(Cause.NOISE))
    assert rig.fault()
    rig.sim.noise(False)
    rig.recovers()


def test_a_fault_is_no_reading(rig, impatient):
    rig.recovers()
    rig.sim.fail()
    # A level that streams has no fault code: it stops sending.
    rig.meets(Cause.INSTRUMENT if rig.connection.driver.interval else Cause.SILENT)
    rig.sim.fail(False)
    rig.recovers()


def test_unplug_and_replug_under_a_new_name(rig):
    rig.measure()
    old = rig.connection.port
    rig.sim.unplug()
    assert "unplugged" in str(rig.meets(Cause.UNPLUGGED))
    assert "not plugged in" in str(rig.fault())
    rig.sim.replug()
    rig.measure()
    assert rig.connection.port == rig.sim.port != old


def test_a_silent_instrument_is_reported_before_its_display_blanks(rig):
    assert rig.connection.driver.interval + transport.REPLY_SECONDS < BLANK_SECONDS <= 3


@pytest.mark.parametrize("name", ["keller", "bei-inc", "topaz-7000"])
def test_over_loopback_tcp(name):
    with ExitStack() as stack:
        rig = Rig(name, stack, tcp=True)
        assert rig.sim.port.startswith("socket://127.0.0.1:")
        rig.measure()
        rig.sim.replug()
        rig.meets(Cause.UNPLUGGED)
        rig.measure()
