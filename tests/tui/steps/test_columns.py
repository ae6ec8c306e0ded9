from tests.loops import HOLD, rack_at
from tests.support import SERIAL, add_rack, advance, state
from tests.tui.driver import drive


def log(folder, header, cells):
    path = folder / "log.csv"
    path.write_text(header + "".join(f"\n{at},{cells}" for at in range(0, 901, 10)), "utf-8")
    return str(path)


async def test_a_clean_log_raises_no_question(project, tmp_path):
    rack = rack_at(project, HOLD)
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.press("i")
        await ui.fill(log(tmp_path, "seconds,bar,Status", "4.612,OK"))
        await ui.see("Judge log.csv")


async def test_the_app_asks_about_each_column_in_doubt(project, tmp_path):
    rack = rack_at(project, HOLD)
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.press("i")
        await ui.fill(log(tmp_path, "seconds,Ch1,[b]Valve", "4.612,shut"))
        await ui.see("Which column is the pressure?")
        await ui.choose("Ch1")
        await ui.see("What is it in?")
        await ui.choose("bar")
        await ui.see("Column '[b]Valve' (shut) is not understood")
        await ui.choose("Ignore it")
        await ui.see("Judge log.csv")
        await ui.press("enter", "y")
        await ui.until(lambda: state(project, rack, HOLD) == "passed")
    chosen = project.progress(rack)[HOLD].attempts[-1].readings["table"]["chosen"]
    assert chosen == {"pressure": "Ch1", "pressure_unit": "bar", "ignore": "[b]Valve"}


async def test_a_fibre_column_is_left_in_doubt_and_then_ignored(project, tmp_path):
    rack = add_rack(project, trunks=1, fibres=1)
    advance(project, rack, until="otdr")
    path = tmp_path / "r.csv"
    path.write_text(f"trunk,fibre,Near,Far,Tray,otdr\nT01,1,0.31,0.22,7,{SERIAL}\n", "utf-8")
    async with drive(project) as ui:
        await ui.open(rack, "otdr")
        for answer, outcome in (("Leave it", "inconclusive"), ("Ignore it", "passed")):
            await ui.press("i")
            await ui.fill(str(path))
            await ui.see("Which column is the loss?")
            await ui.choose("One for each pair: Near, Far")
            await ui.see("column 'Tray' (7) is not understood")
            await ui.choose(answer)
            await ui.see("Nothing is recorded yet")
            await ui.press("y")
            await ui.until(lambda wanted=outcome: state(project, rack, "otdr") == wanted)
            if outcome != "passed":
                await ui.see("DOUBTFUL")
                await ui.press("escape")
