"""The collector, run by sh against made-up tools, and its archive given back as it is."""

import shutil
import subprocess
import sys
import tarfile

import pytest

from fieldkit.actions.plans import edits
from tests.cabling import fabrics
from tests.needs import needs_shell
from tests.readers.node_logs import burning
from tests.readers.node_logs.outputs import MODULE, NODE, STATS, unmarked
from tests.support import add_rack, advance, supervisor

pytestmark = needs_shell

_UTILITIES = (
    "sh",
    "cat",
    "cut",
    "tr",
    "grep",
    "mkdir",
    "rm",
    "mv",
    "tar",
    "gzip",
    "awk",
    "readlink",
    "stdbuf",
)
# `sleep` moves a clock in a file, which `date` reads, so a watch takes no time.
_CLOCK = (
    'read now <"$NODE/clock"; at=$(printf "%02d:%02d:%02d" $((now / 3600)) $((now / 60 % 60)) $((now % 60)))'
)
TOOLS = {
    "uname": "echo a01-n01.example.org",
    "id": "echo 0",
    "sleep": f'{_CLOCK}; echo $((now + $1)) >"$NODE/next"; mv "$NODE/next" "$NODE/clock"',
    "date": f"{_CLOCK}; case $1 in +%s) echo $now;; +%Y-*) echo 2026-03-02T${{at}}Z;; *) echo T$now;; esac",
    "nvidia-smi": f"""{_CLOCK}; case $* in
        "-q -x") cat "$NODE/xml";;
        "nvlink -s") cat "$NODE/nvlink";;
        "nvlink -e") ;;
        *tlimit* | *event_reasons*) echo "Field is not a valid field to query."; exit 2;;
        --query-gpu=timestamp*)
            case $2 in *noheader) ;; *) echo "${{1#*=}}";; esac
            printf "2026/03/02 $at.000, %s, [N/A], 100, 60, 650.1, 0, 0x0000000000000004\\n" 0 1;;
        esac""",
    "ibstat": 'cat "$NODE/ibstat"',
    "lspci": '[ "$3" = 15b3: ] || cat "$NODE/lspci"',
    "ethtool": 'cat "$NODE/ethtool$1"',
    "ipmitool": 'echo "Firmware Revision         : 2.17"',
    "gpu_burn": 'cat "$NODE/burn"',
}
FILES = {
    "clock": "0",
    "xml": NODE.xml(),
    "nvlink": NODE.nvlink(),
    "ibstat": NODE.ibstat(),
    "lspci": NODE.lspci(),
    "burn": NODE.burn(120),
    "ethtool-S": STATS,
    "ethtool-m": MODULE,
    "sys/class/dmi/id/bios_version": "1.4.2",
    "sys/class/dmi/id/product_serial": "SN1",
    "sys/class/net/eth0/address": "02:00:00:00:00:01",
    "sys/class/net/eth0/device": "",
    **{
        f"sys/class/infiniband/mlx5_{port}/{name}": content
        for port in (0, 1)
        for name, content in {
            f"device/net/ib{port}": "",
            "ports/1/state": "4: ACTIVE",
            "ports/1/link_layer": "InfiniBand",
            "ports/1/counters/symbol_error": "3",
            "ports/1/counters/link_downed": "1",
        }.items()
    },
}
EXPECTED = ("gpus=2", "nvlinks=18", "ports=2")


class Machine:
    def __init__(self, root):
        self.root, self.home = root, root / "home dir"
        for name, content in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(unmarked(content) + "\n", encoding="utf-8")
        (root / "bin").mkdir()
        self.home.mkdir()
        for name in filter(shutil.which, _UTILITIES):
            (root / "bin" / name).symlink_to(shutil.which(name))
        for name, body in TOOLS.items():
            self.install(name, body)

    def install(self, name, body):
        tool = self.root / "bin" / name
        tool.write_text(f'#!/bin/sh\necho "{name} $*" >>"$NODE/ran"\n{body}\n', encoding="utf-8")
        tool.chmod(0o755)

    def run(self, *arguments):
        environment = {
            "PATH": str(self.root / "bin"),
            "NODE": str(self.root),
            "FIELDKIT_SYS": str(self.root / "sys"),
        }
        command = ["sh", "fieldkit-collect.sh", *arguments]
        return subprocess.run(
            command, cwd=self.home, env=environment, capture_output=True, text=True, timeout=120
        )

    def collect(self, *arguments):
        result = self.run(*arguments)
        assert (result.returncode, result.stderr) == (0, "")
        return self.home / result.stdout.strip()


