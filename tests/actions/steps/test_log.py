"""Commissioning steps in a project: whose logs they are, and what they are held against."""

import gzip
import io
import tarfile
import zipfile
from collections import Counter
from datetime import timedelta

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.steps.log import give_practice_logs, plant_dead_nvlink, step_commands
from fieldkit.actions.steps.log.load import read_members, read_paste, read_paths
from fieldkit.actions.steps.log.practice import SyntheticNode, all_reduce, synthetic_logs
from fieldkit.actions.steps.log.record import Unplaced, give
from fieldkit.actions.work import corrections
from fieldkit.common.errors import BadInput, Refused
from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.node_logs import SYNTHETIC_MARK
from fieldkit.rules.model.plan import Device
from tests.readers.node_logs.outputs import IBDIAGNET, STATS, WHEN, unmarked
from tests.support import add_rack, advance, do, misjudged, new_project, state, supervisor

SMALL = {"nodes": "3", "gpus": "2", "ports": "2"}


class Rack:
    """A rack of a real project, and logs as its nodes would write them."""

    def __init__(self, project, hosts=(), name="A01", **figures):
        self.project, self.days = project, 0
        self.id = add_rack(project, name, trunks=1, **SMALL | figures)
        edits.edit(project, [edits.Edit(self.id, devices={host: Device(host, "node") for host in hosts})])

    @property
    def nodes(self):
        plan = self.project.plan(self.id)
        return [SyntheticNode(plan, place) for place in range(len(plan.nodes))]

    def logs(self, step, **fault):
        self.days += 2
        members = synthetic_logs(self.project.plan(self.id), step, WHEN + timedelta(self.days), **fault)
        return {member.name: member.content.decode() for member in members}

    def give(self, step, files=None, item=None):
        files = self.logs(step) if files is None else files
        members = [ArchiveFile(name, unmarked(text).encode()) for name, text in files.items()]
        return give(self.project, self.id, step, read_members(members, "The folder"), item)

    def spoilt(self, step, old, new, node="a01-n02.log"):
        """The attempt of one node whose log has this change."""
        files = self.logs(step)
        assert old in files[node]
        files[node] = files[node].replace(old, new)
        attempts = self.give(step, files).attempts
        assert [attempt.passed for attempt in attempts[::2]] == [True, True]
        return attempts[1]

    def to(self, step):
        """With a baseline and every other step before it. A step that has passed is reached already."""
        tried = Counter()
        while (following := self.project.progress(self.id).next) and following.id != step:
            if step and self.state(step) == "passed":
                break
            tried[following.id] += 1
            assert tried[following.id] < 10, f"{following.id} stays {following.state}, short of {step}"
            if following.step.kind == "log":
                assert self.give(following.id).verdict == "pass"
            else:
                do(self.project, self.id, following.id)
        return self

    def state(self, step):
        return state(self.project, self.id, step)


def said(attempt):
    return f"{attempt.verdict}: {' '.join(attempt.reasons)}"


@pytest.mark.parametrize(
    "figures",
    [
        {},
        {
            "type": "hgx-liquid",
            "procedure": "install",
            "min_busbw": "300",
            "bios": "7",
            "bmc": "8",
            "vbios": "9",
        },
    ],
)
def test_a_practice_rack_reaches_both_signatures_on_synthetic_logs(tmp_path, figures):
    with new_project(tmp_path, practice=True) as project:
        rack = add_rack(project, trunks=1, **SMALL | figures)
        while following := project.progress(rack).next:
            if following.step.kind == "log":
                given = give_practice_logs(project, rack, following.id)
                assert all(attempt.passed and attempt.facts["synthetic"] for attempt in given.attempts)
                assert SYNTHETIC_MARK.encode() in project.store.attachments.read(
                    given.attempts[0].record.files[0]["sha256"]
                )
            else:
                do(project, rack, following.id)
        progress = project.progress(rack)
        assert progress.signature("moved") and progress.signature("accepted")
        assert not misjudged(project, rack)


