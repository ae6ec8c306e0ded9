"""Planned dates and crews, the board's people, and the daily report."""

from datetime import UTC, datetime, timedelta

import pypdfium2
import pytest

from fieldkit.actions.outputs import daily
from fieldkit.actions.plans import editing
from fieldkit.actions.project import details
from fieldkit.actions.work import attempts, punch
from fieldkit.common.clock import Clock
from fieldkit.rules.forecast.finish import Forecast
from tests.support import add_rack, advance, do, new_project, supervisor
from tests.tui.driver import drive

TODAY = datetime.now(UTC).date()


class SetClock(Clock):
    time = datetime.now(UTC)

    def now(self):
        return self.time


def pages(path):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(path)]


def planned(project):
    return {rack.name: (rack.planned_start, rack.planned_finish, rack.crew) for rack in project.racks()}


@pytest.mark.parametrize(
    "text",
    [
        "Rack,Start date,Move Date,Team\nA01,03/04/2027,05/04/2027,Red\nA02,25/04/2027,,\n",
        "Rack,Start,Finish,Resource Names\nA01,Sat 4/3/27 8:00 AM,Mon 4/5/27,Red\nA02,Sun 4/25/27,TBD,\n",
        "Rack;planned_start;Due date;crew\nA01;03.04.2027;5-Apr-27;Red\nA02;46502;;\n",
    ],
)
def test_dates_and_crews_are_imported_as_people_write_them(project, cli, tmp_path, text):
    (tmp_path / "racks.csv").write_text(text, encoding="utf-8")
    done = cli("--data", project.folder, "import", tmp_path / "racks.csv")
    assert done.status == 0 and "not read" not in done.out + done.err
    assert planned(project) == {"A01": ("2027-04-03", "2027-04-05", "Red"), "A02": ("2027-04-25", "", "")}


def test_a_date_in_doubt_is_named_and_not_guessed(project, cli, tmp_path):
    (tmp_path / "racks.csv").write_text("Rack,Live\nA01,03/04/2027\nA02,week 12\n", encoding="utf-8")
    done = cli("--data", project.folder, "import", tmp_path / "racks.csv", "--map", "Live=planned_finish")
    said = done.out + done.err
    assert done.status == 0 and "row 2: Live: '03/04/2027' could be" in said and "is not a date" in said
    assert set(planned(project).values()) == {("", "", "")}


def test_rack_set_plans_racks_with_no_figure_that_an_old_laptop_lacks(project, cli, tmp_path):
    rack, data = add_rack(project), ("--data", project.folder)
    assert cli(*data, "rack", "set", "A01", "planned_start=3 May 2027", "crew=Red").status == 0
    assert project.history(rack).records[-1].data["figures"] == {}
    for bad in ("planned_finish=2027-05-02", "planned_finish=soon", "planned_start=03/04/2027"):
        assert cli(*data, "rack", "set", "A01", "crew=Blue", bad).status == 2
    assert cli(*data, "rack", "add", "A02", "planned_finish=2027-06-01").status == 0
    before = planned(project)
    assert before == {"A01": ("2027-05-03", "", "Red"), "A02": ("", "2027-06-01", "")}
    assert cli(*data, "rack", "export", "--out", tmp_path / "plan.xlsx").status == 0
    assert cli(*data, "rack", "set", "A01", "planned_start=", "crew=").status == 0
    assert planned(project)["A01"] == ("", "", "")
    assert cli(*data, "import", tmp_path / "plan.xlsx").status == 0 and planned(project) == before


def test_the_board_says_who_is_where_and_never_names_the_importer(project, cli):
    project.switch_person("Planner")
    rack, _ = add_rack(project), add_rack(project, "A02")
    project.switch_person("Technician")
    do(project, rack, "identify")
    project.switch_person("Planner")
    editing.set_figures(project, rack, {"crew": "Red"})
    people = cli("--data", project.folder, "board", "--json").json["people"]
    assert [(one["name"], one["rack"], one["place"]) for one in people] == [
        ("Technician", "A01", "Hall 1 A01")
    ]
    assert "Planner" not in cli("--data", project.folder, "board").out