@pytest.fixture
def machine(tmp_path, cli):
    machine = Machine(tmp_path / "node")
    assert cli("collect", "--out", machine.home).status == 0
    return machine


def test_it_dumps_each_fabric_once_and_leaves_out_a_tool_that_fails(machine, cli):
    (machine.root / "dump").write_text(fabrics.ibnetdiscover(fabrics.PLANNED))
    (plan := machine.root / "plan.csv").write_text(fabrics.plan(fabrics.PLANNED))
    for adapter in ("mlx5_0", "mlx5_1"):
        folder = machine.root / "sys/class/infiniband" / adapter
        (folder / "node_guid").write_text(fabrics.guid(f"n1 {adapter}"))
        (folder / "ports/1/phys_state").write_text("5: LinkUp")
    machine.install("ibnetdiscover", 'cat "$NODE/dump"')
    machine.install("lldpcli", "echo unable to connect to socket; exit 1")
    archive = machine.collect()
    assert (machine.root / "ran").read_text().count("ibnetdiscover") == 1
    assert cli("check", "cabling", archive, f"plan={plan}").status == 0
    assert cli("check", "log", archive, *EXPECTED).status == 0
    (machine.root / "bin/nvidia-smi").unlink()
    assert cli("check", "cabling", machine.collect("cabling"), f"plan={plan}").status == 0


def test_a_snapshot_only_reads_and_serves_each_step_as_it_is(machine, cli, project):
    archive = machine.collect()
    assert sorted(path.name for path in machine.home.iterdir()) == [
        "a01-n01-T0.tar.gz",
        "fieldkit-collect.sh",
    ]
    ran = {
        line for line in (machine.root / "ran").read_text(encoding="utf-8").splitlines() if line[:4] != "date"
    }
    assert ran == {
        "uname -n", "id -u", "nvidia-smi -q -x", "nvidia-smi nvlink -s", "nvidia-smi nvlink -e", "ibstat ",
        "lspci -vv -d 10de:", "lspci -vv -d 15b3:", "ipmitool mc info",
        "ethtool -S ib0", "ethtool -S ib1", "ethtool -m ib0", "ethtool -m ib1",
    }  # fmt: skip
    checked = cli("--json", "check", "log", archive, *EXPECTED)
    assert (checked.status, checked.json["facts"]["host"], checked.json["facts"]["gpus"]) == (0, "a01-n01", 2)

    versions = {"bios": "1.4.2", "bmc": "2.17", "vbios": "97.00.B9.00.69"}
    rack = add_rack(project, type="hgx-liquid", nodes="1", gpus="2", ports="2", **versions)
    for step in ("gpus", "nvlink", "fabric", "firmware", "optics", "pcie"):
        advance(project, rack, until=step)
        result = cli("--data", project.folder, "step", "A01", step, "--by", "Technician", f"file={archive}")
        assert result.status == 0, result.out + result.err


def test_a_watch_shows_the_time_under_load_and_the_growth_of_errors(machine, cli):
    archive = machine.collect("watch", "120", "gpu_burn", "-tc", "120")
    checked = cli("--json", "check", "log", archive, "gpus=2", "ports=2", "min_seconds=120")
    assert checked.status == 0, checked.json["reasons"]
    assert {"gpu_burn", "nvidia-smi --query-gpu", "lspci -vv"} < set(checked.json["facts"]["tools"])
    assert cli("check", "log", archive, "gpus=2", "min_seconds=121").status == 3

    counter = "$NODE/sys/class/infiniband/mlx5_1/ports/1/counters/symbol_error"
    machine.install("gpu_burn", f'echo 8 >"{counter}"; cat "$NODE/burn"')
    checked = cli("check", "log", machine.collect("watch", "30", "gpu_burn"), "gpus=2")
    assert (checked.status, "mlx5_1/1: symbol_error grew by 5" in checked.out) == (1, True)


