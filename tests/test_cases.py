"""Each input in `cases/` gives its right result, with no project and through a project's steps."""

import json
import shutil
from pathlib import Path

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps.log.practice import SyntheticNode
from tests.readers.node_logs.outputs import unmarked
from tests.support import SERIAL, add_rack, advance, supervisor

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
STATUSES = {
    "pass": {0},
    "fail": {1},
    "inconclusive": {3},
    "not pass": {1, 2, 3},
    "not a clean pass": {0, 1, 3},
    "not refused": {0, 1, 3},
    "refused": {2},
    "imports 2 cables": {0},
    "imports 3 cables": {0},
}
FIGURES = {
    "nvlink-unwired-links.txt": {"nvlink_gbs": "25"},
    "nccl-mpi-tag.log": {"nodes": "2", "gpus": "4"},
    "nccl-srun-label.out": {"nodes": "2", "gpus": "4"},
}
STEPS = {
    "smi": "gpus",
    "topo": "nvlink",
    "nvlink": "nvlink",
    "dmon": "stress",
    "dcgm": "stress",
    "gpu-burn": "stress",
    "burn": "stress",
    "mlxlink-recoveries": "link-errors",
    "mlxlink-errors": "link-errors",
    "mlxlink-loopback": "fabric",
    "mlxlink": "optics",
    "ethtool": "optics",
    "nccl": "nccl",
    "lspci": "pcie",
    "hold": "pressure-hold",
}


def cases(command):
    return pytest.mark.parametrize(
        "case", [case for case in CASES if case["args"][0] == command], ids=lambda case: case["file"]
    )


def arguments(case):
    return [argument.format(file=FOLDER / case["file"]) for argument in case["args"]]


def check(case, result):
    said = result.out + result.err
    assert "--help" not in said  # bad usage would count as "not pass"
    assert result.status in STATUSES[case["expect"]], said
    assert all(words in said for words in case.get("must_name", ())), said
    assert not any(words in said for words in case.get("must_not_say", ())), said
    if case["expect"] == "not a clean pass":
        assert result.status or "marginal" in said.lower(), said


@cases("check")
def test_check(case, cli):
    check(case, cli(*arguments(case)))


def the_rest(case, node, now):
    """What the step needs beside a healthy case, which has only one tool's output."""
    return {
        "topo-direct-mesh.txt": node.nvlink(),
        "dmon-time-only.txt": node.burn(600),
        "dcgm4-iterations-pass.json": node.telemetry(now, 600),
    }.get(case["file"])


@pytest.mark.slow
@cases("check")
def test_step(case, project, cli, tmp_path):
    step = next(step for start, step in STEPS.items() if case["file"].startswith(start))
    settings = dict(argument.split("=") for argument in case["args"][3:])
    seconds, medium = settings.pop("min_seconds", "60"), settings.pop("medium", "water")
    figures = {
        "nodes": "1",
        "stress_seconds": seconds,
        "soak_seconds": seconds,
        "pcie_gen": "5",
        "spine": "no",
    }
    rack = add_rack(project, trunks=1)
    figures |= settings | FIGURES.get(case["file"], {})
    edits.edit(project, [edits.Edit(rack, figures)], supervisor=supervisor(project))
    script = "--data", project.folder, "step", "A01"
    given = [f"file={FOLDER / case['file']}"]
    if rest := the_rest(case, SyntheticNode(project.plan(rack), 0), project.clock.now()):
        (tmp_path / "node-01.log").write_text(unmarked(rest))
        given = [
            f"file={tmp_path / 'node-01.log'}",
            f"file={shutil.copy(FOLDER / case['file'], tmp_path / 'node-01.txt')}",
        ]
    if medium == "nitrogen":
        advance(project, rack, "pressure-setup")
        setup = project.progress(rack)["pressure-setup"].step
        record_step(
            project, rack, setup.id, {field.name: "yes" for field in setup.fields} | {"medium": medium}
        )
    if step == "pressure-hold":
        given.append(f"serial={SERIAL}")
    advance(project, rack, step)
    check(case, cli(*script, step, *given, "--by", "Technician"))


@cases("import")
def test_import(case, project, cli):
    result = cli("--data", project.folder, *arguments(case))
    check(case, result)
    if case["expect"] != "refused":
        assert (
            f"Racks: {case.get('racks', 0)}. Devices: 0. Cables: {case['expect'].split()[1]}." in result.out
        )
