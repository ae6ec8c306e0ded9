"""`dcgmi dmon` and `nvidia-smi dmon`: columns of telemetry, with a time only where one was asked for."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fieldkit.common.dates import ISO_TIME, unix_time
from fieldkit.readers.node_logs.dcgm_exporter import has_data, reading, sample
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.gpu_health import NO_READING, health, is_benign, merge, unread
from fieldkit.rules.steps.log.telemetry import GpuSample, summarise

_DAY = 86_400
_STAMP = rf"(?:\[?(?P<stamp>{ISO_TIME}|\d{{10}}(?:\.\d{{1,9}})?)\]?[ \t]+)?"
_DCGMI_HEADER = re.compile(rf"^{_STAMP}# ?Entity[ \t]+(?P<cells>.*)", re.MULTILINE)
_DCGMI_ROW = re.compile(rf"^{_STAMP}GPU (?P<gpu>\d{{1,3}})[ \t]+(?P<cells>.*)", re.MULTILINE)
# pmon's header is the same up to `pid`.
_SMI_HEADER = re.compile(
    rf"^{_STAMP}# ?(?:(?:Date|Time)[ \t,]+){{0,2}}gpu[ \t,]+(?!pid\b)(?P<cells>[a-z].*)", re.MULTILINE
)
_SMI_ROW = re.compile(
    rf"^{_STAMP}(?:(?P<date>\d{{8}})[ \t,]+)?(?:(?P<clock>\d\d:\d\d:\d\d)[ \t,]+)?"
    r"(?P<gpu>\d{1,3})[ \t,]+(?P<cells>.*)",
    re.MULTILINE,
)
_FACTS = {
    "TMPTR": "temp",
    "POWER": "watts",
    "POWINST": "watts",
    "GPUTL": "load",
    "XIDER": "xid",
    "DVCCTR": "mask",
    "EDVTL": "ecc",
    "gtemp": "temp",
    "temp": "temp",
    "pwr": "watts",
    "sm": "load",
    "dbecc": "ecc",
}
# The short names of columns that can show a fault, with the words that `gpu_health` knows them by.
_LONG_NAMES = {
    "tviol": "tviol",
    "pci|RPCTR": "PCIe replay counter",
    "mtemp|MMTMP": "memory temp",
    "TVIOL": "thermal violation",
    "DVCCTR": "clocks event reasons",
    "RRF": "row remap failure",
    "RRP": "row remap pending",
    "URMPS": "uncorrectable remapped rows",
    "RPDBE": "retired DBE",
    "RPPEN": "retired pending",
    "ICVLD": "infoROM config valid",
    "C2CST": "C2C link status",
    "PCILW": "PCIe link width",
    "PCIMW": "PCIe max link width",
    "EDV..|dbecc": "DBE volatile",
    "EDA..": "DBE aggregate",
    r"N(FE|DE|RE|RC)L(T|\d+)": "NVLink errors",
}
_HARMLESS = re.compile(
    r"mem|enc|dec|jpg|ofa|[mp]clk|pviol|fb|bar1|ccpm|sbecc|[rt]xpci"
    r"|(SM|MM|VI|SA|MA)CLK|(SM|MM|VI)MAX|S[DH]TMP|G[MG]MOT|TOTEC|PM(LMT|MIN|MAX|DEF|MOD)|EPLMT|PSTAT|FANSP"
    r"|[TR]XTPT|[MED]CUTL|PCI[LM]G|[PR]VIOL|(SB|BL|LU)VIO|TAP(CV|BC)|FB(TTL|FRE|USD|RSV|USP)|B1(TTL|USE|FRE)"
    r"|EC(CUR|PEN)|ES[VA]..|RPSBE|CRMPS|NBWL(T|\d+)|NVIDX|SRNUM|UUID#|MNNUM|PCBID|DRVER|VBVER|DVCNT"
    # Profiling metrics, which both tools have.
    r"|(?i:gract|sm(act|occ|util)|tenso|drama?|fp(16|32|64)a?|(pci|nvl)[tr]x|intutil|[dhi]?f?m?maact)"
)


@dataclass
class _Series:
    """One GPU's rows, from every run in the text."""

    samples: list[GpuSample] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    findings: dict[str, Any] = field(default_factory=dict)

    def add(self, time: int | None, cells: Mapping[str, str]) -> None:
        values = {_FACTS[name]: reading(cell) for name, cell in cells.items() if name in _FACTS}
        self.samples.append(sample(time, values))
        for name, cell in cells.items():
            # Only changes are kept, since a day's log has millions of cells.
            if not (column := self.columns.setdefault(name, [])) or column[-1] != cell:
                column.append(sys.intern(cell))

    def facts(self) -> dict[str, Any]:
        fields = []
        for name, cells in self.columns.items():
            shown = [cell for cell in dict.fromkeys(cells) if has_data(cell) and not is_benign(cell)]
            if any(map(NO_READING.search, shown)):
                merge(self.findings, {"errors": [name]})
            elif long := next((long for short, long in _LONG_NAMES.items() if re.fullmatch(short, name)), ""):
                fields.append((long, list(filter(has_data, cells))))
            elif shown and name not in _FACTS and not _HARMLESS.fullmatch(name):
                merge(self.findings, {"unread": [unread(name, shown[0])]})
        return merge(merge(summarise(self.samples), health(fields)), self.findings)