def real_burn(machine, fault="", kernel=True):
    """Put the forking stand-in in a folder of its own, with a link to it under its packaged name."""
    program = machine.root / "gpu burn" / "gpu_burn"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -IS "{burning.__file__}" "$@"\n', encoding="utf-8"
    )
    program.chmod(0o755)
    (machine.root / "bin" / "gpu_burn").unlink()
    (machine.root / "bin" / "gpu-burn").symlink_to(program)
    (machine.root / "fault").write_text(fault, encoding="utf-8")
    if kernel:
        program.with_name("compare.fatbin").touch()


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("", 0, "gpu_burn for 4 min"),
        ("no stdbuf", 0, "gpu_burn for 4 min"),
        ("wrong", 1, "GPU 1 gave wrong results"),
        ("hot", 1, "GPU 1 reached 9"),
        ("dies", 1, "GPU 1: its gpu_burn worker died"),
        ("no kernel", 3, "compare kernel"),
    ],
)
def test_the_prescribed_burn_is_thinned_and_loses_no_fault(machine, cli, project, fault, status, words):
    real_burn(machine, fault, kernel=fault != "no kernel")
    if fault == "no stdbuf":
        (machine.root / "bin" / "stdbuf").unlink(missing_ok=True)
    limits = {"stress_seconds": "120", "soak_seconds": "120"}
    rack = add_rack(project, type="hgx-liquid", nodes="1", gpus="2", ports="2")
    edits.edit(project, [edits.Edit(rack, limits)], supervisor=supervisor(project))
    command = cli("--data", project.folder, "--json", "collect", "A01", "stress").json["commands"][0]
    archive = machine.collect(*command["command"].split()[3:])
    with tarfile.open(archive) as tar:
        text = tar.extractfile(tar.getmembers()[0]).read().decode()
    assert text.count("proc'd") < 400  # of 6,000
    assert text.count("Burning for") == (1 if (machine.root / "bin" / "stdbuf").exists() else 3)
    for step in ("stress", "soak")[: 1 if status else 2]:
        advance(project, rack, until=step)
        result = cli("--data", project.folder, "step", "A01", step, "--by", "Technician", f"file={archive}")
        assert (result.status, words in result.out) == (status, True), result.out + result.err


@pytest.mark.parametrize("name", ["mlxlink", "mstlink"])
def test_mlxlink_is_used_where_it_is_installed(machine, cli, name):
    (machine.root / "mlxlink").write_text(NODE.mlxlink(0), encoding="utf-8")
    machine.install(name, 'cat "$NODE/mlxlink"')
    checked = cli("--json", "check", "log", machine.collect(), *EXPECTED)
    assert (checked.status, "2 modules" in checked.json["facts"]["summary"]) == (0, True)


def test_a_tool_that_fails_or_a_log_cut_between_tools_is_no_pass(machine, cli, tmp_path):
    with tarfile.open(machine.collect()) as archive:
        text = archive.extractfile(archive.getmembers()[0]).read()
    (tmp_path / "cut.log").write_bytes(text[: text.rindex(b"#### fieldkit host")])
    assert cli("check", "log", tmp_path / "cut.log", *EXPECTED).status == 3
    machine.install("ibstat", 'cat "$NODE/ibstat"; exit 1')
    assert "ibstat is cut off, or the tool failed" in cli("check", "log", machine.collect(), *EXPECTED).out


@pytest.mark.parametrize("arguments", [["watch"], ["watch", "1h"], ["reset"], ["watch", "9", "missing-load"]])
def test_wrong_arguments_run_nothing(machine, arguments):
    result = machine.run(*arguments)
    assert (result.returncode, bool(result.stderr), len(list(machine.home.iterdir()))) == (2, True, 1)


def test_each_step_has_its_command_for_the_rack(project, cli):
    add_rack(project, nodes="2")
    commands = cli("--data", project.folder, "--json", "collect", "A01").json["commands"]
    first = {command["step"]: command["command"] for command in reversed(commands)}
    assert first["soak"] == "sudo sh fieldkit-collect.sh watch 86520 gpu_burn -tc 86520"
    assert first["nccl"].startswith("mpirun -np 8 -H node-01:4,node-02:4 all_reduce_perf")
    assert "pcie" not in first
    assert cli("--data", project.folder, "collect", "A01", "level").status == 2


@pytest.mark.parametrize(("setting", "cause"), [("gpus=many", "not a number"), ("gpu=8", "takes no gpu=")])
def test_a_wrong_setting_is_named(cli, tmp_path, setting, cause):
    (tmp_path / "log").write_text(NODE.xml(), encoding="utf-8")
    result = cli("check", "log", tmp_path / "log", setting)
    assert (result.status, cause in result.err) == (2, True)