def test_a_planted_dead_nvlink_stays_until_the_spine_is_inspected_again(tmp_path):
    with new_project(tmp_path, practice=True) as project:
        rack = add_rack(project, trunks=1)
        plant_dead_nvlink(project, rack)
        advance(project, rack, until="nvlink")
        for _ in range(2):
            (dead,) = [a for a in give_practice_logs(project, rack, "nvlink").attempts if not a.passed]
            assert (dead.item, dead.reasons[0][:41]) == (
                "node-07",
                "GPU 2 link 11 inactive: 17 of 18 NVLinks ",
            )
        do(project, rack, "inspect-nvlink")
        assert give_practice_logs(project, rack, "nvlink").verdict == "pass"
        assert state(project, rack, "nvlink") == "passed"


def test_a_real_project_takes_no_synthetic_log_even_with_its_mark_deleted(project):
    rack = Rack(project).to("baseline-inventory")
    with pytest.raises(Refused, match="Only a practice project"):
        give_practice_logs(project, rack.id, "baseline-inventory")
    text = rack.logs("baseline-inventory")["a01-n01.log"]
    for paste in (text, text.partition("\n")[2]):
        with pytest.raises(Refused, match="synthetic"):
            give(project, rack.id, "baseline-inventory", read_paste(paste))


def test_one_nodes_log_given_for_every_node_is_one_node(project):
    rack = Rack(project)
    advance(project, rack.id, until="gpus")
    log = rack.logs("gpus")["a01-n01.log"]
    renamed = {f"node-0{n}.log": log for n in (1, 2, 3)}
    edited = {f"{n}.log": log.replace("a01-n01", f"a01-n0{n}") for n in (1, 2, 3)}
    for files in (renamed, edited):
        given = rack.give("gpus", files)
        assert ([a.item for a in given.attempts], given.waiting) == (["node-01"], ["node-02", "node-03"])
        assert len(given.skipped) == 2
    for files in ({"x.log": log}, {"x.log": edited["2.log"]}, {"x.log": rack.nodes[0].xml()}):
        with pytest.raises(BadInput, match="node-01"):
            rack.give("gpus", files, item="node-02")
    assert rack.state("gpus") == "ready"


def test_a_log_that_names_no_node_is_placed_by_hand_and_only_once(project):
    rack = Rack(project).to("optics")
    text = "\n".join(f"$ mlxlink -d mlx5_{port} -m\n{rack.nodes[0].mlxlink(port)}" for port in (0, 1))
    with pytest.raises(Unplaced, match="does not say which node"):
        rack.give("optics", {"optics.txt": text})
    assert rack.give("optics", {"optics.txt": text}, item="node-02").verdict == "pass"
    with pytest.raises(BadInput, match="cannot be told from the log of node-02"):
        rack.give("optics", {"node-03.txt": text.replace("\n", "\r\n")})


def test_logs_follow_the_plans_host_names_and_a_stranger_is_left_out(project):
    rack = Rack(project, hosts=("gpu12.example.org", "gpu2", "gpu1")).to("baseline-inventory")
    files = rack.logs("baseline-inventory")
    files["gpu2.log"] = files["gpu2.log"].replace("host=gpu2 ", "host=b07-node02 ")
    files["b07-node02.log"] = files.pop("gpu2.log")
    given = rack.give("baseline-inventory", files)
    assert [(a.item, a.facts["host"]) for a in given.attempts] == [("node-01", "gpu12"), ("node-03", "gpu1")]
    assert (given.waiting, "not one of this rack's nodes" in given.skipped[0]) == (["gpu2"], True)
    (line,) = [command.line for command in step_commands(project.progress(rack.id), "nccl")]
    assert line.startswith(
        "mpirun -np 6 -H gpu12:2,gpu2:2,gpu1:2 all_reduce_perf -b 8M -e 1G -f 2 -g 1 -w 10 -n 100"
    )


def test_hosts_renamed_by_the_move_are_known_by_their_gpus(project):
    rack = Rack(project).to("gpus")
    files = {
        f"{at}.log": text.replace(f"a01-n0{at + 1}", f"new{9 - at}")
        for at, text in enumerate(rack.logs("gpus").values())
    }
    given = rack.give("gpus", files)
    assert [(a.item, a.facts["host"], a.passed) for a in given.attempts] == [
        ("node-01", "new9", True), ("node-02", "new8", True), ("node-03", "new7", True),
    ]  # fmt: skip