def test_the_report_says_what_is_blocked_and_on_whom(project, cli, tmp_path):
    racks = [add_rack(project, f"A0{n}") for n in (1, 2, 3)]
    editing.set_figures_of(project, racks, {"planned_finish": str(TODAY - timedelta(1)), "crew": "Red <b>"})
    attempts.fail(project, racks[0], "identify", "The label is torn.")
    punch.add(project, racks[1], "Door is bent", grade="A", owner="Facilities")
    out, data = tmp_path / "daily.pdf", ("--data", project.folder)
    told = cli(*data, "daily", "--out", out, "--json").json
    assert (told["planned"], told["done"], told["forecast"]) == (3, 0, None)
    assert [(one["racks"], one["on"]) for one in told["blocked"]] == [
        (["A01"], "Red <b>"),
        (["A02"], "Facilities"),
    ]
    (page,) = pages(out)
    for words in ("3 racks behind", "The label is torn.", "Red <b>", "Door is bent", "too little history"):
        assert words in page
    for bad in (("--date", TODAY + timedelta(2)), ("--date", "soon"), ("--stage", "painted")):
        assert cli(*data, "daily", "--out", tmp_path / "no.pdf", *bad).status == 2
    assert not (tmp_path / "no.pdf").exists()


@pytest.mark.slow
def test_days_are_the_sites_and_an_earlier_one_is_reported_as_it_ended(tmp_path):
    clock, first = SetClock(), TODAY - timedelta(8)
    with new_project(tmp_path / "data", clock=clock) as project:
        details.change(project, {"zone": "Asia/Tokyo"}, supervisor=supervisor(project))
        racks = [add_rack(project, f"A0{n}", trunks=1) for n in range(1, 7)]
        for day, rack in enumerate(racks[:4]):
            # 06:00 in Tokyo, which is the day before in UTC.
            clock.time = datetime(first.year, first.month, first.day, 21, tzinfo=UTC) + timedelta(day - 1)
            with project.writing():
                while not project.progress(rack).signature("moved"):
                    clock.time += timedelta(minutes=10)
                    do(project, rack, project.progress(rack).next.id)
        clock.time += timedelta(hours=3)
        second, last = daily.gather(project, first + timedelta(1)), daily.gather(project)
        assert not daily.gather(project, stage="accepted").done
    assert (len(second.done), second.under_way, [one.rack.name for one in second.today]) == (2, 0, ["A02"])
    assert "too little history" in second.forecast.why
    assert last.day == first + timedelta(3) and len(last.done) == 4 and isinstance(last.forecast, Forecast)
    assert last.day + timedelta(2) <= last.forecast.early <= last.day + timedelta(5)


@pytest.mark.slow
def test_a_bad_day_still_fits_two_pages_and_counts_what_it_leaves_out(project, tmp_path):
    with project.writing():
        for n in range(60):
            rack = add_rack(project, f"R{n} {'long name ' * 5}", trunks=0)
            attempts.fail(project, rack, "identify", f"{n} {'went wrong ' * 30}")
            punch.add(project, rack, "word " * 90, grade="C", owner="Someone " * 9)
        advance(project, add_rack(project), "sign-moved")
    report = daily.gather(project)
    assert (report.blocked[-1].racks, report.blocked[-1].on) == (("A01",), "Supervisor")
    daily.write(project, report, tmp_path / "daily.pdf")
    both = pages(tmp_path / "daily.pdf")
    assert len(both) == 2 and all(
        words in " ".join(both) for words in ("61 racks", "Not listed", "Also worked")
    )


@pytest.mark.slow
async def test_the_app_plans_a_rack_and_saves_the_report(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    do(project, add_rack(project), "identify")
    async with drive(project) as ui:
        await ui.menu("Set a figure of several racks")
        await ui.choose("All racks")
        await ui.choose("Planned finish")
        await ui.fill(str(TODAY))
        await ui.press("y")
        await ui.menu("Board")
        assert ui.shows("Technician at A01") and ui.shows(f"Due {TODAY}"), ui.text
        await ui.press("d", "enter")
        await ui.see("1 rack behind")
        await ui.press("y", "enter")
        await ui.see("Saved")
    assert "1 rack behind" in pages(tmp_path / f"daily-{TODAY}.pdf")[0]
