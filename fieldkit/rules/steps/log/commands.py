"""What to run for each commissioning step on this rack, and what its logs must show."""

import math
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from fieldkit.common.numbers import plain
from fieldkit.common.text import format_duration
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.steps.log.checks import CHECKS

COLLECTOR = "fieldkit-collect.sh"
_SPARE_SECONDS = 120  # for the load to start, and for the samples at each end
_ALL_REDUCE = "all_reduce_perf -b 8M -e 1G -f 2 -g 1 -w 10 -n 100"
_BY_HAND = {
    "gpus": "nvidia-smi -q -x",
    "nvlink": "nvidia-smi nvlink -s",
    "fabric": "ibstat",
    "firmware": "nvidia-smi -q -x; sudo dmidecode -t bios; sudo ipmitool mc info",
    "stress": "./gpu_burn -tc {seconds}",
    "pcie": "sudo lspci -vv",
}
_WHEN = {"pcie": ", under load", "stress": ", in gpu_burn's own folder"}


class Command(NamedTuple):
    """A command line to show, and where to run it."""

    where: str
    line: str


def commands(check: str, plan: RackPlan, hosts: Sequence[str]) -> list[Command]:
    """The commands that produce a step's logs, the usual one first. `hosts` has each node's name."""
    gpus = plan.count("gpus") or 1
    slots = shlex.quote(",".join(f"{host}:{gpus}" for host in hosts))
    unnamed = any(host in plan.nodes and not plan.nodes[host].host for host in hosts)
    all_reduce = Command(
        "On one node, with host names for node-01 and the rest" if unnamed else "On one node",
        f"mpirun -np {gpus * len(hosts)} -H {slots} {_ALL_REDUCE} 2>&1 | tee nccl.log",
    )
    limit = CHECKS[check].seconds
    seconds = (math.ceil(getattr(plan.limits, limit)) if limit else 0) + _SPARE_SECONDS
    collect = f"sudo sh {COLLECTOR}"
    if check == "nccl":
        return [all_reduce]
    if check == "catalogue":
        return [Command("The packing list, as CSV or Excel, with the columns", "host, serial, mac, guid")]
    if limit or check == "pcie":
        collect += f" watch {seconds} gpu_burn -tc {seconds}"
    found = [Command("The soak's own archives, from" if check == "link-errors" else "On each node", collect)]
    if check == "baseline-inventory":
        found.append(all_reduce)
    if check in _BY_HAND:
        tools = _BY_HAND[check].format(seconds=seconds)
        where = "Or without the collector" + _WHEN.get(check, "")
        found.append(Command(where, f'(date; {tools}) >"$(hostname -s)-{check}.log" 2>&1'))
    return found


def limit_text(check: str, plan: RackPlan) -> str:
    """A step's limits in words. Those that the plan does not set are left out."""

    def given(text: str, *names: str) -> str:
        return text.format(*map(plan.text, names)) if all(map(plan.text, names)) else ""

    limit = CHECKS[check].seconds
    time = format_duration(getattr(plan.limits, limit)) if limit else ""
    loss = f"at most {plain(100 * plan.limits.bandwidth_loss)}% below the baseline"
    ports = "port" if plan.text("ports") == "1" else "ports"
    parts = {
        "gpus": [
            given(
                "{} GPUs in " + ("{} node" if plan.text("nodes") == "1" else "each of {} nodes"),
                "gpus",
                "nodes",
            )
        ],
        "nvlink": [given("{} links on each GPU", "nvlinks"), given("at least {} GB/s each", "nvlink_gbs")],
        "fabric": [given(f"{{}} {ports} on each node", "ports"), given("at {} Gb/s", "port_gbps")],
        "stress": [f"{time} on every GPU", "no wrong result"],
        "firmware": [given(f"{name.upper()} {{}}", name) for name in ("bios", "bmc", "vbios")],
        "pcie": [given("Gen{} x{}", "pcie_gen", "pcie_width")],
        "nccl": [given("at least {} GB/s", "min_busbw"), loss],
        "soak": [f"{time} under load", "no gap", "no throttling"],
        "link-errors": [f"No new error in {time}"],
    }
    text = ", ".join(filter(None, parts.get(check, ())))
    return text[:1].upper() + text[1:]