@pytest.mark.parametrize("layout", ["{host}/{tool}.txt", "{host}-{tool}.txt"])
def test_plain_outputs_are_gathered_by_their_folder_or_name(project, layout):
    rack = Rack(project).to("baseline-inventory")
    files = {
        layout.format(host=node.host, tool=tool): text
        for node in rack.nodes
        for tool, text in {
            "smi": node.xml(),
            "nvlink": node.nvlink(),
            "ibstat": node.ibstat(),
            "dmidecode": node.system(),
        }.items()
    }
    first = rack.give("baseline-inventory", files)
    assert {said(attempt) for attempt in first.attempts} == {
        "inconclusive: The baseline lacks the rack's all-reduce benchmark. "
        "Add that before the rack is powered down."
    }
    second = rack.give("baseline-inventory", {"all-reduce.txt": all_reduce(rack.nodes)})
    assert [(attempt.passed, len(attempt.record.files)) for attempt in second.attempts] == [(True, 5)] * 3
    assert second.attempts[2].facts["inventory"]["GPU 1 UUID"] == unmarked(rack.nodes[2].uuid(1))


def test_old_damage_is_recorded_at_the_baseline_and_does_not_block(project):
    rack = Rack(project).to("baseline-inventory")
    attempt = rack.give("baseline-inventory", rack.logs("baseline-inventory", dead_nvlink=True)).attempts[2]
    assert said(attempt).startswith("pass: Before the move: GPU 1 link 11 inactive") and attempt.marginal


def test_what_changed_across_the_move_is_shown_and_judged(project):
    rack = Rack(project).to("gpus")
    node, other = rack.nodes[1], "GPU-11111111-2222-3333-4444-555555555555"
    swapped = rack.spoilt("gpus", node.uuid(1), other)
    assert said(swapped).startswith("fail: GPU 1: not in this node before.")
    assert swapped.facts["changes"] == [{"what": "GPU 1", "before": unmarked(node.uuid(1)), "after": other}]
    assert "clique 2, and the rack's other trays" in said(rack.spoilt("gpus", "<cliqueId>1", "<cliqueId>2"))
    assert rack.state("gpus") == "failed"

    rack.to("fabric")
    guid = node.ibstat().split("GUID: ")[1][:18]
    moved = rack.spoilt("fabric", guid, "0x0000000000000abc")
    assert (moved.marginal, [change["what"] for change in moved.facts["changes"]]) == (
        True,
        ["mlx5_0/1 GUID"],
    )

    rack.to("firmware")
    updated = rack.spoilt("firmware", "bios_version:1.4.2", "bios_version:1.5.0")
    assert said(updated).startswith("fail: BIOS is 1.5.0, not the baseline's 1.4.2.")
    edits.edit(project, [edits.Edit(rack.id, {"vbios": "98"})], supervisor=supervisor(project))
    files = rack.logs("firmware")
    files["a01-n02.log"] = files["a01-n02.log"].replace(">98<", ">97<", 1)
    assert "VBIOS is 97 on GPU 0, not the cluster's 98" in said(rack.give("firmware", files).attempts[1])


def test_the_all_reduce_covers_the_rack_and_loses_at_most_five_percent(project):
    rack = Rack(project).to("nccl")

    def run(text):
        return said(rack.give("nccl", {"nccl.log": text}).attempts[0])

    full = all_reduce(rack.nodes)
    assert "804.85" in full
    assert run(full.replace("804.85", "764.60")).startswith(
        "fail: All-reduce fell from 804.85 to 764.60 GB/s (-5.0%)"
    )
    assert run(all_reduce(rack.nodes[:2])).startswith("inconclusive: The all-reduce does not list a01-n03.")
    short = "\n".join(line for line in full.split("\n") if not line.startswith("  1073741824"))
    assert run(short).startswith("inconclusive: The baseline was taken at 1 GiB.")
    assert run(full.replace("804.85", "764.61")).startswith("pass")


