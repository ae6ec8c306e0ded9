import pytest

from fieldkit.actions.steps.fibre.practice import synthetic_traces
from fieldkit.rules.records.ids import code
from fieldkit.tui.steps.fibre.cells import short, without_prefix
from tests.actions.steps.fibre.practising import practice_rack
from tests.support import SERIAL, add_rack, advance, do, state
from tests.tui.driver import drive


async def capture(ui, fibres):
    for _ in range(fibres):
        panel = ui.panel
        await ui.press("y")
        await ui.until(lambda: not panel.measuring)  # noqa: B023
        await ui.settle()


async def test_a_dirty_connector_is_found_shown_cleaned_and_retested(tmp_path):
    project, rack = practice_rack(tmp_path / "practice", trunks=2, fibres=2)
    first, second = project.plan(rack).trunks
    with project:
        async with drive(project) as ui:
            await ui.open(rack, "otdr")
            await capture(ui, 3)
            await ui.see("1 of 2 trunks passed")
            await ui.scan(code(first))
            await ui.see("Finish A01-T02 first")

            await ui.open(rack, "level")
            await ui.open(rack, "otdr")
            await ui.see("Connect fibre 2")
            await capture(ui, 1)
            await ui.see("Fibre 2: pair 1 loses 0.820 dB")
            assert state(project, rack, "otdr") == "failed"

            await ui.press("enter")
            await ui.see("A01-T02, fibre 2 FAIL")
            await ui.see("Pair 1 0.0 0.820 over the limit")
            assert any("⠁" <= character <= "⣿" for character in ui.text)
            await ui.press("left", "z")
            await ui.see("fibre 1 PASS")
            await ui.press("escape")

            do(project, rack, "inspect-clean", second)
            await ui.press("p")
            await ui.until(lambda: state(project, rack, "otdr") == "passed")
            assert len(project.progress(rack)["otdr"].cells[first].attempts) == 1


async def test_an_import_shows_only_the_exceptions(project, tmp_path):
    rack = add_rack(project, trunks=14)
    step = advance(project, rack, until="otdr")["otdr"].step
    (tmp_path / "traces").mkdir()
    for trace in synthetic_traces(project.plan(rack), step, serial=""):
        (tmp_path / "traces" / trace.name).write_bytes(trace.content)
    (tmp_path / "traces/A01-T13_F07_850.sor").rename(tmp_path / "lost.sor")
    (tmp_path / "traces/[b]notes.sor").write_bytes(b"text")
    async with drive(project) as ui:
        await ui.open(rack, "otdr")
        await ui.press("k")
        await ui.fill("100", "100")
        await ui.see("cords 100 + 100 m")
        await ui.press("i")
        await ui.fill(str(tmp_path / "traces"))
        await ui.see("Which OTDR")
        await ui.choose(SERIAL)
        await ui.see("1 inconclusive · 1 left out · 13 pass")
        await ui.press("y")
        await ui.see("MISSING A01-T13 Fibre 7: missing.")
        assert ui.shows("[b]notes.sor is not a SOR") and not ui.shows("T12")
        await ui.press("enter")
        await ui.see("13 of 14 trunks passed")

        await ui.press("t")
        await ui.see("Type the losses of A01-T13")
        await ui.fill("The trace is lost", "", "0.31 0.750")
        await ui.press("y")
        await ui.until(lambda: state(project, rack, "otdr") == "passed")
    assert [a.source for a in project.progress(rack)["otdr"].attempts].count("typed") == 1


async def test_a_continuity_test_takes_one_scan_for_each_trunk(project):
    rack = add_rack(project, trunks=3, fibres=24)
    advance(project, rack, until="baseline-fibre")
    first, second, third = project.plan(rack).trunks
    async with drive(project) as ui:
        await ui.open(rack, "baseline-fibre")
        await ui.scan(code(third))  # with no tester chosen, a scan only points
        await ui.press("c")
        await ui.choose(SERIAL)
        await ui.scan(code(first))
        await ui.press("d")
        await ui.fill("3 20")
        await ui.press("y")
        await ui.see("Fibres 3, 20: no light passes")
        await ui.scan(code(second))
        cells = project.progress(rack)["baseline-fibre"].cells
        assert [cell.state for cell in cells.values()] == ["passed", "failed", "ready"]


@pytest.mark.parametrize(("loss", "text"), [(750, ".750"), (751, ".751"), (1204, "1.20"), (-215, "-.21")])
def test_a_loss_fits_its_cell(loss, text):
    assert short(loss) == text


def test_rows_are_named_by_what_tells_them_apart():
    assert without_prefix(["A01-IB-01", "A01-IB-02"]) == ["01", "02"]
    assert without_prefix(["A01-T1", "B07-T1"]) == ["A01-T1", "B07-T1"]


async def test_a_loss_table_is_asked_about_and_previewed_before_it_is_recorded(project, tmp_path):
    rack = add_rack(project, trunks=2, fibres=2)
    advance(project, rack, until="otdr")
    path = tmp_path / "r.csv"
    path.write_text("Kabel,Ader,Wert\nT01,1,0.61\nT01,2,0.43\nT02,1,0.32\nT02,2,1.17\n[b]T09,1,0.3\n")
    async with drive(project) as ui:
        await ui.open(rack, "otdr")
        await ui.press("i")
        await ui.fill(str(path))
        for question, answer in {
            "Which column is the fibre?": "Ader",
            "Which column is the loss?": "Wert",
            "'Kabel'": "It is the trunk",
            "How was the reference set?": "One cord",
            "Which loss tester": SERIAL,
        }.items():
            await ui.see(question)
            await ui.choose(answer)
        await ui.see("1 inconclusive · 1 left out · 1 pass")
        assert ui.shows("[b]T09") and state(project, rack, "otdr") == "ready"
        await ui.press("s")
        await ui.see("DOUBTFUL A01-T02")
        await ui.press("enter", "enter")
        await ui.see("Whole link at 850 nm")
    assert "Wert" in (project.folder / "fibre-columns.json").read_text()
