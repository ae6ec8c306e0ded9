import errno
import socket
import sys
import threading
import time
from collections import deque
from threading import Event
from types import SimpleNamespace

import pytest
from serial import SerialException, serial_for_url
from serial.rfc2217 import PortManager

from fieldkit.common.clock import Clock
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.ports import Port, candidates
from fieldkit.instruments.simulators import simulator
from fieldkit.instruments.transport import Framing, SerialLine, why_not_open
from fieldkit.rules.model.readings import Cause
from tests.instruments.support import Scripted, attached, until


@pytest.mark.skipif(sys.platform == "win32", reason="a simulator there is a socket, which is not exclusive")
def test_a_port_is_had_by_one_program_at_a_time():
    with (
        Scripted({}) as port,
        SerialLine(port.port, Framing()),
        pytest.raises(NoReading, match="Another program"),
    ):
        SerialLine(port.port, Framing())


def test_a_port_with_parity_opens_again():
    with Scripted({b"a\r": b"b"}) as port:
        for _ in range(2):
            with SerialLine(port.port, Framing(parity="E")) as line:
                assert line.ask(b"a\r", b"b")


def test_what_is_no_port_is_named(tmp_path):
    (tmp_path / "file").touch()
    for port, words in [
        (str(tmp_path / "ttyUSB9"), "There is no port"),
        (str(tmp_path / "file"), "not a serial port"),
        (str(tmp_path), "Windows denies" if sys.platform == "win32" else "not a serial port"),
        ("nonsense://", "not a serial port"),
        ("a\0b", "There is no port" if sys.platform == "win32" else "not a serial port"),
    ]:
        with pytest.raises(NoReading, match=words) as caught:
            SerialLine(port, Framing())
        assert caught.value.cause is Cause.PORT


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (SerialException(errno.EACCES, "could not open port"), "dialout"),
        (SerialException(errno.EBUSY, "could not open port"), "ModemManager"),
        (
            SerialException("could not open port 'COM12': PermissionError(13, 'Zugriff verweigert')"),
            "BallPoint",
        ),
        (SerialException("could not open port 'COM12': FileNotFoundError(2, '')"), "There is no port"),
    ],
)
def test_each_refusal_to_open_says_what_to_do(error, words):
    assert words in why_not_open("COM12", error)


def test_an_old_reply_is_not_taken_for_the_new_one():
    with Scripted({b"?\r": b"<new>"}) as port, SerialLine(port.port, Framing()) as line:
        port.say(b"<old>")
        until(lambda: line._serial.in_waiting)
        assert line.ask(b"?\r", rb"<\w+>")[0] == b"<new>"


def test_endless_bytes_with_no_end_of_line_time_out(impatient):
    with Scripted({}) as port, SerialLine(port.port, Framing()) as line:
        done = Event()

        def babble():
            while not done.wait(0.005):
                port.say(b"4" * 20)

        babbler = threading.Thread(target=babble)
        babbler.start()
        try:
            until(lambda: line._serial.in_waiting)
            with pytest.raises(NoReading, match="no whole reading"):
                line.expect(rb"\r")
        finally:
            done.set()
            babbler.join()


IDLE = {b";SYST:MODE 2\r": b"2\r", b";INITE\r": b"1\rEND\r"}
LOAD = b";MMEM:LOAD:FILE? 0\r"


def captured(replies):
    with Scripted(replies) as port:
        driver = attached("topaz-7000", port.port)
        with driver.line:
            return driver.capture(Event())


def test_a_trace_is_read_by_its_length():
    assert captured(IDLE | {LOAD: b"#500009Err\r\nEND\r"}) == b"Err\r\nEND\r"


def test_a_network_port_is_read_in_bulk_and_its_last_bytes_outlive_it():
    trace, traffic = bytes(range(256)) * 80, deque()
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        SerialLine(f"socket://127.0.0.1:{server.getsockname()[1]}", Framing(), traffic=traffic) as line,
    ):
        with server.accept()[0] as instrument:
            instrument.sendall(trace)
        assert line.take(len(trace)) == trace and len(traffic) < 50
        with pytest.raises(NoReading, match="unplugged"):
            line.take(1)


def test_a_cut_off_trace_is_no_trace():
    with pytest.raises(NoReading, match="after 3 of 9 bytes"):
        captured(IDLE | {LOAD: b"#500009abc"})


def test_an_older_otdr_that_changes_mode_in_silence():
    assert captured(IDLE | {b";SYST:MODE 2\r": b"", b";SYST:MODE?\r": b"2\r", LOAD: b"#500001x"}) == b"x"


def test_a_cancelled_measurement_is_stopped_on_the_otdr():
    with simulator("topaz-7000", Clock()) as otdr:
        driver, cancel = attached("topaz-7000", otdr.port), Event()
        cancel.set()
        began = time.monotonic()
        with driver.line, pytest.raises(NoReading, match="was stopped"):
            driver.capture(cancel)
        assert otdr.heard[-1] == b";OTDR:STOP\r" and time.monotonic() - began < 15


FTDI, CH340 = "0403:6001", "1a86:7523"


@pytest.mark.parametrize(
    ("known", "present", "tells_serial", "found"),
    [
        (("COM1",), [], False, ["COM1"]),
        # Two adapters come back with each other's names.
        (("a", "", FTDI, "S1", "1"), [("a", "", FTDI, "S2", "1"), ("b", "", FTDI, "S1", "2")], False, ["b"]),
        (("a", "", FTDI, "S1", "1"), [("a", "", FTDI, "S2", "1"), ("b", "", FTDI, "S1", "2")], True, ["b"]),
        # Its adapter is gone. Only an instrument that can prove who it is may be sought on another.
        (("a", "", FTDI, "S1", "1"), [("a", "", FTDI, "S2", "1")], False, []),
        (("a", "", FTDI, "S1", "1"), [("a", "", FTDI, "S2", "1"), ("c", "", CH340)], True, ["a"]),
        # Adapters with no serial number.
        (("a", "", CH340, "", "1"), [("b", "", CH340, "", "2")], False, ["b"]),
        (("a", "", CH340, "", "1"), [("a", "", CH340, "", "2"), ("b", "", CH340, "", "1")], False, ["b"]),
        (("a", "", CH340, "", "1"), [("a", "", CH340, "", "2"), ("b", "", CH340, "", "3")], False, []),
        (("a", "", CH340, "", "1"), [("a", "", CH340, "", "2"), ("b", "", CH340, "", "1")], True, ["b", "a"]),
    ],
)
def test_where_an_instrument_is_looked_for(known, present, tells_serial, found):
    assert candidates(Port(*known), [Port(*port) for port in present], tells_serial=tells_serial) == found


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
def test_a_port_on_an_rfc_2217_server():
    def serve():
        with server.accept()[0] as client, serial_for_url("loop://", timeout=0) as device:
            manager = PortManager(device, SimpleNamespace(write=client.sendall))
            while content := client.recv(1024):
                client.sendall(b"".join(manager.filter(content)).upper())

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with SerialLine(f"rfc2217://127.0.0.1:{server.getsockname()[1]}", Framing()) as line:
            assert line.ask(b"ping\r", rb"PING\r")