def test_logs_from_before_the_move_or_a_repair_do_not_serve_after_it(project):
    rack = Rack(project).to("baseline-inventory")
    before = rack.logs("baseline-inventory")
    rack.give("baseline-inventory", before)
    rack.to("gpus")
    with pytest.raises(Refused, match="before the move"):
        rack.give("gpus", {name: text.replace("\n", "\r\n") for name, text in before.items()})

    snapshot = rack.logs("baseline-inventory", dead_nvlink=True)
    folder = {f"old/{name}": text for name, text in before.items()} | {
        f"new/{n}": t for n, t in snapshot.items()
    }
    assert rack.give("gpus", folder).verdict == "pass"
    assert [attempt.passed for attempt in rack.give("nvlink", snapshot).attempts] == [True, True, False]
    records = project.version
    assert (len(rack.give("gpus", snapshot).attempts), project.version) == (3, records)

    given = rack.give("nvlink", snapshot | {"again.log": rack.logs("nvlink")["a01-n03.log"]})
    assert (given.verdict, rack.state("nvlink")) == ("pass", "passed")


def test_other_gpus_cannot_stand_in_for_a_nodes_own(project):
    rack = Rack(project).to("nvlink")
    with pytest.raises(BadInput, match="other GPUs than node-01 had"):
        rack.give("nvlink", {"node-01.txt": rack.nodes[0].nvlink().replace("5f17e71c", "12345678")})


def test_ibdiagnet_fails_the_rack_but_passes_it_only_when_no_link_can_hide(project):
    rack = Rack(project).to("fabric")
    assert "Add ibstat" in said(rack.give("fabric", {"a.log": IBDIAGNET}).attempts[0])
    assert rack.give("fabric", {"b.log": IBDIAGNET.replace(": 4", ": 6")}).verdict == "pass"
    broken = IBDIAGNET.replace("checks      0          0", "checks  0  2")
    assert rack.give("fabric", rack.logs("fabric") | {"c.log": broken}).verdict == "fail"


def test_counters_can_be_given_before_the_soak_ends_and_after(project):
    rack = Rack(project).to("link-errors")

    def capture(day, stats=STATS):
        runs = "".join(f"root@a01-n01:~# ethtool -S eth{port}\n{stats}" for port in (0, 1))
        return said(
            rack.give("link-errors", {"x.txt": f"$ date -Is\n2026-04-{day}+00:00\n{runs}"}).attempts[0]
        )

    assert capture("01T08:00:00").startswith("inconclusive: One capture of eth0, eth1")
    assert capture("01T20:00:00").startswith("inconclusive: The captures are 12 h apart, not 24 h")
    assert capture("02T08:00:00").startswith("pass: The node log is dated 2026-04-01, before the rack left")
    assert capture("02T09:00:00", STATS.replace(": 3", ": 4")).startswith(
        "fail: eth0: rx_crc_errors_phy grew by 1"
    )


@pytest.mark.parametrize("later", ["02T08", "01T20"])
def test_a_voided_capture_does_not_count_in_the_attempts_that_kept_it(project, later):
    rack = Rack(project).to("link-errors")

    def capture(time):
        runs = "".join(f"root@a01-n01:~# ethtool -S eth{port}\n{STATS}" for port in (0, 1))
        text = f"$ date -Is\n2026-04-{time}:00:00+00:00\n{runs}"
        return rack.give("link-errors", {"x.txt": text}).attempts[0]

    first = capture("01T08")
    capture(later)
    corrections.void(project, rack.id, first.id, "Its clock was wrong", supervisor=supervisor(project))
    assert not project.progress(rack.id)["link-errors"].cells[first.item].sound
    assert not capture("02T09").passed
    assert capture("03T09").passed


def test_a_stress_test_and_a_soak_must_last_their_time(project):
    rack = Rack(project).to("stress")
    assert "29 min 59 s of the 30 min" in said(rack.spoilt("stress", "for 1800", "for 1799"))
    rack.to("soak")
    files = rack.logs("soak")
    files["a01-n01.log"] = "\n".join(
        line for line in files["a01-n01.log"].split("\n") if " 20:05:" not in line
    )
    assert "The log has a gap of 10 min" in said(rack.give("soak", files).attempts[0])


