import pytest

from fieldkit.actions.work import attempts
from fieldkit.common.errors import Refused
from tests.plan_files import CABLES, DEVICES, RACKS, write
from tests.support import add_rack, advance, misjudged, state

POWER = "power_kw=120 volts=415 phases=3 amps=250 new_volts=415 new_phases=3 new_amps=250 new_feeds=2"


@pytest.fixture
def run(cli, project):
    return lambda line, *more: cli("--data", project.folder, *line.split(), *more)


def test_a_dry_run_needs_no_project_and_leaves_nothing(cli, tmp_path):
    paths = write(tmp_path, racks=RACKS + "A03,\n", devices=DEVICES, cables=CABLES)
    result = cli("import", *paths, "--dry-run", "--json")
    assert (result.status, result.json["imported"], result.json["errors"]) == (0, False, [])
    assert [result.json[name] for name in ("racks", "devices", "cables")] == [3, 2, 5]
    assert "Rack A03 has no type" in str(result.json["warnings"])
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert "no project" in cli("import", *paths).err


def test_errors_name_their_row_and_stop_the_import(run, project, tmp_path):
    (path,) = write(tmp_path, racks=RACKS + ",nvl72\n")
    result = run("import --json", path, tmp_path / "absent.csv")
    assert result.status == 2 and not project.racks()
    assert [(error["file"], error["row"]) for error in result.json["errors"]] == [
        ("absent.csv", None),
        ("racks.csv", 4),
    ]
    assert "racks.csv, row 4: The rack has no name" in result.err
    assert run("import --accept-good-rows", path).status == 0 and len(project.racks()) == 2


def test_a_saved_mapping_serves_the_next_file_with_that_header_only(run, project, tmp_path):
    one, two, other = write(
        tmp_path, one="Gestell,Art\nA01,nvl72", two="GESTELL;ART\nA02;", other="Gestell\nA03"
    )
    assert "No column is headed 'Gestel'" in run("import --map Gestel=rack", one).err
    assert run("import --map Gestell=rack --map Art=type --save-map", one).status == 0
    assert (run("import --type HGX-air", two).status, run("import", other).status) == (0, 2)
    assert [(rack.name, rack.type) for rack in project.racks()] == [("A01", "nvl72"), ("A02", "hgx-air")]


@pytest.mark.parametrize("name", ["plan.xlsx", "plan"])
def test_the_empty_template_imports(cli, tmp_path, name):
    files = cli("import", "--template", tmp_path / name, "--json").json["files"]
    result = cli("import", *files, "--dry-run", "--json").json
    assert (result["errors"], len(result["warnings"])) == ([], 3)


def test_a_guessed_kind_is_put_right_by_importing_again(run, tmp_path):
    (path,) = write(tmp_path, cables="from_rack,from_port,to_device,to_port\nA01,1,s,1\nA01,PSU1,pdu,1")

    def kinds(options):
        run(f"import {options}", path)
        return [cable["kind"] for cable in run("rack show A01 --json").json["cables"]]

    assert kinds("") == ["fibre", "power"]
    assert kinds("--kind copper") == kinds("") == ["copper", "power"]


def test_racks_and_cables_by_hand(run):
    assert "no type called 'nvl99'" in run("rack add A01 type=nvl99").err
    assert run("rack add A01 type=nvl72 weight_kg=1360").status == 0
    assert "already a rack called a01" in run("rack add a01").err
    assert run("rack add-cable A01 medium=OM4 label=T1 from_port=1 to_rack=S1 to_port=7").status == 0
    assert run("rack set-cable A01 t1 length_m=30 new_to_port=9").status == 0
    assert run("rack set A01 weight_kg= lifter_kg=2000").status == 0
    shown = run("rack show A01 --json").json
    assert shown["figures"]["lifter_kg"] == 2000 and "weight_kg" not in shown["figures"]
    (cable,) = shown["cables"]
    assert (cable["kind"], cable["length_m"], cable["new_to_rack"], cable["new_to_port"]) == (
        "fibre",
        30,
        "S1",
        "9",
    )
    assert "OM4" not in run("rack show unplaced").out
    assert run("rack remove-cable A01 --json", cable["id"]).json["cables"] == []
    assert run("rack remove A01").status == 0 and run("rack show A01").status == 2


def test_preflight_exits_by_its_verdict(run, project):
    add_rack(project, cdu="C1")
    clean = run("preflight --json").json
    assert clean.pop("disk").keys() == {"project", "more", "free"}
    assert clean == {"verdict": "pass", "racks": 1, "findings": []}
    add_rack(project, "A02", position="A02", new_position="B08", lifter_kg=None)
    assert (run("preflight").status, run("preflight A01").status) == (3, 0)
    run("rack set A02 new_position=B07")
    result = run("preflight A01")
    assert result.status == 1 and "A01, A02 are both planned for B07" in result.out


