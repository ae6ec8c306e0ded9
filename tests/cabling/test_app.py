"""The cabling in the app and on the sign-off."""

import shutil

import pypdfium2
import pytest

from fieldkit.actions.extras.cabling.practice import give_practice_dump
from fieldkit.actions.plans import importing
from fieldkit.actions.practice.autopilot import Autopilot
from fieldkit.actions.scripted import record_step
from fieldkit.actions.workstation import Workstation
from tests.cabling.fabrics import ibnetdiscover, plan, swapped
from tests.cabling.racks import OTHER, WHOLE, cabled_project
from tests.support import add_rack, advance, do, new_project, state
from tests.tui.driver import drive

pytestmark = pytest.mark.slow


async def test_a_swap_shows_on_the_face_and_then_on_the_sign_off(tmp_path, cli):
    shutil.copytree(cabled_project().name, tmp_path / "data")
    crossed = swapped(WHOLE, "A01-T07", "A01-T09")
    (bad := tmp_path / "bad.txt").write_text(ibnetdiscover(crossed, {"A01-T10": "2xNDR"}))
    (good := tmp_path / "good.txt").write_text(ibnetdiscover(WHOLE, day=7))
    with Workstation(tmp_path / "data") as project:
        rack = project.rack("A01")
        async with drive(project) as ui:
            await ui.open(rack, "fabric")
            await ui.press("i")
            await ui.fill(str(bad))
            await ui.see("Swap A01-T07 and A01-T09 at leaf-04 (rack S01, U39), ports 7 and 9.")
            assert ui.shows("5 7× 9× 11") and ui.shows("8✓ 10×")
            assert ui.shows("port 7 take out A01-T09 → plug in A01-T07")
            await ui.press("down")
            await ui.see("It runs at 2xNDR (200 Gb/s), not 400 Gb/s.")
            await ui.press("w")
            await ui.see("Mate the trunks")
            do(project, rack, "connect-mpo")
            await ui.open(rack, "fabric")
            await ui.press("b", "a")
            await ui.fill(str(good))
            await ui.see("Record 2 racks")
            await ui.press("y")
            await ui.see("PROVED 4 of 4 cables as planned")
        assert all(project.progress(one.id)["fabric"].cells["cabling"].sound for one in project.racks())
    cli("report", "A01", "--out", tmp_path / "a.pdf", "--data", tmp_path / "data")
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(tmp_path / "a.pdf")]
    assert "Cabling proved by a dump of the fabric: 4 of 4 cables as planned." in pages[0]
    assert any("4 ports: 7–10" in page for page in pages)


def test_a_practice_rack_has_a_swap_to_find_and_the_autopilot_meets_the_requirement(tmp_path):
    with new_project(tmp_path / "data", practice=True) as project:
        rack = add_rack(project, trunks=0, nodes="2", prove_cabling="yes")
        (rows := tmp_path / "plan.csv").write_text(plan(OTHER).replace("A02", "A01"), encoding="utf-8")
        importing.apply(project, importing.preview(project, project.folder, importing.Request((rows,))))
        advance(project, rack, "map-topology")
        record_step(project, rack, "map-topology", {"length_m": "30", "new_length_m": "30"})
        advance(project, rack, "fabric")
        assert give_practice_dump(project, rack).attempts[0].reasons[0].startswith("Swap A01-T1 and A01-T2")
        Autopilot(project, rack).work("stress")
        assert state(project, rack, "fabric") == "passed"
