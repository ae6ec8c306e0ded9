"""`lspci -vv`. Only GPUs and fabric adapters are kept: a sound server has many downgraded bridges."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import first
from fieldkit.rules.steps.log.bus_errors import OFF_THE_BUS

_DEVICE = r"^((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]) ([A-Za-z0-9][^:\n]{2,60}): (.*)"
_DRIVERLESS = re.compile(
    r"System peripheral|Performance counters|Host bridge|PIC|Non-Essential|IOMMU|DMA controller"
    r"|Signal processing|Encryption|Unassigned class|Co-processor|Memory controller|RAM memory|ISA bridge"
)
# Sound devices show these: corrected errors (CESta, LaneErrStat), and requests that enumeration refused.
_HARMLESS = {"UnsupReq", "UnsuppReq", "CorrErr", "AuxPwr", "TransPend"}
_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6, "128": 7}


def read(section: Section) -> Iterator[Output]:
    runs: list[dict[str, tuple[re.Match[str], str]]] = []
    for heading, block in section.blocks(_DEVICE):
        if not runs or heading[1] in runs[-1]:
            runs.append({})
        runs[-1][heading[1]] = heading, block
    for run in runs:
        yield _listing(list(run.values()), closed=section.closed and run is runs[-1])


def _listing(devices: list[tuple[re.Match[str], str]], *, closed: bool) -> Output:
    errors: list[dict[str, Any]] = []
    gpus: dict[str, dict[str, Any]] = {}
    adapters: dict[str, dict[str, Any]] = {}
    for heading, block in devices:
        bus, sort, name = heading.groups()
        if re.match(r"3D controller|VGA", sort) and re.search(r"NVIDIA|10de", name):
            found = gpus
        elif re.match(r"Infiniband|Ethernet|Network", sort) and re.search(r"Mellanox|NVIDIA|15b3", name):
            found = adapters
        else:
            continue
        if "Virtual Function" not in name:
            found[bus] = {
                "bus": bus,
                "name": name[:80],
                **_link(block, "LnkCap", "max_"),
                **_link(block, "LnkSta", ""),
            }
            if flags := _error_flags(block):
                errors.append({"bus": bus, "gpu": found is gpus, "flags": flags})
    # lspci prints no closing line, but a device ends with its driver, unless it is of a kind that has none.
    heading, block = devices[-1]
    driverless = _DRIVERLESS.match(heading[2]) and ("LnkCap" in block) == ("LnkSta" in block)
    ended = closed or driverless or re.search(r"^Kernel (driver|modules)", block, re.MULTILINE)
    return {
        "format": "lspci",
        "complete": bool(ended)
        and not re.fullmatch(r"[0-9a-f:.]+( [^:]*:?)?", block.rpartition("\n")[2][:100]),
        "gpus": [{"index": index, **gpu} for index, gpu in enumerate(gpus.values())],
        "adapters": list(adapters.values()),
        **({"bus_errors": errors} if errors else {}),
    }


def _error_flags(block: str) -> list[str]:
    """The uncorrected errors that a device's status registers show."""

    def raised(register: str) -> set[str]:
        return set(re.findall(r"([<>]?\w{1,30})\+", first(rf"^{register}:(.{{0,600}})", block) or ""))

    device = raised("DevSta")
    if device & {"UnsupReq", "UnsuppReq"}:
        device -= {"NonFatalErr", "UncorrErr"}  # a refused request raises this too
    # Newer versions continue UESta on further lines.
    status, mask = (
        set(re.findall(r"(\w{1,30})\+", first(rf"^{name}:(.*(?:\n[^:\n]*[+-]$){{0,3}})", block) or ""))
        for name in ("UESta", "UEMsk")
    )
    flags = (device | (status - mask)) - _HARMLESS
    flags |= raised("Status") & {"ParErr", ">SERR", "<PERR"}
    flags |= set(re.findall(r"\b(TrErr|Train)\+", block))
    if re.search(r"^Region \d: Memory at <unassigned>", block.partition("Capabilities:")[0], re.MULTILINE):
        flags.add("unassigned memory")
    if "(rev ff)" in block or "!!! Unknown header type" in block:
        flags.add(OFF_THE_BUS)
    return sorted(flags)[:20]


def _link(block: str, line: str, prefix: str) -> dict[str, int]:
    found = re.search(
        rf"^{line}:.{{0,40}}?Speed ([\d.]+)GT/s[^,\n]{{0,20}}, Width x(\d{{1,2}})", block, re.MULTILINE
    )
    if not found or found[1] not in _GENERATIONS:
        return {}
    return {f"{prefix}gen": _GENERATIONS[found[1]], f"{prefix}width": int(found[2])}


READER = LogReader(read, [LogFormat("lspci", "lspci -vv", {"pcie-devices"})], ["lspci"])