def test_a_packing_list_is_the_catalogue_of_new_nodes(project):
    rack = Rack(project, procedure="install").to("catalogue")
    rows = [f"SN{n};AA-BB-CC-00-00-0{n};" + (f"0x{n:016x}" if n < 3 else "") for n in (1, 2, 3)]
    listing = "\n".join(["Delivery 7", "Serial Number;BMC MAC;Port GUID", *rows])
    given = rack.give("catalogue", {"list.csv": listing})
    assert [attempt.passed for attempt in given.attempts] == [True, True, False]
    assert given.attempts[1].facts["inventory"] == {
        "Serial": "SN2", "BMC MAC": "aa:bb:cc:00:00:02", "Port GUID": "0x0000000000000002",
    }  # fmt: skip
    with pytest.raises(BadInput, match=r"list\.csv, row 3: 'AA-BB' is not a whole BMC MAC"):
        rack.give("catalogue", {"list.csv": listing.replace("-CC-00-00-01", "")})
    corrections.waive(
        project, rack.id, "catalogue", "No GUID", item="node-03", supervisor=supervisor(project)
    )
    rack.to("gpus")
    files = rack.logs("gpus")
    serial = rack.nodes[0].system().split("serial:")[1].split()[0]
    given = rack.give("gpus", {"x.log": files["a01-n01.log"].replace(serial, "sn2")})
    assert [(attempt.item, attempt.passed) for attempt in given.attempts] == [("node-02", True)]


def tarred(name, text):
    content, packed = text.encode(), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def test_the_command_takes_a_zip_of_archives_and_names_what_it_left_out(project, cli, tmp_path):
    rack = Rack(project).to("gpus")
    packed = {f"{name[:-4]}.tar.gz": tarred(name, unmarked(text)) for name, text in rack.logs("gpus").items()}
    with zipfile.ZipFile(tmp_path / "rack.zip", "w") as archive:
        for name, content in packed.items():
            archive.writestr(name, content[:-200] if "n02" in name else content)
        archive.writestr("notes.txt", "Collected on Monday")
    step = ("--data", project.folder, "--json", "step", "A01", "gpus", "--by", "Technician")
    assert cli(*step).status == 1
    result = cli(*step, f"file={tmp_path / 'rack.zip'}")
    assert (result.status, result.json["left"]) == (3, ["node-02"])
    assert "Left out: Cannot read all of rack.zip/a01-n02.tar.gz" in result.err
    damaged, unknown = result.json["skipped"]
    assert "a01-n02.tar.gz" in damaged and unknown == "rack.zip/notes.txt is no log that is recognised."
    (tmp_path / "a01-n02.tar.gz").write_bytes(packed["a01-n02.tar.gz"])
    result = cli(*step, f"file={tmp_path / 'a01-n02.tar.gz'}")
    assert (result.status, result.json["state"]) == (0, "passed")
    (file,) = project.progress(rack.id)["gpus"].cells["node-02"].latest.record.files
    assert project.store.attachments.read(file["sha256"]) == packed["a01-n02.tar.gz"]


def test_logs_of_the_wrong_tool_or_for_a_blocked_step_record_nothing(project):
    rack = Rack(project).to("gpus")
    version = project.version
    with pytest.raises(BadInput, match="These logs are of gpu_burn, and gpus needs nvidia-smi"):
        rack.give("gpus", rack.logs("stress"))
    with pytest.raises(Refused, match="blocked"):
        rack.give("stress")
    assert project.version == version


def test_an_archive_that_inflates_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldkit.actions.steps.log.load.MAX_BYTES", 100_000)
    (tmp_path / "big.log.gz").write_bytes(gzip.compress(b"x" * 200_000))
    for path in (tmp_path, tmp_path / "big.log.gz"):
        with pytest.raises(BadInput, match=r"big\.log\.gz holds more than the limit"):
            read_paths([path])
