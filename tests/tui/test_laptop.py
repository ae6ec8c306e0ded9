"""Sleep, the battery and removable drives. wakepy's own fake stands in for the desktop."""

import sys
import threading
from decimal import Decimal as D
from types import SimpleNamespace

import pytest

from fieldkit import drives, power
from fieldkit.actions.steps import hold
from fieldkit.actions.sync import sticks, syncing
from fieldkit.actions.work import power_watch
from tests.loops import HOLD, rack_at
from tests.needs import needs_linux
from tests.support import SERIAL
from tests.tui.driver import drive


@pytest.fixture
def battery(monkeypatch):
    found = SimpleNamespace(percent=80, secsleft=9000, power_plugged=False)
    monkeypatch.setenv("FIELDKIT_POWER", "on")
    monkeypatch.setattr("psutil.sensors_battery", lambda: found, raising=False)
    return found


@pytest.mark.parametrize(
    ("percent", "seconds", "plugged", "says"),
    [
        (80, 9000, False, None),
        (30, 1500, False, "30%, about 25 min."),
        (8, 9000, False, "8%"),
        (20, -1, False, "20%."),
        (60, -1, None, None),
        (3, -2, True, None),
        (255, -1, False, None),
    ],
)
def test_which_batteries_may_not_last_a_hold(battery, percent, seconds, plugged, says):
    battery.percent, battery.secsleft, battery.power_plugged = percent, seconds, plugged
    warning = power_watch.battery_warning(D(900))
    assert says in warning if says else not warning


def test_the_laptop_is_kept_awake_until_the_test_ends(battery, project):
    from wakepy import modecount

    rack = rack_at(project, HOLD)
    test = hold.begin_typed(project, rack, HOLD, SERIAL, "No cable", D("4.6"))
    guard = next(one for one in threading.enumerate() if one.name == "power")
    while test.power.awake is None and guard.is_alive():
        guard.join(0.01)
    assert test.power.awake and modecount() == 1
    test.stop("Enough.")
    guard.join()
    assert modecount() == 0 and not test.power.warning


def test_a_library_that_cannot_load_stops_no_work(battery, monkeypatch):
    monkeypatch.setitem(sys.modules, "wakepy", None)
    monkeypatch.setitem(sys.modules, "psutil", None)
    with power.kept_awake() as awake:
        assert (awake, power.draining_battery(), drives.attached()) == (False, None, [])


@pytest.mark.slow
async def test_the_technician_hears_of_sleep_and_of_a_low_battery(battery, project, monkeypatch):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "1")
    monkeypatch.setattr(power_watch, "_EVERY_SECONDS", 0.05)
    battery.percent, battery.secsleft = 12, 600
    rack = rack_at(project, HOLD)
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.see("The battery may not last: 12%, about 10 min.")
        battery.power_plugged = True
        hold.begin_typed(project, rack, HOLD, SERIAL, "No cable", D("4.6"))
        await ui.see("cannot keep this laptop awake")
        await ui.press("escape")
        battery.power_plugged = False
        await ui.see("Plug the laptop in.")
        assert type(ui.page).__name__ == "AlarmDialog"


def mounted(monkeypatch, *rows):
    found = [
        SimpleNamespace(device=one, mountpoint=at, fstype=kind, opts=opts) for one, at, kind, opts in rows
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: found)


def test_windows_drives_go_by_label_and_letter(monkeypatch):
    rows = [("C", "NTFS", "rw,fixed"), ("D", "", "removable"), ("E", "FAT32", "rw,removable")]
    rows += [("F", "exFAT", "rw,removable"), ("G", "CDFS", "ro,cdrom")]
    mounted(monkeypatch, *((f"{at}:\\", f"{at}:\\", kind, opts) for at, kind, opts in rows))
    monkeypatch.setattr(drives, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(drives, "_windows_label", lambda root: "KINGSTON" if root[0] == "E" else "")
    assert [one.name for one in drives.removable()] == ["KINGSTON (E:)", "USB drive (F:)"]
    assert len(drives.attached()) == 4


@needs_linux
def test_linux_drives_go_by_label(monkeypatch, tmp_path):
    (tmp_path / r"CREW\x20Ł").symlink_to("/dev/sdx1")
    monkeypatch.setattr(drives, "_LABELS", tmp_path)
    monkeypatch.setattr("fieldkit.disks.is_own", lambda path: path.name == "data")
    rows = [
        ("/dev/sdw1", "/"),
        ("/dev/sdx1", "/mnt/usb"),
        ("/dev/sdw2", "/mnt/data"),
        ("//nas/a", "/mnt/nas"),
    ]
    mounted(monkeypatch, *((*row, "ext4", "rw") for row in rows))
    found = [(one.name, one.removable) for one in drives.attached()]
    assert found == [("data", False), ("nas", False), ("CREW Ł", True)]


@pytest.fixture
def stick(tmp_path, monkeypatch):
    (tmp_path / "E" / "photos").mkdir(parents=True)
    monkeypatch.setattr(drives, "attached", lambda: [drives.Drive(tmp_path / "E", "CREW [/] (E:)", True)])
    return tmp_path / "E"


def test_a_stick_is_offered_where_the_crew_already_syncs(project, stick):
    assert [one.address for one in sticks.plugged_in()] == [str(stick)]
    syncing.sync(project, str(stick / "move"))
    assert [one.address for one in sticks.plugged_in()] == [str(stick / "move")]


async def test_keys_do_not_reach_the_page_while_a_slow_drive_is_listed(project, monkeypatch):
    listed = threading.Event()
    monkeypatch.setattr(drives, "attached", lambda: listed.wait() and [])
    async with drive(project) as ui:
        await ui.press("f5", "b")
        waiting = ui.shows("Looking for drives")
        listed.set()
        await ui.see("Where do you sync?")
        await ui.press("escape")
        assert waiting and len(ui.app.screen_stack) == 2


@pytest.mark.slow
async def test_a_stick_is_chosen_by_its_name(project, stick):
    async with drive(project) as ui:
        await ui.menu("Sync places")
        await ui.see("CREW [/] (E:)")
        assert ui.shows("new") and not ui.shows("Forget")
        await ui.press("a")
        await ui.choose("Another folder")
        await ui.press("end")
        await ui.see("CREW [/] (E:) removable")
        await ui.press("escape", "a")
        await ui.choose("CREW [/] (E:)")
        await ui.until(
            lambda: [one.address for one in syncing.remembered(project) if one.synced] == [str(stick)]
        )