def test_the_smallest_rack_list_gets_through_by_supplying_what_is_missing(run, project, tmp_path):
    run("import", *write(tmp_path, racks="rack,type\nA01,nvl72"))
    rack = project.rack("A01")

    def step(line, status, words=""):
        version, result = project.version, run(f"step A01 {line} --by Technician")
        assert result.status == status and words in result.out + result.err, result
        assert status != 2 or project.version == version

    step("check-lifter weight_kg=1360 lifter_kg=2000", 1, "blocked")
    assert "weight_kg" not in project.plan(rack).figures
    advance(project, rack, until="map-topology")
    step("map-topology", 2, "feeds=2")
    step("map-topology feeds=2 lines=1 length_m=5 new_length_m=same", 2, "supply or return")
    step("map-topology feeds=2 lines=2 length_m=5", 2, "new_length_m=")
    step("map-topology feeds=2 lines=2 length_m=5 new_length_m=same", 0, "no fibre trunk")
    run("rack add-cable A01 kind=fibre from_port=1 to_rack=S1")
    assert state(project, rack, "map-topology") == "stale"
    step("map-topology length_m=30 new_length_m=40", 0)
    assert [cable.new_length_m for cable in project.plan(rack).cables.values()] == [5, 5, 5, 5, 40]

    advance(project, rack, until="check-destination")
    step(f"check-destination {POWER}", 2, "Give new_cooling_kw= (cooling offered, kW)")
    step("check-destination headroom=1", 2, "takes no headroom=")
    step(f"check-destination {POWER} new_cooling_kw=143", 1, "must offer 144 kW")
    step("check-destination cords=8", 1, "Only a supervisor")
    step("check-destination new_cooling_kw=144", 0)
    advance(project, rack, until="cdu-off")
    step("cdu-off", 2, "stopped=cdu")
    step("cdu-off stopped=cdu", 0)
    advance(project, rack, until="check-lifter")
    with pytest.raises(Refused, match="a tick cannot pass it"):
        attempts.record(project, rack, "check-lifter", attempts.Submission())
    step("check-lifter weight_kg=1360", 2, "lifter_kg= (lifter rating, kg)")
    step("check-lifter weight_kg=1360 lifter_kg=1000", 1, "stronger lifter")
    step("check-lifter lifter_kg=2000", 0)
    assert not misjudged(project, rack)


def test_a_shared_cdu_keeps_running_until_its_last_rack_stops(run, project):
    first, second = add_rack(project, cdu="C1"), add_rack(project, "A02", cdu="c1")
    add_rack(project, "A03", cdu="C2")
    add_rack(project, "A04", cdu="C1", site="Hall 10")
    add_rack(project, "A05", type="hgx-air")
    for rack in (first, second):
        advance(project, rack, until="cdu-off")
    refused = run("step A01 cdu-off stopped=cdu --by Technician")
    assert (
        refused.status == 1
        and "C1 also cools A02, still live" in refused.err
        and "stopped=branch" in refused.err
    )
    assert run("step A01 cdu-off stopped=branch --by Technician").status == 0
    assert run("step A02 cdu-off stopped=cdu --by Technician").status == 0


def test_an_unnamed_cdu_is_not_stopped_beside_live_racks(run, project):
    add_rack(project, "A02", cdu="C2")
    advance(project, add_rack(project), until="cdu-off")
    assert "may be the one that cools A02" in run("step A01 cdu-off stopped=cdu --by Technician").err
    assert run("step A01 cdu-off stopped=cdu cdu=C2 --by Technician").status == 1
    assert run("step A01 cdu-off stopped=cdu cdu=C1 --by Technician").status == 0


def test_an_import_shows_the_encoding_and_takes_another(run, project, tmp_path):
    path = tmp_path / "racks.csv"
    path.write_bytes("rack,type,site\nA01,nvl72,Łódź\n".encode("cp1250"))
    assert 'racks.csv was read as cp1250: "Łódź"' in run("import", path).out
    assert project.plan(project.rack("A01")).text("site") == "Łódź"
    chosen = run("import --json --dry-run --encoding windows-1252", path).json
    assert chosen["encodings"] == [{"file": "racks.csv", "encoding": "cp1252", "sample": "£ódŸ"}]
    for wrong, cause in (("utf-8", "not in the encoding utf-8"), ("hex", "'hex' is not an encoding")):
        result = run("import --encoding", wrong, path)
        assert (result.status, cause in result.err) == (2, True)
