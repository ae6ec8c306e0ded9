"""The first run, the rack list, and what holds on every screen."""

import subprocess
import sys
import time
from functools import partial

import pytest
from textual import events

from fieldkit.actions.plans import editing
from fieldkit.actions.project.paths import DATABASE
from fieldkit.rules.records.ids import code
from fieldkit.tui.dialogs.base import Working
from fieldkit.tui.global_actions import entries
from fieldkit.tui.kit import Ask, Cancelled
from fieldkit.tui.resume import ResumePoint
from fieldkit.tui.theme import GLARE
from fieldkit.tui.widgets.plot import thinned
from tests.support import PASSPHRASE, add_rack, advance, new_project
from tests.tui.driver import drive


async def test_the_first_run_creates_a_project_and_adds_a_rack(tmp_path):
    async with drive(tmp_path / "new") as ui:
        await ui.press("c")
        await ui.fill("Hall [2]", "Supervisor", "x")
        assert ui.shows("Use 8 characters or more")
        await ui.press("backspace")
        await ui.fill("$ecret word", "other")
        await ui.press("y")
        assert ui.shows("The two passphrases differ") and not ui.shows("ecret")
        await ui.fill("$ecret word", "$ecret word")
        await ui.press("y")
        await ui.see("No racks yet")
        for outcome in ("A01 is added", "There is already a rack called A01"):
            await ui.press("a")
            await ui.fill("A01")
            await ui.press("3", "1", "pagedown", "y")
            await ui.see(outcome)
        await ui.press("escape")
        assert ui.shows("Hall [2]") and ui.shows("A01 not begun")
        assert [(rack.name, rack.type) for rack in ui.app.project.racks()] == [("A01", "nvl72")]
        assert ui.app.project.unlock("$ecret word")


async def test_a_damaged_database_is_kept_and_recovery_is_offered(project):
    project.close()
    (project.folder / DATABASE).write_bytes(b"not a database" * 500)
    async with drive(project.folder) as ui:
        assert ui.shows("is damaged") and ui.shows("Recover a project") and not ui.shows("Create")
    assert (project.folder / DATABASE).read_bytes() == b"not a database" * 500


async def test_search_narrows_the_list_and_names_stay_text(project):
    names = ["A10", "A2", "[/", "[b]x[/b]", "Стойка 1"]
    racks = [editing.add_rack(project, name, {"type": "nvl72", "position": "row\x1b[31m"}) for name in names]
    async with drive(project) as ui:
        assert all(ui.shows(name) for name in names) and "\x1b" not in ui.text
        assert ui.text.index("A2 ") < ui.text.index("A10")
        await ui.press("/")
        await ui.type("СТОЙ")
        assert ui.shows("1 found") and not ui.shows("A10")
        await ui.press("enter")
        assert ui.page.rack == racks[-1]
        await ui.press("escape")
        await ui.scan("$R000000000000")
        assert ui.shows("a rack that this laptop does not know")


async def test_it_comes_back_where_it_was(project):
    rack = add_rack(project)
    advance(project, rack, "dispatch")
    async with drive(project) as ui:
        await ui.press("g")
        await ui.menu("Switch person")
        await ui.fill("Deputy", "")
        await ui.see("Handover")
        await ui.scan(code(rack))
        await ui.fill("SHOCK-1", "TEMP-2")
    async with drive(project.folder) as ui:
        assert (ui.page.rack, ui.page.step, ui.app.theme) == (rack, "dispatch", GLARE.name)
        assert ui.shows("SHOCK-1") and ui.shows("Deputy")
        assert ui.shows("1 armed")


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"rack": 1}', b"\xff\x00", b"[" * 100_000])
def test_a_spoilt_place_is_no_place(tmp_path, content):
    (tmp_path / "place.json").write_bytes(content)
    assert ResumePoint.kept(tmp_path) == ResumePoint()


async def test_a_supervisor_changes_a_limit(project):
    async with drive(project) as ui:
        await ui.menu("Rack types and limits")
        await ui.press("left", "enter")
        await ui.fill("1,5")
        assert ui.shows("Level limit 1.5 mm was 2")
        assert project.state.rack_types["nvl72"]["level_mm"] == "2"
        await ui.press("y")
        await ui.fill(PASSPHRASE)
        await ui.see("nvl72 is saved")
        assert project.state.rack_types["nvl72"]["level_mm"] == "1.5"


@pytest.mark.parametrize("sound", [True, False])
async def test_an_unexpected_error_is_logged_and_records_are_called_safe_only_when_they_are(
    project, monkeypatch, sound
):
    if not sound:
        monkeypatch.setattr("fieldkit.store.checks.file_damage", lambda database: ["page 7 is bad"])
    async with drive(project) as ui:
        ui.app.launch(lambda: 1 / 0)
        await ui.until(lambda: ui.app.crashes)
        ui.app.crashes.clear()
        await ui.see("Something went wrong")
        assert (ui.shows("is safe"), ui.shows("did not pass its check")) == (sound, not sound)
        assert "ZeroDivisionError" in (project.folder / "errors.log").read_text(encoding="utf-8")
        await ui.press("space", "?")
        assert ui.shows("Keys here")


