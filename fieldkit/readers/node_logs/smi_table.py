"""`nvidia-smi` with no arguments."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import gpu_facts
from fieldkit.readers.node_logs.shared.values import first, whole

# Process rows begin with a GPU's index too, so a GPU is known by its bus ID.
_BUS = re.compile(r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d")


def read(section: Section) -> Iterator[Output]:
    for heading, block in section.blocks(r"^\| ?NVIDIA-SMI (\S{1,20})"):
        table, _, processes = block.partition("| Processes:")
        rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.split("\n")]
        gpus = [
            _gpu(row, below)
            for row, below in zip(rows, [*rows[1:], []], strict=True)
            if len(row) > 2 and _BUS.match(row[1]) and whole(row[0]) is not None
        ]
        yield {
            "format": "smi-table",
            "complete": bool(re.search(r"^\+-{20,300}\+$", processes, re.MULTILINE)),
            "driver": first(r"Driver Version: (\S{1,20})", table) or heading[1],
            "gpus": gpus,
        }


def _gpu(top: list[str], below: list[str]) -> dict[str, Any]:
    words, state = top[0].split(), below[0] if below else ""
    values = {
        "index": top[0],
        "name": " ".join(words[1:-1]),
        "bus": top[1].split()[0],
        "temp": first(r"(\d{1,3})C\b", state) or "",
        "watts": first(r"(\d{1,5})W ?/", state) or "",
        "load": below[2] if len(below) > 2 else "",
        "its row": " ".join((*top, *below)),
    }
    return gpu_facts(values, ecc=whole(top[2]))


READER = LogReader(
    read,
    [LogFormat("smi-table", "nvidia-smi", {"gpus", "gpu-health", "driver-works"})],
    ["nvidia-smi"],
    prints_time=True,
)
