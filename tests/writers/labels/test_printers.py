import socket

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.writers.labels import queues
from fieldkit.writers.labels.stock import find_stock
from fieldkit.writers.labels.zebra import PrinterFault, Zebra, address
from tests.needs import WINDOWS
from tests.writers.zebra_mock import mock_zebra

LABELS = [b"^XA^FD%d^FS^XZ" % count for count in range(25)]


@pytest.fixture
def printer():
    with mock_zebra() as printer:
        yield printer


def test_labels_print_in_order_and_are_counted_once_done(printer):
    printer.dots_per_mm = 12
    with Zebra("127.0.0.1", printer.port) as zebra:
        assert zebra.dpi() == 300
        assert list(zebra.print(LABELS)) == [10, 20, 25]
    assert printer.printed == LABELS


def test_a_printer_that_is_off():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(PrinterFault, match=r"cannot be reached.*switched on"):
            Zebra(*unheard.getsockname())


@pytest.mark.parametrize(
    ("fault", "value", "message"),
    [
        ("roll", 0, "out of labels. Load a roll"),
        ("head_open", True, "print head open"),
        ("silent", True, "status is unknown. Check the printer"),
        ("reply", b"\x02a\x03\x02b\x03\x02c\x03", "not ZPL's"),
    ],
)
def test_nothing_is_sent_to_a_printer_in_trouble(printer, fault, value, message):
    setattr(printer, fault, value)
    timeout = 0.2 if fault == "silent" else 30
    with Zebra("127.0.0.1", printer.port, timeout) as zebra, pytest.raises(PrinterFault, match=message):
        list(zebra.print(LABELS))
    assert printer.printed == []


def test_labels_in_doubt_when_the_roll_ends_are_not_counted(printer):
    printer.roll, done = 14, []
    with Zebra("127.0.0.1", printer.port) as zebra, pytest.raises(PrinterFault, match="out of labels"):
        done.extend(zebra.print(LABELS))
    assert done == [10]


def test_an_address_is_told_from_a_queue():
    assert address("127.0.0.1") == ("127.0.0.1", 9100)
    assert address("localhost:6101") == ("localhost", 6101)
    assert address("tcp://localhost") == ("localhost", 9100)
    assert address("ZDesigner ZD621") is None
    with pytest.raises(BadInput, match="HOST:9100"):
        address("localhost:99999")


@pytest.fixture
def cups(tmp_path, monkeypatch):
    """Stand-ins for lp and lpstat, which keep what they are given."""
    if WINDOWS:
        pytest.skip("needs a POSIX shell")
    scripts = {
        "lp": 'echo "$@" > "${0%/*}/arguments"; /bin/cat > "${0%/*}/job"',
        "lpstat": '[ "$3" = office ] || { echo "Invalid destination" >&2; exit 1; }; echo "Alerts: $ALERTS"',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("stock", "raw", "options"),
    [
        ("5160", False, "-o media=Letter -o print-scaling=none"),
        ("roll-2x1", False, "-o media=Custom.50.8x25.4mm -o print-scaling=none"),
        ("roll-2x1", True, "-o raw"),
    ],
)
def test_cups_gets_the_job_at_its_true_size(cups, stock, raw, options):
    queues.send("office", b"the job", find_stock(stock), raw=raw)
    assert (cups / "arguments").read_text(encoding="utf-8") == f"-d office -t fieldkit labels {options}\n"
    assert (cups / "job").read_bytes() == b"the job"


@pytest.mark.parametrize(("queue", "message"), [("office", "out of paper"), ("x; y", "Invalid destination")])
def test_a_cups_queue_in_trouble_gets_nothing(cups, monkeypatch, queue, message):
    monkeypatch.setenv("ALERTS", "media-empty-error")
    with pytest.raises(PrinterFault, match=message):
        queues.send(queue, b"the job", find_stock("5160"), raw=False)
    assert not (cups / "job").exists()


class Spooler:
    def __init__(self, status=0):
        self.status, self.calls, self.written = status, [], b""

    def GetPrinterW(self, handle, level, status, size, count):
        status.contents.value = self.status

    def WritePrinter(self, handle, content, size, count):
        self.written, count.contents.value = content, size
        return 1

    def __getattr__(self, name):
        return lambda *_: self.calls.append(name) or 1


def test_the_windows_spooler_gets_raw_bytes_and_is_always_closed():
    queues.spool(spooler := Spooler(), "Zebra", b"^XA^XZ")
    assert (spooler.written, spooler.calls[-2:]) == (b"^XA^XZ", ["EndDocPrinter", "ClosePrinter"])
    with pytest.raises(PrinterFault, match="out of paper"):
        queues.spool(spooler := Spooler(0x10), "Zebra", b"^XA^XZ")
    assert spooler.calls == ["OpenPrinterW", "ClosePrinter"]
