"""`dcgmi dmon` and `nvidia-smi dmon`: columns of telemetry, with a time only where one was asked for."""

import re
from collections.abc import Iterator

from fieldkit.common.dates import ISO_TIME, unix_time
from fieldkit.readers.node_logs.dcgm_exporter import reading, sample
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.rules.steps.log.telemetry import GpuSample, summarise

_STAMP = rf"(?:\[?({ISO_TIME}|\d{{10}}(?:\.\d{{1,9}})?)\]?[ \t]+)?"
_DCGMI_HEADER = re.compile(rf"^{_STAMP}# ?Entity[ \t]+(.*)", re.MULTILINE)
_DCGMI_ROW = re.compile(rf"^{_STAMP}GPU (\d{{1,3}})[ \t]+(.*)", re.MULTILINE)
_SMI_HEADER = re.compile(r"^# ?(?:(?:Date|Time) +){0,2}gpu +(pwr.*)", re.MULTILINE)
_SMI_ROW = re.compile(r"^(?:(\d{8} +\d\d:\d\d:\d\d) +)?(\d{1,3}) +(.*)", re.MULTILINE)
_FACTS = {
    "TMPTR": "temp",
    "POWER": "watts",
    "GPUTL": "load",
    "XIDER": "xid",
    "DVCCTR": "mask",
    "EDVTL": "ecc",
    "gtemp": "temp",
    "pwr": "watts",
    "sm": "load",
    "dbecc": "ecc",
}


def read(section: Section) -> Iterator[Output]:
    for name, header, rows in (
        ("dcgmi-dmon", _DCGMI_HEADER, _DCGMI_ROW),
        ("smi-dmon", _SMI_HEADER, _SMI_ROW),
    ):
        if not (found := header.search(section.text)):
            continue
        facts = [_FACTS.get(column) for column in found.groups()[-1].split()]
        gpus: dict[int, list[GpuSample]] = {}
        for row in rows.finditer(section.text):
            cells = row[3].split()
            if len(cells) == len(facts):
                values = {fact: reading(cell) for fact, cell in zip(facts, cells, strict=True) if fact}
                time = _time(row[1]) if row[1] else section.time_at(row.start()) if section.dates else None
                gpus.setdefault(int(row[2]), []).append(sample(time, values))
        series = [{"index": index, **summarise(samples)} for index, samples in gpus.items()]
        yield {"format": name, "complete": bool(series), "gpus": series}


def _time(text: str) -> int | None:
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return int(text[:10])
    return unix_time(re.sub(r"^(\d{4})(\d\d)(\d\d) +", r"\1-\2-\3 ", text))


READER = LogReader(
    read,
    [
        LogFormat("dcgmi-dmon", "dcgmi dmon", {"telemetry"}),
        LogFormat("smi-dmon", "nvidia-smi dmon", {"telemetry"}),
    ],
    ["dcgmi", "nvidia-smi"],
    prints_time=True,
)
