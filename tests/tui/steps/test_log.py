from textual import events

from fieldkit.actions.steps.log import plant_dead_nvlink
from fieldkit.actions.steps.log.practice import SyntheticNode
from tests.readers.node_logs.outputs import unmarked
from tests.support import add_rack, advance, new_project, state
from tests.tui.driver import drive


async def test_a_dead_nvlink_is_found_and_cured_in_practice(tmp_path):
    with new_project(tmp_path, practice=True) as project:
        rack = add_rack(project, trunks=1)
        plant_dead_nvlink(project, rack)
        advance(project, rack, until="nvlink")
        async with drive(project) as ui:
            await ui.open(rack, "nvlink")
            await ui.see("sudo sh fieldkit-collect.sh")
            await ui.press("y")
            await ui.see("a01-n07 FAIL SYNTHETIC")
            assert ui.shows("GPU 2 link 11 inactive: 17 of 18 NVLinks up. This is copper, not fibre")
            await ui.press("w", "y")
            await ui.see("Check NVLink")
            await ui.press("y")
            await ui.until(lambda: state(project, rack, "nvlink") == "passed")


async def test_logs_come_from_a_folder_or_a_paste(project, tmp_path):
    rack = add_rack(project, trunks=1, nodes="2")
    first, second = (SyntheticNode(project.plan(rack), place) for place in (0, 1))
    advance(project, rack, until="fabric")
    (tmp_path / "logs").mkdir()
    for name in ("node-01.txt", "node-02.txt"):
        (tmp_path / "logs" / name).write_text(unmarked(first.ibstat()), encoding="utf-8")
    (tmp_path / "logs" / "notes.txt").write_text("Tray 2 was reseated.", encoding="utf-8")
    async with drive(project) as ui:
        await ui.open(rack, "fabric")
        assert not ui.shows("Practice")
        await ui.press("i")
        await ui.fill(str(tmp_path / "logs"))
        await ui.see("1 pass")
        assert ui.shows("2 left out") and ui.shows("notes.txt is no log")
        assert ui.shows("node-02.txt is no log of node-02: it is from node-01")
        await ui.press("escape")
        assert not project.progress(rack)["fabric"].attempts
        await ui.press("i")
        await ui.fill(str(tmp_path / "logs"))
        await ui.see("Record 1 node")
        await ui.press("y")
        await ui.see("1 node to go")

        ui.app.post_message(events.Paste(second.ibstat().replace("Active", "[b]Down", 1)))
        await ui.see("It holds the output of ibstat")
        await ui.press("y")
        await ui.see("Whose log is it?")
        await ui.press("enter")
        await ui.see("node-02 FAIL")
        await ui.press("d")
        await ui.see("From pasted.log")
        assert ui.shows("Port mlx5_0/1 is not up ([b]Down, LinkUp)")
