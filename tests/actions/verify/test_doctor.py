import shutil
import socket
from datetime import timedelta
from types import SimpleNamespace

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.setup import Probe, set_up
from fieldkit.actions.verify import doctor
from fieldkit.common.clock import Clock
from fieldkit.instruments.linux_checks import port_thieves
from fieldkit.instruments.ports import Port
from fieldkit.instruments.simulators import simulator
from tests.needs import WINDOWS, needs_linux
from tests.support import add_rack, new_project


@pytest.fixture(autouse=True)
def _bare_laptop(monkeypatch):
    monkeypatch.setattr(doctor, "list_ports", list)
    monkeypatch.setattr(doctor, "queue_names", lambda: ["Zebra"])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**10))


def check(name, folder, printer=""):
    return next(each for each in doctor.examine(folder, printer) if each.name == name)


def test_a_laptop_with_no_project_is_checked_and_left_as_it_is(cli, tmp_path):
    result = cli("doctor", "--data", tmp_path / "new", "--json")
    names = dict.fromkeys(each["name"] for each in result.json["checks"])
    assert list(names) == ["ports", "permissions", "printer", "clock", "disk", "database"]
    assert result.status == 0 and not (tmp_path / "new").exists()


def test_a_damaged_database_fails(cli, tmp_path):
    new_project(tmp_path).close()
    assert check("database", tmp_path).state == "ok"
    with (tmp_path / "fieldkit.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 20_000)
    result = cli("doctor", "--data", tmp_path)
    assert result.status == 1 and "is damaged" in result.out


def test_a_full_or_unusable_disk_fails(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert check("disk", tmp_path / "file" / "data").state == "fail"
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 10**7))
    assert check("disk", tmp_path).state == "fail"


def test_a_clock_behind_the_records_is_warned_of(project):
    assert check("clock", project.folder).state == "ok"
    tomorrow = project.clock.now() + timedelta(1)
    project.clock = SimpleNamespace(now=lambda: tomorrow)
    add_rack(project)
    assert check("clock", project.folder).state == "warn"


@needs_linux
def test_a_port_that_cannot_be_used_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "list_ports", lambda: [Port(str(tmp_path / "ttyUSB0"), "", "0403:6001")])
    found = check("permissions", tmp_path)
    assert found.state == "fail" and "dialout" in found.text


def test_a_named_printer_is_checked(tmp_path):
    queues = [check("printer", tmp_path, name).state for name in ("Zebra", "Zbera")]
    assert queues == (["warn", "warn"] if WINDOWS else ["ok", "fail"])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert check("printer", tmp_path, f"127.0.0.1:{deaf.getsockname()[1]}").state == "fail"


def test_each_set_up_instrument_is_read_and_its_calibration_checked(project):
    with simulator("keller", Clock()) as gauge:
        set_up(project.instruments, Probe("keller", gauge.port).run())
        found = check("instruments", project.folder)
        assert found.state == "fail" and "reads 0.000 bar. It is not in the register" in found.text
        today = project.clock.now().date()
        register.enter(project, "gauge", gauge.serial, "Keller", today, today + timedelta(365))
        assert check("instruments", project.folder).state == "ok"
        gauge.unplug()
        assert check("instruments", project.folder).state == "warn"


def test_programs_that_take_ports_are_named(tmp_path):
    assert list(port_thieves(tmp_path)) == []
    for number, name in enumerate(("ModemManager", "brltty", "bash")):
        (tmp_path / f"proc/{number}").mkdir(parents=True)
        (tmp_path / f"proc/{number}/comm").write_text(f"{name}\n", encoding="utf-8")
    assert [text.split()[0] for text in port_thieves(tmp_path)] == ["ModemManager", "brltty"]
    (tmp_path / "etc/udev/rules.d").mkdir(parents=True)
    (tmp_path / "etc/udev/rules.d/99-fieldkit.rules").touch()
    assert [text.split()[0] for text in port_thieves(tmp_path)] == ["brltty"]
