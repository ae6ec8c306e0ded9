"""The punch list on the command line, on the sign-off and in the app."""

import pypdfium2
import pytest
from PIL import Image

from fieldkit.actions.work import punch
from tests.support import PASSPHRASE, add_rack, advance
from tests.tui.driver import drive


@pytest.fixture
def run(cli, project):
    return lambda *words: cli("--data", project.folder, *words)


def ready(project):
    rack = add_rack(project, trunks=1)
    advance(project, rack, project.progress(rack).procedure.with_role("moved").id)
    return rack


def test_an_item_from_raised_to_closed(run, project, monkeypatch):
    add_rack(project)
    raised = run("punch", "add", "A01", "Rear door dented", "--by", "Technician", "--grade", "A", "--json")
    key = raised.json["id"]
    assert run("status", "--json").json["racks"][0]["punch"] == {"A": 1}
    assert "A01 (1A)" in run("board").out
    assert run("punch", "close", key, "--by", "Supervisor").status == 1
    assert run("punch", "fix", key[:4].lower(), "--by", "Technician").status == 0
    assert run("punch", "close", key, "--by", " TECHNICIAN").status == 1
    assert run("punch", "close", key, "--by", "Supervisor", "--json").json["state"] == "closed"
    assert run("punch", "list", "--open", "--json").json == {"items": []}
    assert run("punch", "reopen", key).status == 0
    assert run("punch", "fix", "PNONE", "--by", "Technician").status == 2
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    assert run("punch", "grade", key, "C", "--reason", "Cosmetic").status == 1
    (item,) = run("punch", "list", "A01", "--json").json["items"]
    assert (item["id"], item["grade"], item["state"]) == (key, "A", "open")


@pytest.mark.slow
def test_the_sign_off_shows_open_items_and_a_later_a_supersedes_it(run, project, tmp_path):
    rack, photo, out = ready(project), tmp_path / "door.png", tmp_path / "A01.pdf"
    Image.new("RGB", (40, 30)).save(photo)
    text = "Door <b>dented</b> & [red]"
    add = ("punch", "add", "A01", "--by", "Technician")
    key = run(*add, text, "--grade", "A", "--file", photo, "--json").json["id"]
    assert run("sign", "A01").status == 1
    assert run("punch", "grade", key, "B", "--reason", "Cosmetic").status == 0
    assert "PUNCH" in run("sign", "A01", "--review").out
    assert run("sign", "A01").status == 0
    run(*add, "Label peeling")
    assert (
        "later changes to the punch list" in run("report", "A01", "--out", out, "--json").json["warnings"][0]
    )
    first = " ".join(pypdfium2.PdfDocument(out)[0].get_textpage().get_text_range().split())
    assert text in first and key in first and "Cosmetic" in first
    assert run("verify", out).status == 0
    assert run("export", "--out", tmp_path / "pack").status == 0
    assert list((tmp_path / "pack").rglob("*door*"))
    assert "superseded" in run(*add, "Rail bent", "--grade", "A").out
    assert not project.progress(rack).signature("moved")
    assert run("verify").status == 0


@pytest.mark.slow
async def test_in_the_app(project):
    rack = ready(project)
    async with drive(project) as ui:
        await ui.open(rack)
        assert ui.shows("j Punch") and ui.shows("? Help")
        await ui.press("j")
        await ui.fill("Door [red]dented")
        await ui.press("1", "d")
        await ui.fill("Carrier", "2031-05-04", "a01-t01")
        await ui.press("y")
        assert ui.shows("is not closed: Door [red]dented")
        await ui.press("w", "f", "enter", "y", "c")
        await ui.fill("technician")
        await ui.press("y")
        assert ui.shows("so someone else must")
        await ui.press("end", *["backspace"] * 10)
        await ui.fill("Second Technician")
        await ui.press("y")
        (item,) = punch.items(project)
        assert (item.closing.person, item.owner, item.item) == ("Second Technician", "Carrier", "A01-T01")
        assert project.person == "Technician"
        await ui.press("r", "enter", "y", "e")
        await ui.choose("C: minor")
        await ui.fill("Cosmetic")
        await ui.press("y")
        await ui.fill(PASSPHRASE)
        await ui.see("is now grade C")
        await ui.press("escape")
        await ui.see("Grade C, open")
        await ui.press("escape")
        assert ui.shows("1C")