def read(section: Section) -> Iterator[Output]:
    for name, header, rows in (
        ("dcgmi-dmon", _DCGMI_HEADER, _DCGMI_ROW),
        ("smi-dmon", _SMI_HEADER, _SMI_ROW),
    ):
        if "#" in section.text and (headers := list(header.finditer(section.text))):
            gpus = _gpus(section, headers, rows)
            series = [{"index": index, **one.facts()} for index, one in gpus.items() if one.samples]
            yield {"format": name, "complete": bool(series), "gpus": series}


def _gpus(section: Section, headers: list[re.Match[str]], rows: re.Pattern[str]) -> dict[int, _Series]:
    """Read each row by the header above it, since appended runs may have other columns."""
    gpus: dict[int, _Series] = {}
    latest = 0
    ends = [header.start() - 1 for header in headers[1:]] + [len(section.text)]
    for header, end in zip(headers, ends, strict=True):
        names = _cells(header)
        for row in rows.finditer(section.text, header.end(), end):
            cells = _cells(row)
            if len(cells) == len(names):
                time = _time(section, row, latest)
                latest = time or latest
                gpus.setdefault(int(row["gpu"]), _Series()).add(time, dict(zip(names, cells, strict=True)))
            elif row.end() < end and (rows is _DCGMI_ROW or re.fullmatch(r"[\d\s,.-]+", row["cells"])):
                # Only a run's last row can have been cut by stopping the tool.
                series = gpus.setdefault(int(row["gpu"]), _Series())
                merge(series.findings, {"unread": [f'the row "{" ".join(row[0].split())[:60]}"']})
    return gpus


def _cells(line: re.Match[str]) -> list[str]:
    return line["cells"].replace(",", " ").split()


def _time(section: Section, row: re.Match[str], latest: int) -> int | None:
    stamp, date, clock = map(row.groupdict().get, ("stamp", "date", "clock"))
    if date and clock:
        return unix_time(f"{date[:4]}-{date[4:6]}-{date[6:]} {clock}")
    if stamp:
        return int(stamp[:10]) if stamp[:10].isdecimal() else unix_time(stamp)
    if clock:
        # With no date, a step back of more than half a day is midnight.
        hours, minutes, seconds = map(int, clock.split(":"))
        time = latest - latest % _DAY + hours * 3600 + minutes * 60 + seconds
        return time + _DAY if time < latest - _DAY // 2 else time
    return section.time_at(row.start()) if section.dates else None


READER = LogReader(
    read,
    [
        LogFormat("dcgmi-dmon", "dcgmi dmon", {"telemetry"}),
        LogFormat("smi-dmon", "nvidia-smi dmon", {"telemetry"}),
    ],
    ["dcgmi", "nvidia-smi"],
    prints_time=True,
)