async def test_a_screen_that_cannot_be_drawn_closes_and_the_app_carries_on(project, monkeypatch):
    rack = add_rack(project)
    monkeypatch.setattr("fieldkit.tui.steps.identify.IdentifyPanel.update", lambda self: 1 / 0)
    async with drive(project) as ui:
        ui.send("enter")
        await ui.until(lambda: ui.app.crashes)
        ui.app.crashes.clear()
        await ui.see("Something went wrong")
        await ui.press("space")
        assert ui.shows("A01 not begun") and ResumePoint.kept(project.folder) == ResumePoint(rack)


async def test_long_work_can_be_stopped_and_an_alarm_outlasts_it(project):
    stopped = []

    def endless(report):
        try:
            while True:
                report(1, 4, "One of four")
                time.sleep(0.01)
        except Cancelled:
            stopped.append(True)
            raise

    async with drive(project) as ui:
        ui.app.launch(lambda: ui.app.work("Reading", endless))
        await ui.see("One of four")
        working = ui.page
        ui.app.launch(lambda: ui.app.alarm("Overpressure", "Vent now."))
        await ui.see("Vent now.")
        working.stopping = True
        await ui.until(lambda: working.closed)
        assert stopped and ui.shows("Vent now.")
        await ui.press("space")
        assert ui.shows("No racks yet") and not ui.shows("Reading")


async def test_a_long_form_scrolls_and_takes_a_paste(project):
    asks, answers = [Ask(f"q{n}", f"Question {n}") for n in range(30)], []
    async with drive(project) as ui:
        ui.app.launch(lambda: ui.app.form("Long", asks, submit=answers.append))
        await ui.see("Question 0")
        ui.send(*["x", "enter"] * 29)
        ui.app.post_message(events.Paste("two\nlines"))
        await ui.see("Question 29 two lines")
        await ui.press("enter", "y")
        assert answers[0]["q29"] == "two lines"


async def test_a_search_of_the_menu_offers_titles_before_descriptions(project):
    rack = add_rack(project)
    async with drive(project) as ui:
        await ui.open(rack)
        await ui.press("m", "/")
        for letter in "label":
            await ui.press(letter)
        assert ui.shows("Attach photos")
        await ui.press("enter")
        await ui.see("labels for A01")


async def test_every_line_of_the_menu_opens(project):
    rack = add_rack(project)
    async with drive(project) as ui:
        await ui.open(rack)
        listed = [entry for entry in entries(ui.app) if entry.title not in ("Quit", "Glare")]
        assert len({entry.title for entry in listed}) == len(listed)
        for entry in listed:
            before = ui.page
            ui.app.launch(partial(entry.open, ui.app))
            await ui.until(lambda before=before: ui.page is not before or ui.app.notice, entry.title)
            await ui.until(lambda: not isinstance(ui.page, Working), entry.title)
            await ui.open(rack)
            ui.app.say("")


async def test_any_size_of_terminal_works_and_a_wide_one_lists_the_steps(project):
    rack = add_rack(project)
    async with drive(project) as ui:
        await ui.open(rack)
        assert not ui.shows("Map the connections")
        for keys in (["escape"], ["a"], ["escape", "m"], ["escape", "enter"]):
            await ui.press(*keys)
            for size in ((8, 3), (160, 50)):
                await ui.pilot.resize_terminal(*size)
                await ui.settle()
        await ui.see("Map the connections")


def test_thinning_a_plot_keeps_a_one_sample_dip():
    ys = [4.6] * 5000
    ys[2345] = 4.4
    xs, kept = thinned(range(5000), ys, 100)
    assert len(kept) <= 102 and (2345, 4.4) in zip(xs, kept, strict=True)


def test_nothing_heavy_loads_before_the_first_frame():
    script = "import sys, pathlib, fieldkit.tui.app as a; a.make_app(pathlib.Path()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {
        "sqlalchemy",
        "cryptography",
        "pydantic",
        "plotext",
        "serial",
        "fieldkit.actions.project.project",
    }
    assert heavy.isdisjoint(loaded.split())


def test_the_rack_list_needs_neither_sqlmodel_nor_pydantic(tmp_path):
    new_project(tmp_path).close()
    script = (
        "import sys, pathlib, fieldkit.tui.screens.racks, fieldkit.actions.workstation as w; "
        "w.Workstation(pathlib.Path(sys.argv[1])).racks(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert {"sqlalchemy", "pydantic"}.isdisjoint(loaded.split())


def test_a_sync_does_not_load_sqlmodel(tmp_path):
    new_project(tmp_path / "data").close()
    script = "import sys, fieldkit.cli; assert not fieldkit.cli.main(); print(*sys.modules)"
    line = [sys.executable, "-c", script, "sync", tmp_path / "stick", "--data", tmp_path / "data"]
    assert "sqlalchemy" not in subprocess.check_output(line, text=True).split()
