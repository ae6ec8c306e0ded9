"""`nvidia-smi -q -x`. It is scanned for tags, since an XML parser gives nothing for a cut-off file."""

import html
import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import gpu_facts, slowdowns, total
from fieldkit.readers.node_logs.shared.values import first, known, whole

_TAG = re.compile(r"<(\w{1,80})>([^<]{0,200})</\1>|<(/?)(\w{1,80})>")
_FACTS = {
    "product_name": "name",
    "serial": "serial",
    "uuid": "uuid",
    "vbios_version": "vbios",
    "gpu_recovery_action": "recovery",
    "platformInfo/tray_index": "tray",
    "platformInfo/slot_number": "slot",
    "pcie_gen/max_link_gen": "max_gen",
    "pcie_gen/current_link_gen": "gen",
    "link_widths/max_link_width": "max_width",
    "link_widths/current_link_width": "width",
    "utilization/gpu_util": "load",
    "temperature/gpu_temp": "temp",
    "temperature/gpu_temp_tlimit": "margin",
    "power_readings/power_draw": "watts",
    "gpu_power_readings/power_draw": "watts",
    "gpu_power_readings/average_power_draw": "watts",
    "fabric/state": "fabric_state",
    "fabric/status": "fabric_status",
    "fabric/cliqueId": "clique",
    "fabric/clusterUuid": "cluster",
    "health/summary": "fabric_health",
    "health/bandwidth": "fabric_bandwidth",
}


def read(section: Section) -> Iterator[Output]:
    if "nvidia_smi_log" not in section.text:
        return
    for start, block in section.blocks(
        r"(?:<!DOCTYPE nvidia_smi_log[^<]{0,100})?<nvidia_smi_log>|<!DOCTYPE nvidia_smi_log|\A"
    ):
        top, *bodies = block.split('<gpu id="')
        if not (start[0] or bodies):
            continue
        attached = whole(first(r"<attached_gpus>(\d+)<", top))
        closed = "</nvidia_smi_log>" in block and all("</gpu>" in body for body in bodies)
        yield {
            "format": "smi-xml",
            "complete": closed and attached == len(bodies),
            "driver": known(first(r"<driver_version>([^<]{1,40})<", top)),
            "attached": attached,
            "gpus": [_gpu(index, body.partition("</gpu>")[0]) for index, body in enumerate(bodies)],
        }


def _gpu(index: int, body: str) -> dict[str, Any]:
    values = {"bus": body[:20].partition('"')[0]}
    active: list[str] = []
    uncorrected: dict[str, list[str]] = {"volatile": [], "aggregate": []}
    path: list[str] = []
    others: list[tuple[str, str]] = []
    for leaf, text, closing, branch in _TAG.findall(body):
        if branch:
            path = path[:-1] if closing else [*path[-8:], branch]
            continue
        place, value = "/".join([*path[-1:], leaf]), html.unescape(text).strip()
        if place in _FACTS:
            values.setdefault(_FACTS[place], value)
            continue
        others.append(("/".join([*path, leaf]), value))
        if value == "Active":
            active.append(leaf)
        elif "ERR!" in value:
            values[leaf] = value
        elif "ram_uncorrectable" in leaf or place == "double_bit/total":
            for period in uncorrected.keys() & path:
                uncorrected[period].append(value)
    ecc, lifetime = map(total, uncorrected.values())
    return gpu_facts(values, others, index=index, slowdowns=slowdowns(active), ecc=ecc, lifetime_ecc=lifetime)


READER = LogReader(
    read,
    [
        LogFormat(
            "smi-xml",
            "nvidia-smi -q -x",
            {"gpus", "gpu-health", "gpu-details", "gpu-fabric-state", "driver-works"},
        )
    ],
    ["nvidia-smi"],
    prints_time=True,
)
