"""A Windows laptop leads a move, with a Linux laptop beside it."""

import shutil
from pathlib import Path

import pypdfium2
import zxingcpp

from fieldkit.common.clock import Clock
from fieldkit.instruments.simulators import simulator
from tests.compat import evidence
from tests.compat.script import STEPS, Calendar
from tests.compat.test_clean_racks import Script


def test_from_import_to_verify(windows, cli, tmp_path):
    name = "Hall 1 → Łódź"
    fingerprint = windows("init", name, "--supervisor", "Supervisor")["fingerprint"]
    figures = evidence.TYPE | {"hold_seconds": "20"}
    windows("type", "small", "--like", "hgx-liquid", *map("=".join, figures.items()))
    evidence.write_plan(tmp_path)
    assert windows("import", "*.csv")["imported"]
    assert name in windows.launch("status").out

    windows("labels", "--out", "labels.pdf")
    codes = zxingcpp.read_barcodes(pypdfium2.PdfDocument(tmp_path / "labels.pdf")[0].render(scale=4).to_pil())
    assert windows("status", codes[0].text)["name"] in evidence.SLOTS

    windows("invite", "--out", "crew.invite")
    steps = list(STEPS)
    hold, moved = steps.index("pressure-hold"), steps.index("quarantine")
    with Calendar().in_force() as calendar:
        linux = Script(cli, tmp_path / "linux", calendar)
        linux("join", tmp_path / "crew.invite", "--name", "Technician")
        for sort, (serial, accuracy) in [*evidence.INSTRUMENTS.items(), ("gauge", ("123456", "0.005"))]:
            known = "--model", "Model", "--accuracy", accuracy, "--calibrated", calendar.now.date()
            linux("instrument", "register", sort, serial, *known)
        for step in steps[:hold]:
            linux.step("A01", step)
        linux("sync", tmp_path / "stick")
        windows("sync", "stick")

        with simulator("keller", Clock(), serial="123456") as gauge:
            port = windows.drive.parent / "dosdevices" / "com41"
            port.unlink(missing_ok=True)
            port.symlink_to(gauge.port)
            gauge.pump("4.6")
            assert windows("read", "keller", "COM41")["value"] == 4.6
            windows("instrument", "setup", "keller", "COM41")
            done = windows.python(Path(__file__).with_name("hold.py"))
            assert done.status == 0, done.err

        windows("sync", "stick")
        linux("sync", tmp_path / "stick")
        for step in steps[hold + 1 : moved]:
            linux.step("A01", step)
        linux("sync", tmp_path / "stick")

    windows("sync", "stick")
    assert windows("sign", "A01")["racks"][0]["revision"] == 1
    assert windows("export", "--out", "as built")["signed"] == 1
    assert windows("verify", "as built", "--trust", fingerprint)["ok"]
    assert cli("verify", tmp_path / "as built", "--trust", fingerprint).status == 0


def test_a_sign_off_of_the_first_release_verifies(windows, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "frozen" / "0.1" / "signoff.pdf", tmp_path)
    assert windows("verify", "signoff.pdf")["ok"]
