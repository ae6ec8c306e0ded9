"""`nvidia-smi --query-gpu=... --format=csv`: one row for each GPU, or many over time."""

import csv
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from fieldkit.common.dates import unix_time
from fieldkit.common.errors import BadInput
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.gpu_health import NO_READING, bears_on_health, health, merge
from fieldkit.readers.node_logs.shared.smi import gpu_facts, slowdowns
from fieldkit.readers.node_logs.shared.values import known, whole
from fieldkit.rules.steps.log.gpus import SOUND
from fieldkit.rules.steps.log.telemetry import GpuSample, summarise

_FACTS = {
    **{name: name for name in ("index", "uuid", "serial", "name", "timestamp", "hostname")},
    "driver_version": "driver",
    "count": "attached",
    "pci.bus_id": "bus",
    "vbios_version": "vbios",
    "gpu_recovery_action": "recovery",
    "temperature.gpu": "temp",
    "temperature.gpu.tlimit": "margin",
    "power.draw": "watts",
    "power.draw.average": "watts",
    "power.draw.instant": "watts",
    "utilization.gpu": "load",
    "pcie.link.gen.current": "gen",
    "pcie.link.gen.gpucurrent": "gen",
    "pcie.link.gen.max": "max_gen",
    "pcie.link.width.current": "width",
    "pcie.link.width.max": "max_width",
    "ecc.errors.uncorrected.volatile.total": "ecc",
    "ecc.errors.uncorrected.aggregate.total": "lifetime_ecc",
    "clocks_event_reasons.active": "mask",
    "clocks_throttle_reasons.active": "mask",
    "fabric.state": "fabric_state",
    "fabric.status": "fabric_status",
    "fabric.health.summary": "fabric_health",
    "fabric.health.bandwidth": "fabric_bandwidth",
    "fabric.cliqueid": "clique",
    "fabric.clusteruuid": "cluster",
    "platform.tray_index": "tray",
    "platform.slot_number": "slot",
}
_NAMED = set(_FACTS.values())
_ONLY_HERE = {name for name in _FACTS if not name.isalpha()} | {"uuid"}
_HEALTH_GROUPS = ("ecc.errors.", "remapped_rows.", "retired_pages.", "fabric.", "clocks_event_reasons")
_MAYBE_HEADER = re.compile(r'^"?[A-Za-z][\w.]{1,80}(?: \[[^]\n]{1,8}\])?"? *[,;\t|].*', re.MULTILINE)
# Facts that are judged over time as well, under the names that `health` knows.
_OVER_TIME = {
    "mask": "clocks_event_reasons.active",
    "width": "pcie.link.width",
    "max_width": "pcie.link.width.max",
    "lifetime_ecc": "ecc.errors.uncorrected.aggregate",
}
_REASON = re.compile(r"clocks_(event|throttle)_reasons\.\w+slowdown")
_MASK = re.compile(r"0x[0-9a-f]{16}", re.IGNORECASE)


def read(section: Section) -> Iterator[Output]:
    """Read each run. One header repeated over timed rows is one series."""
    headers: list[tuple[re.Match[str], list[str], str]] = []
    for line in _MAYBE_HEADER.finditer(section.text):
        if headers and line[0] == headers[-1][0][0] and "timestamp" in headers[-1][1]:
            continue
        separator = max(",;\t|", key=line[0].count)
        names = [re.sub(r"\[.*", "", name).strip(' "').lower() for name in line[0].split(separator, 1000)]
        ours = any(name in _ONLY_HERE or name.startswith(_HEALTH_GROUPS) for name in names)
        if ours and not {"mac", "guid"}.intersection(names):
            headers.append((line, names, separator))
    for at, (line, names, separator) in enumerate(headers, 1):
        end = headers[at][0].start() - 1 if at < len(headers) else None
        yield from _table(section, section.text[line.start() : end].split("\n"), names, separator)


