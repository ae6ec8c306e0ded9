"""A dump as evidence for `fabric` in a project."""

import shutil
from dataclasses import replace

import pytest

from fieldkit.actions.extras.cabling.every_rack import give_to_racks
from fieldkit.actions.extras.cabling.record import Evidence, examine
from fieldkit.actions.plans import edits, importing
from fieldkit.actions.scripted import record_step
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import NeedsSupervisor, Refused
from fieldkit.readers.dump_files import in_bytes
from fieldkit.rules.extras.cabling import in_brief
from fieldkit.rules.records.kinds import RecordKind
from tests.cabling.fabrics import LEAF, PLANNED, guid, ibnetdiscover, plan, swapped, without
from tests.cabling.racks import OTHER, WHOLE, cabled_project
from tests.support import add_rack, advance, carry, do, misjudged, second_laptop, state, supervisor

CROSSED = swapped(WHOLE, "A01-T07", "A01-T09")
UNNAMED = {"n1 mlx5_0": "MT4129 ConnectX7   Mellanox Technologies"}


class Site:
    def __init__(self, project, folder):
        self.project, self.folder, self.rack = project, folder, project.rack("A01")

    def give(self, *texts, rack=None):
        paths = [self.folder / f"dump{at}.txt" for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return record_step(self.project, rack or self.rack, "fabric", {}, files=paths)

    def cells(self, step, rack=None):
        progress = self.project.progress(rack or self.rack)
        return {progress.plan.item_name(item): cell.word for item, cell in progress[step].cells.items()}

    def require(self):
        edit = edits.Edit(self.rack, {"prove_cabling": "yes"})
        with pytest.raises(NeedsSupervisor):
            edits.edit(self.project, [edit])
        edits.edit(self.project, [edit], supervisor=supervisor(self.project))

    @property
    def line(self):
        return in_brief(self.project.progress(self.rack))


@pytest.fixture
def site(tmp_path):
    shutil.copytree(cabled_project().name, tmp_path / "data")
    with Workstation(tmp_path / "data") as project:
        yield Site(project, tmp_path)


def ibstat(host):
    blocks = (
        f"CA 'mlx5_{n}'\nNumber of ports: 1\nPort 1:\nState: Active\nPhysical state: LinkUp\nRate: 400\n"
        f"Port GUID: 0x{guid(f'{host} mlx5_{n}')}\nLink layer: InfiniBand\n"
        for n in (0, 1)
    )
    return f"root@{host}:~# ibstat\n{''.join(blocks)}"


def test_one_dump_proves_the_cabling_of_each_rack_in_it_and_no_nodes_ports(site):
    assert site.line == "Cabling not proved: no dump of the fabric was given."
    for rack in (site.rack, site.project.rack("A02"), site.rack):
        assert all(attempt.passed for attempt in site.give(ibnetdiscover(WHOLE), rack=rack).attempts)
    (proof,) = site.project.progress(site.rack)["fabric"].cells["cabling"].current
    assert any(why.startswith("This rack's plan does not list") for why in proof.reasons)
    # A port that has an address and is stuck in Init is listed just as an active one is.
    assert site.cells("fabric") == {"n1": "ready", "n2": "ready", "cabling": "passed"}
    site.give(ibstat("n1"), ibstat("n2").replace("State: Active", "State: Initializing"))
    assert site.cells("fabric") == {"n1": "passed", "n2": "failed", "cabling": "passed"}
    assert site.line == "Cabling proved by a dump of the fabric: 4 of 4 cables as planned."
    assert not misjudged(site.project, site.rack)


@pytest.mark.slow
def test_a_dump_beside_the_logs_fails_a_rack_whose_every_trunk_is_one_port_out(site, cli):
    shifted = {label: (a, (b[0], b[1] + 1)) for label, (a, b) in WHOLE.items()}
    (log := site.folder / "n1.log").write_text(
        f"{ibstat('n1')}root@n1:~# ibnetdiscover\n{ibnetdiscover(shifted)}", encoding="utf-8"
    )
    ran = cli("step", "A01", "fabric", f"file={log}", "--by", "Technician", "--data", site.project.folder)
    assert (ran.status, site.cells("fabric")["cabling"]) == (1, "failed")
    assert "Put those cables right" in ran.out and "Clean and reseat" not in ran.out
    assert "a new dump and new node logs" in ran.out


@pytest.mark.slow
def test_a_table_that_may_be_cut_off_reopens_no_trunk_on_any_laptop(site):
    table = (
        f"{LEAF}#show lldp neighbors\nPort   Neighbor Device ID   Neighbor Port ID   TTL\nEt7 n1 mlx5_0 120\n"
    )
    assert "may be cut off" in site.give(table).attempts[0].reasons[0]
    assert set(site.cells("connect-mpo").values()) == {"passed"}
    assert not misjudged(site.project, site.rack)


@pytest.mark.slow
def test_two_laptops_that_each_fail_one_trunk_at_its_own_end_can_both_go_on(site):
    project, near, far = site.project, site.rack, site.project.rack("A02")
    trunk = next(iter(project.plan(near).trunks.values()))
    edits.edit(project, [edits.Edit(far, cables={trunk.id: trunk})], supervisor=supervisor(project))
    advance(project, far, "fabric")
    with second_laptop(project, site.folder / "other") as other:
        attempts.fail(project, near, "connect-mpo", "Wrong port", item=trunk.id)
        attempts.fail(other, far, "connect-mpo", "Wrong port", item=trunk.id)
        carry(other, project)
    do(project, near, "connect-mpo", trunk.id)
    assert site.cells("connect-mpo")[trunk.name] == "stale"
    do(project, far, "connect-mpo", trunk.id)
    assert {state(project, rack, "connect-mpo") for rack in (near, far)} == {"passed"}


def test_a_swap_reopens_those_trunks_and_only_a_newer_dump_passes(site):
    done = site.give(ibnetdiscover(CROSSED, day=7))
    assert done.attempts[0].reasons[0].startswith("Swap A01-T07 and A01-T09 at leaf-04")
    reopened = {name for name, word in site.cells("connect-mpo").items() if word != "passed"}
    assert reopened == {"A01-T07", "A01-T09"}
    assert done.warnings[0].startswith("Reopened at connect-mpo: A01-T07, A01-T09.")
    with pytest.raises(Refused, match="waits for connect-mpo"):
        site.give(ibnetdiscover(WHOLE, day=8))
    do(site.project, site.rack, "connect-mpo")
    assert site.give(ibnetdiscover(CROSSED, day=7)).attempts == done.attempts
    site.give(ibstat("n1"), ibstat("n2"))
    assert state(site.project, site.rack, "fabric") == "failed"
    with pytest.raises(Refused, match="Dump it again"):
        site.give(ibnetdiscover(WHOLE, day=6))
    site.give(ibnetdiscover(WHOLE, day=8))
    assert state(site.project, site.rack, "fabric") == "passed"


def test_a_rack_type_can_require_it_and_a_supervisor_can_waive_it(site):
    site.give(ibstat("n1"), ibstat("n2"))
    assert state(site.project, site.rack, "fabric") == "passed"
    site.require()
    assert site.cells("fabric")["cabling"] == "ready"
    site.give(ibnetdiscover(WHOLE)[:-400])
    assert state(site.project, site.rack, "fabric") == "inconclusive"
    corrections.waive(site.project, site.rack, "fabric", "No tools", supervisor=supervisor(site.project))
    assert site.line == "Cabling not proved: a supervisor waived it."


def test_a_nodes_own_log_names_an_unnamed_adapter(site):
    dump = ibnetdiscover(WHOLE, names=UNNAMED)
    assert site.give(dump).attempts[0].verdict == "inconclusive"
    assert set(site.cells("connect-mpo").values()) == {"passed"}
    assert site.give(dump, ibstat("n1")).attempts[0].passed


def test_a_dump_beside_the_logs_holds_up_no_rack_whose_plan_has_other_names(site):
    names = {node: f"x{node}" for ends in WHOLE.values() for node, _ in ends}
    done = site.give(ibnetdiscover(WHOLE, names=names), ibstat("n1"), ibstat("n2"))
    assert "does not prove the cabling" in done.skipped[0]
    assert state(site.project, site.rack, "fabric") == "passed"


@pytest.mark.slow
def test_rework_or_a_new_plan_undoes_the_proof(site):
    site.require()
    site.give(ibnetdiscover(WHOLE))
    cable = next(iter(site.project.plan(site.rack).trunks.values()))
    do(site.project, site.rack, "connect-mpo", cable.id)
    assert site.cells("fabric")["cabling"] == "stale"
    with pytest.raises(Refused, match="before the latest rework"):
        site.give(ibnetdiscover(WHOLE))
    site.give(ibnetdiscover(WHOLE, day=7))
    dac = replace(
        cable,
        id="DAC",
        kind="copper",
        label="DAC",
        a=replace(cable.a, port="mlx5_2"),
        b=replace(cable.b, port="1"),
    )
    edits.edit(
        site.project, [edits.Edit(site.rack, cables={"DAC": dac})], supervisor=supervisor(site.project)
    )
    assert site.cells("fabric")["cabling"] == "stale"
    assert site.line == "Cabling not proved: something has changed since the last dump."


@pytest.mark.slow
def test_another_laptop_and_verify_judge_a_pass_again(site):
    project = site.project
    forged = examine(project.progress(site.rack), Evidence(in_bytes("d", ibnetdiscover(CROSSED).encode())))
    data = {"run": 1, "step": "fabric", "item": "cabling", "verdict": "pass", "source": "file", "rules": 2}
    with second_laptop(project, site.folder / "other") as other:
        project.append(
            site.rack, RecordKind.ATTEMPT, data | {"readings": forged.submission.readings}, judged=True
        )
        carry(project, other)
        assert state(other, site.rack, "fabric") == "failed"
        assert "Swap A01-T07" in verify_project(other).problems[0]


@pytest.mark.slow
def test_every_rack_in_the_dump_at_once(site, cli):
    evidence = Evidence(in_bytes("dump.txt", ibnetdiscover(without(WHOLE, *OTHER)).encode()))
    assert [(one.name, one.attempt.verdict) for one in give_to_racks(site.project, evidence)] == [
        ("A01", "pass")
    ]
    (path := site.folder / "dump.txt").write_text(ibnetdiscover(without(WHOLE, "A02-T1"), day=7))
    ran = cli("cabling", path, "--by", "Technician", "--data", site.project.folder, "--json")
    assert ran.status == 1
    assert [(one["rack"], one["verdict"], one["proved"]) for one in ran.json["racks"]] == [
        ("A01", None, True),
        ("A02", "fail", False),
    ]
    assert site.cells("connect-mpo", site.project.rack("A02"))["A02-T1"] == "failed"


@pytest.mark.slow
def test_a_dump_from_before_the_move_is_the_plan_and_proves_nothing_itself(project, tmp_path):
    rack = add_rack(project, trunks=0, nodes="2", ports="2")
    site = Site(project, tmp_path)
    names = {node: f"a01-{node}" for ends in PLANNED.values() for node, _ in ends if " " in node}
    (before := tmp_path / "before.txt").write_text(ibnetdiscover(PLANNED, names=names))
    importing.apply(project, importing.preview(project, project.folder, importing.Request((before,))))
    trunks = {cable.label: str(cable.a) for cable in project.plan(rack).trunks.values()}
    assert (len(trunks), trunks[f"{LEAF}:7"]) == (4, "A01 a01-n1 mlx5_0")
    assert not importing.preview(project, project.folder, importing.Request((before,))).effects
    with pytest.raises(Refused, match="blocked"):
        site.give(ibnetdiscover(without(PLANNED, "A01-T07"), day=7))
    advance(project, rack, "map-topology")
    record_step(project, rack, "map-topology", {"length_m": "30", "new_length_m": "30"})
    advance(project, rack, "fabric")
    with pytest.raises(Refused, match="proves nothing"):
        site.give(before.read_text().replace("\n", "\r\n"))
    # The hosts were installed afresh and have lost their names, but not their GUIDs.
    nameless = dict.fromkeys(names, UNNAMED["n1 mlx5_0"])
    assert site.give(ibnetdiscover(PLANNED, names=nameless, day=7)).attempts[0].passed
    crossed = site.give(ibnetdiscover(swapped(PLANNED, "A01-T07", "A01-T09"), names=nameless, day=8))
    assert crossed.attempts[0].reasons[0].startswith("Swap leaf-04:7 and leaf-04:9")


@pytest.mark.slow
def test_the_baseline_gives_guids_and_a_storage_ports_rate_and_its_dump_is_spent(project, tmp_path):
    rack = add_rack(project, trunks=0, nodes="1", ports="1")
    site, links = Site(project, tmp_path), without(PLANNED, "A01-T09", "A01-T10", "S01-U1")
    (rows := tmp_path / "plan.csv").write_text(plan(links), encoding="utf-8")
    importing.apply(project, importing.preview(project, project.folder, importing.Request((rows,))))
    dump = ibnetdiscover(links, {"A01-T08": "4xHDR"}, UNNAMED)
    before = "Rate: 200".join(ibstat("n1").rsplit("Rate: 400", 1))
    before += f"root@n1:~# nvidia-smi -L\nGPU 0: H100 (UUID: GPU-1)\nroot@n1:~# ibnetdiscover\n{dump}"
    (log := tmp_path / "before.log").write_text(before, encoding="utf-8")
    advance(project, rack, "map-topology")
    record_step(project, rack, "map-topology", {"length_m": "30", "new_length_m": "30"})
    record_step(project, rack, "baseline-inventory", {}, files=[log])
    advance(project, rack, "fabric")
    with pytest.raises(Refused, match="before the move"):
        site.give(before)
    assert site.give(dump).attempts[0].passed
