"""What acts on many racks at once: `rack set`, the eight-fibre fix and the tester's cable list."""

import csv
from dataclasses import replace

import pytest

from fieldkit.actions.plans import editing
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.plan_import.preflight import uses_eight_fibres
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from tests.support import PASSPHRASE, add_rack, do
from tests.tui.driver import drive


@pytest.fixture
def run(cli, project):
    return lambda line, *more: cli("--data", project.folder, *line.split(), *more)


@pytest.fixture
def racks(project):
    found = [add_rack(project, f"A0{n}", wave=wave) for n, wave in ((1, "1"), (2, "1"), (3, "2"))]
    for rack in found[:2]:
        for key in project.plan(rack).trunks:
            editing.change_cable(project, rack, key, {"medium": "400GBASE-DR4 MPO-12"})
    return found


def begin(project, rack):
    do(project, rack, project.progress(rack).next.id)


def test_rack_set_takes_racks_or_a_wave_and_changes_all_or_none(run, project, racks, monkeypatch):
    def values(name):
        return [project.plan(rack).text(name) for rack in racks]

    assert run("rack set A01 cdu=C0 --json").json["figures"]["cdu"] == "C0"
    assert [one["name"] for one in run("rack set A01 A03 cdu=C1 --json").json["racks"]] == ["A01", "A03"]
    assert run("rack set --wave 1 cdu=C2 wave=3").status == 0
    assert (values("cdu"), values("wave")) == (["C2", "C2", "C1"], ["3", "3", "2"])
    for wrong in ("A01 A09 cdu=X", "--wave 9 cdu=X", "A01 A02 name=X", "A01 A02", "cdu=X", "A01 cdu=X A02"):
        assert run(f"rack set {wrong}").status == 2
    begin(project, racks[1])
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    assert run("rack set A01 A02 cdu=X operating_bar=2").status == 1
    assert (values("cdu"), values("operating_bar")) == (["C2", "C2", "C1"], ["3"] * 3)


def test_which_media_use_eight_fibres():
    trunk = Cable("T", CableKind.FIBRE, End("A"), End("B"))
    eight = ["DR4", "OM4 MPO-12 sr4", "400GBASE-SR4.2", "100G-PSM4", "400GDR4", "2xDR4", "VR4"]
    others = ["OM4", "FR4", "400GBASE-LR4", "SR8", "DDR4", "HDR4", "SR40"]
    assert [text for text in eight + others if uses_eight_fibres(replace(trunk, medium=text))] == eight
    assert not uses_eight_fibres(replace(trunk, medium="DR4", fibres=8))


def test_preflight_offers_eight_fibres_and_a_run_needs_a_supervisor(run, project, racks, monkeypatch):
    def notes(line):
        return [one for one in run(f"{line} --json").json["findings"] if one["check"] == "eight-fibres"]

    (note,) = notes("preflight")
    assert note["racks"] == ["A01", "A02"] and "all 12 of 4 trunks" in note["message"]
    assert "all 12 of 2 trunks" in notes("preflight A02")[0]["message"] and "--fix" in run("preflight").out
    begin(project, racks[1])
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    assert run("preflight --fix").status == 1 and notes("preflight") == [note]
    assert run("preflight A01 --fix --json").json["fixed"] == 2
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", PASSPHRASE)
    assert notes("preflight --fix") == []
    unused = [{trunk.unused for trunk in project.plan(rack).trunks.values()} for rack in racks]
    assert unused == [{(5, 6, 7, 8)}, {(5, 6, 7, 8)}, {()}]


def test_every_id_of_the_cable_list_finds_its_trunk_and_text_stays_text(run, project, racks, tmp_path):
    for rack, label in ((racks[0], "=1+1"), (racks[0], "T9"), (racks[1], "T9"), (racks[1], "")):
        cells = {"kind": "fibre", "label": label, "from_port": f"x{label}", "to_rack": "S", "length_m": "7"}
        editing.add_cable(project, rack, cells | {"new_length_m": "9", "budget_db": "1.9"})
    out = tmp_path / "list.csv"
    assert run("rack cable-list --wave 1 --json --out", out).json["cables"] == 8
    rows = list(csv.DictReader(out.read_text(encoding="utf-8").splitlines()))
    found = [TrunkNames(project.plan(project.rack(row["rack"]))).trunk_in(row["cable_id"])[0] for row in rows]
    assert found == [key for rack in racks[:2] for key in project.plan(rack).trunks]
    assert len({row["cable_id"] for row in rows}) == 8 and rows[0]["cable_id"] == "A01-T01"
    assert [rows[2][name] for name in ("label", "length_m", "budget_db")] == ["'=1+1", "9", "1.9"]
    assert run("rack cable-list A01 --before-move --out", out).status == 2  # it would replace another list
    assert run("rack cable-list A01 --before-move --force --out", out).status == 0
    assert ",7,12," in out.read_text(encoding="utf-8")


async def test_the_app_does_all_three(project, racks, tmp_path):
    begin(project, racks[1])
    async with drive(project) as ui:
        await ui.menu("Set a figure of several racks")
        await ui.choose("Other racks")
        await ui.fill("A01 a03")
        await ui.choose("Lifter rating")
        await ui.fill("2500")
        await ui.press("y")
        assert [project.plan(rack).text("lifter_kg") for rack in racks] == ["2500", "2000", "2500"]
        await ui.menu("Export the cable list")
        await ui.choose("Wave 1")
        await ui.choose("After the move")
        await ui.paste(str(tmp_path / "wave.csv"))
        await ui.press("enter")
        await ui.see("Saved 4 trunks")
        await ui.menu("Pre-flight check")
        await ui.see("uses eight fibres")
        await ui.press("f")
        await ui.see("Passphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("Marked fibres 5-8 unused on 4 trunks")
        await ui.until(lambda: not ui.shows("uses eight fibres"))