def _table(section: Section, lines: list[str], names: list[str], separator: str) -> Iterator[Output]:
    columns: dict[str, int] = {}
    for at, name in enumerate(names):
        if name in _FACTS or bears_on_health(name):
            columns.setdefault(_FACTS.get(name, name), at)
    broken: list[str] = []
    hosts: dict[str, dict[str, list[dict[str, str]]]] = {}
    complete = True
    for line, following in pairwise([*lines[1:], lines[0]]):
        cells = _cells(line, separator)
        if line == lines[0] or not any(cells):
            continue
        row = {fact: cells[at].strip() for fact, at in columns.items()} if len(cells) == len(names) else None
        if row is None or not _uncut(row):
            complete = complete and unix_time(line) is not None
            # Only a run's last row can have been cut by stopping the tool.
            if following != lines[0] and len(cells) > len(names) // 2 and unix_time(line) is None:
                broken.append(f'the row "{line[:60]}"')
            continue
        gpu = next((row[fact] for fact in ("index", "uuid", "bus") if fact in row), "")
        hosts.setdefault(known(row.get("hostname")) or section.host, {}).setdefault(gpu, []).append(row)
    for host, gpus in (hosts or {section.host: {}}).items():
        rows = [row for rows in gpus.values() for row in rows]
        if "timestamp" in columns and "" in gpus and len({row["timestamp"][:19] for row in rows}) > 1:
            raise BadInput(
                f"{section.file} does not say which GPU each row is for. Add index to --query-gpu."
            )
        if any(len(rows) > 1 for gpu, rows in gpus.items() if gpu):
            series = [_series(section, at, rows) for at, rows in enumerate(gpus.values())]
            output = {"format": "smi-telemetry", "host": host, "complete": True, "gpus": series}
            yield output | {"unread": broken[:3]} if broken else output
        else:
            yield {
                "format": "smi-csv",
                "host": host,
                "complete": complete and bool(rows),
                "driver": known(rows[0].get("driver")) if rows else None,
                "attached": whole(rows[0].get("attached")) if rows else None,
                "gpus": [_gpu(at, row) for at, row in enumerate(rows)],
            }


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _uncut(row: dict[str, str]) -> bool:
    """Whether every value is whole. A row cut inside its last value still has every column."""
    return all(
        value
        and (fact != "mask" or _MASK.fullmatch(value) or known(value) is None or value.endswith("]"))
        and (not _REASON.fullmatch(fact) or value.lower() in ("active", "not active") or known(value) is None)
        and (fact != "index" or (value.isdecimal() and len(value) < 4))
        and (fact != "uuid" or len(value) >= 40 or value.endswith("]"))
        for fact, value in row.items()
    )


def _slowdowns(row: dict[str, str]) -> list[str]:
    mask = int(row["mask"], 16) if _MASK.fullmatch(row.get("mask", "")) else 0
    active = [fact for fact, value in row.items() if value.lower() == "active"]
    return slowdowns(active, mask) if active or mask & ~0x7 else []


def _gpu(index: int, row: dict[str, str]) -> dict[str, Any]:
    counts = {name: whole(row.get(name)) for name in ("ecc", "lifetime_ecc")}
    values = {"index": str(index)} | {fact: value for fact, value in row.items() if fact in _NAMED}
    others = [(fact, value) for fact, value in row.items() if fact not in _NAMED]
    others += [(_OVER_TIME["mask"], row["mask"])] if "mask" in row else []
    return gpu_facts(values, others, slowdowns=_slowdowns(row), **counts)


def _series(section: Section, index: int, rows: list[dict[str, str]]) -> dict[str, Any]:
    samples = []
    for row in rows:
        time = unix_time(row.get("timestamp", ""))
        if time is None and "timestamp" in row:
            raise BadInput(
                f"{section.file} has the time {row['timestamp'][:40]!r}, which is not as nvidia-smi writes "
                "it (2026/12/25 08:00:00). Give the file as it was before a spreadsheet saved it."
            )
        numbers = {name: whole(row.get(name)) for name in ("load", "temp", "margin", "watts", "ecc")}
        samples.append(GpuSample(time, **numbers, slowdowns=tuple(_slowdowns(row)), xid=None))
    who = {name: value for name, value in _gpu(index, rows[0]).items() if name in ("index", "uuid")}
    columns = {fact: [row[fact] for row in rows] for fact in rows[0]}
    fields = (
        (_OVER_TIME.get(fact, fact), cells)
        for fact, cells in columns.items()
        if fact in _OVER_TIME or fact not in _NAMED
    )
    facts = who | summarise(samples)
    for fact, cells in columns.items():
        for value in dict.fromkeys(cells) if fact in _NAMED else ():
            if NO_READING.search(value):
                merge(facts, {"errors": [fact]})
            elif fact in SOUND and known(value) not in (None, SOUND[fact]):
                facts[fact] = known(value)
    return merge(facts, health(fields))


READER = LogReader(
    read,
    [
        LogFormat("smi-csv", "nvidia-smi --query-gpu", {"gpus", "gpu-health", "gpu-details", "driver-works"}),
        LogFormat("smi-telemetry", "nvidia-smi --query-gpu", {"driver-works", "telemetry"}),
    ],
    ["nvidia-smi"],
    prints_time=True,
)
