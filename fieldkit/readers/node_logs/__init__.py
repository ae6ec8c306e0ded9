"""Commissioning logs, recognised from their content. Each tool is one module with a `read(section)`."""

import hashlib
import re
from collections.abc import Iterator

from fieldkit.common.encoding import decode
from fieldkit.files import MB
from fieldkit.readers.node_logs import (
    dcgm_exporter,
    dcgmi_diag,
    dmon,
    ethtool,
    gpu_burn,
    ibdiagnet,
    ibstat,
    lspci,
    mlxlink,
    nccl,
    nvlink,
    packing_list,
    smi_csv,
    smi_error,
    smi_list,
    smi_query,
    smi_table,
    smi_xml,
    system,
    topo,
)
from fieldkit.readers.node_logs.sections import clean, sections, within_limit
from fieldkit.readers.node_logs.values import short_host
from fieldkit.readers.tables import is_workbook
from fieldkit.rules.steps.log.node_matching import NodeCapture
from fieldkit.rules.steps.log.requirements import DETAILED, TELEMETRY, Output

MAX_BYTES = 64 * MB
SYNTHETIC_MARK = "SYNTHETIC fieldkit practice log"
SYNTHETIC_UUID = "GPU-5f17e71c-"  # so that deleting the mark does not make a practice log real

_READERS = (
    *(smi_error, smi_table, smi_list, smi_query, smi_xml, smi_csv, topo, nvlink),
    *(ibstat, ibdiagnet, ethtool, mlxlink, lspci, system),
    *(nccl, dcgmi_diag, dmon, dcgm_exporter, gpu_burn),
)
_STAMPED = (*DETAILED, "smi-table", *TELEMETRY, "gpu-burn")  # these print the time themselves


def read_log(content: bytes, name: str) -> list[NodeCapture]:
    """One capture for each host in the file. Empty where no tool is recognised."""
    if is_workbook(name):
        text, outputs = "", []
    else:
        text = clean(decode(content, name).text)
        outputs = list(_outputs(text, name))
    by_host: dict[str, list[Output]] = {}
    for output in outputs or packing_list.read(content, name):
        within_limit(name, len(by_host))
        by_host.setdefault(short_host(output.pop("host")), []).append(output)
    digest = hashlib.sha256(re.sub(r"[ \t]+", " ", text).encode(errors="replace") or content).hexdigest()[:32]
    synthetic = SYNTHETIC_MARK in text or SYNTHETIC_UUID in text
    return [NodeCapture(name, digest, host, tuple(found), synthetic) for host, found in by_host.items()]


def _outputs(text: str, name: str) -> Iterator[Output]:
    count = 0
    for section in sections(text, name):
        for output in (output for reader in _READERS for output in reader.read(section)):
            count += 1
            entries = (len(value) for value in output.values() if isinstance(value, list | dict))
            within_limit(name, max(count, *entries, 0))
            complete = bool(output["complete"] and section.whole)
            dated = {"stamp": section.stamp} if output["format"] in _STAMPED and section.stamp else {}
            yield {"host": section.host, "time": section.time, **dated, **output, "complete": complete}
