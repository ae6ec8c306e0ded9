"""The acceptance check, against simulators on real ports and a mock printer."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from fieldkit.actions.acceptance import instrument, scanner
from fieldkit.actions.acceptance.comparing import compared
from fieldkit.actions.acceptance.replay import replay
from fieldkit.actions.acceptance.report import DeviceCheck, read_report
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput
from fieldkit.instruments import drivers, transport
from fieldkit.instruments.simulators import simulator
from fieldkit.rules.records.keyboards import Mismatch, as_typed
from tests.instruments.support import PRO_3600
from tests.tui.driver import drive
from tests.writers.zebra_mock import mock_zebra

SHIPPED = Path(__file__).with_name("reports") / "simulated.json"
DRIVERS = {"gauge": "keller", "level": "bei-inc", "thermometer": "atlas-ezo-rtd", "otdr": "topaz-7000"}


@pytest.mark.parametrize(
    ("sort", "readings", "display", "settings", "verdict"),
    [
        ("gauge", ["2"], "29.0 psi", {}, "pass"),
        ("gauge", ["2"], "2,01bar", {}, "pass"),
        ("gauge", ["2"], "2.04 kg/cm2", {}, "pass"),
        ("gauge", ["2"], "3.013 bar", {"reference": "absolute"}, "pass"),
        ("gauge", ["3.013"], "2.000 barg", {}, "fail"),
        ("gauge", ["2"], "2.03 bar", {}, "fail"),
        ("gauge", ["2.3"], "2 bar", {}, "inconclusive"),
        ("gauge", ["0.001"], "0.00 psi", {}, "inconclusive"),
        ("gauge", ["1.9", "2", "2.1"], "2.00 bar", {}, "inconclusive"),
        ("gauge", ["2"], "", {}, "inconclusive"),
        ("level", ["1 -2"], "1.00° -2.00°", {}, "pass"),
        ("level", ["2 1"], "1,00; -2,00", {"axes": "-y,x"}, "pass"),
        ("level", ["1 -2"], "1.00 2.00", {}, "fail"),
        ("level", ["1 -2"], "1.00", {}, "inconclusive"),
        ("level", ["1 1"], "1.00 1.00", {}, "inconclusive"),
        ("level", ["0 1"], "0.00 1.00", {}, "inconclusive"),
        ("thermometer", ["22"], "71.6 °F", {}, "pass"),
        ("thermometer", ["71.6"], "22.0", {}, "fail"),
        ("otdr", ["0 0", "152.3 0.31"], "0.1523 km, 0.31 dB", {}, "pass"),
        ("otdr", ["0 0", "304.6 0.31"], "152.3 m 0.31 dB", {}, "fail"),
        ("otdr", ["0 0"], "0 m 0 dB", {}, "inconclusive"),
    ],
)
def test_a_pass_is_earned(sort, readings, display, settings, verdict):
    rows = [row.split() for row in readings]
    check = DeviceCheck(name=sort, sort=sort, driver=DRIVERS[sort], settings=settings, readings=rows)
    assert compared(check, display).verdict == verdict


@pytest.mark.parametrize("display", ["2.0", "2 furlongs", "yes", "1 bar 2 bar", "9" * 99])
def test_an_unclear_display_is_refused(display):
    with pytest.raises(BadInput, match="Write it like"):
        compared(DeviceCheck(name="g", sort="gauge", driver="keller"), display)


@pytest.mark.slow
def test_a_script_checks_a_gauge_a_scanner_and_a_printer_with_no_project(cli, tmp_path):
    out = tmp_path / "report.json"
    with simulator("wika-p3x", Clock(), tcp=True) as gauge, mock_zebra() as printer:
        gauge.pump(2)
        answer = printer.answer
        printer.answer = lambda command: answer(command).replace(b"\x020000,0", b"\x027391,0")
        done = cli(
            "acceptance", "gauge=29.0 psi", f"scanner={scanner.ON_SCREEN}", f"label={scanner.ON_LABEL}",
            "whole=yes", "--driver", "wika-p3x", "--port", gauge.port, "--printer", printer.address,
            "--out", out, "--json",
        )  # fmt: skip
    assert done.status == 0 and [one["verdict"] for one in done.json["checks"]] == ["pass"] * 3, done.out
    assert len(printer.printed) == 1 and not (tmp_path / "default-data").exists()
    heard = b"".join(content for check in read_report(out).checks for _, content in check.traffic)
    assert b"ZD621" in heard and b"\x027391" not in heard and "127.0.0.1" not in out.read_text()
    assert cli("acceptance", "--replay", out).status == 0


def test_other_scans_are_not_kept_and_a_wrong_layout_fails(cli, tmp_path):
    out = tmp_path / "report.json"
    assert cli("acceptance", "scanner=my passphrase", "--out", out).status == 3
    assert "passphrase" not in out.read_text()
    typed = as_typed(scanner.ON_SCREEN, Mismatch("US", "German"))
    assert cli("acceptance", f"scanner={typed}", "--out", out).status == 2  # the first is not replaced
    done = cli("acceptance", f"scanner={typed}", "--out", out, "--force")
    assert done.status == 1 and "German" in done.out
    assert cli("acceptance", "--out", tmp_path / "none.json").status == 3


def test_a_replay_notices_a_driver_that_changed(monkeypatch):
    from fieldkit.instruments.drivers import keller

    gauge = read_report(SHIPPED).checks[0]
    with monkeypatch.context() as patch:
        patch.setattr(keller, "single", lambda value, single=keller.single: single(value) * 2)
        assert "differ by more" in " ".join(replay(gauge).problems)
    monkeypatch.setattr(transport, "REPLY_SECONDS", 0.2)
    monkeypatch.setattr(keller, "INITIALISE", 49)
    assert "no longer sends" in " ".join(replay(gauge).problems)


def test_a_report_whose_driver_is_mended_replays_clean():
    gauge = read_report(SHIPPED).checks[0]
    failed = compared(gauge.model_copy(update={"readings": [["20"]]}), gauge.answers["display"])
    assert failed.verdict == "fail" and replay(failed).problems == []


def test_a_damaged_report_is_refused(cli, tmp_path):
    report = json.loads(SHIPPED.read_text())
    report["checks"][0]["bytes"][0]["hex"] = "f"
    (path := tmp_path / "cut.json").write_text(json.dumps(report))
    done = cli("acceptance", "--replay", path)
    assert done.status == 2 and "checks.0.bytes.0.hex" in done.err


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in drivers.names() if name != "topaz-7000"])
def test_every_driver_is_recorded_and_replayed(name, tmp_path, monkeypatch):
    pause = transport.SerialLine.pause
    monkeypatch.setattr(transport.SerialLine, "pause", lambda line, seconds: pause(line, min(seconds, 0.15)))
    with simulator(name, Clock()) as made, instrument.without_project(tmp_path) as manager:
        setup = instrument.on_port(name, made.port, PRO_3600 if name == "text" else {})
        check = compared(instrument.take_readings(manager, setup), "")
    assert len(check.readings) == 5 and not check.fault
    assert replay(check).problems == replay(check, tcp=True).problems == []


@pytest.mark.slow
async def test_the_app_checks_all_three_with_no_project(tmp_path):
    with ExitStack() as stack:
        level = stack.enter_context(simulator("bei-inc", Clock()))
        printer = stack.enter_context(mock_zebra())
        level.tilt(1, -2)
        async with drive(tmp_path / "empty") as ui:
            await ui.press("a", "a")
            await ui.choose("BEI INC")
            await ui.press("enter", "enter")
            await ui.choose("Type a port")
            await ui.fill(level.port)
            await ui.press("enter", "y")
            await ui.see("What does its display show?")
            await ui.fill("1.00 -2.00")
            await ui.press("enter")
            await ui.scan(as_typed(scanner.ON_SCREEN, Mismatch("US", "French")))
            assert ui.shows("laptop to French"), ui.text
            await ui.press("enter")
            await ui.scan(scanner.ON_SCREEN)
            await ui.press("enter")
            await ui.fill(printer.address)
            await ui.choose("roll-2x1")
            await ui.see("Scan the label")
            await ui.scan(scanner.ON_LABEL)
            await ui.press("1", "y")
            await ui.see("printer: PASS")
    (path,) = (tmp_path / "empty" / "acceptance").iterdir()
    assert [check.verdict for check in read_report(path).checks] == ["pass"] * 3
