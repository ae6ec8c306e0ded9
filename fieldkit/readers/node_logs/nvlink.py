"""`nvidia-smi nvlink -s` and `-e`."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.gpu_health import is_benign, merge, unread
from fieldkit.readers.node_logs.shared.smi import GPU_LINE
from fieldkit.readers.node_logs.shared.values import NUMBER

_RATE = re.compile(rf"^Link (\d{{1,3}}): +(?:({NUMBER}) ?GB/s|<?(?i:inactive)>?)$", re.MULTILINE)
_COUNT = re.compile(r"^Link (\d{1,3}): +([^:\n]{1,60}): +(\d{1,20})$", re.MULTILINE)
# Blackwell lists traffic and corrected errors among these, and those grow on a good link.
_ERRORS = {
    *("replay errors", "recovery errors", "crc errors", "malformed packet errors", "buffer overrun errors"),
    *("rx errors", "rx remote errors", "rx general errors", "local link integrity errors"),
    *("tx discards", "link recovery successful events"),
    *("link recovery failed events", "total link recovery events", "effective errors", "symbol errors"),
}
_HARMLESS = re.compile(r"[tr]x (packets|bytes)|fec errors|raw |plr |.*\bber\b", re.IGNORECASE)
_FIELD = re.compile(r"^Link (\d{1,3}): +([^:\n]{1,60}): +(.{1,60})$", re.MULTILINE)
_OTHER_OPTION = re.compile(r"^Link \d{1,3}(?:, |: (?:Data|Raw) [TR]x)", re.MULTILINE)  # -c and -gt
# Every link of these GPUs is wired, so an inactive one is never by design.
_FULLY_WIRED = re.compile(r"\b(?:[AV]100-SXM|H100 80GB HBM3|H200(?! NVL)|G?B[123]00\b)")
_Block = tuple[dict[str, Any], str]


def read(section: Section) -> Iterator[Output]:
    if "(UUID: GPU-" not in section.text:
        return
    for place, blocks in _captures(section):
        text = "\n".join(body for _, body in blocks)
        if _COUNT.search(text):
            yield _errors(blocks) | {"time": section.time_at(place)}
        elif _OTHER_OPTION.search(text) and not _RATE.search(text):
            continue
        elif re.search(r"^Link \d|all links are inactive", text, re.MULTILINE | re.IGNORECASE):
            last = text.rpartition("\n")[2]
            cut = bool(re.match(r"(L|Li|Lin|G|GP)$|Link|GPU", last)) and not _RATE.fullmatch(last)
            gpus = [_status(*block) for block in blocks]
            unwired = {"unwired": True} if _may_be_unwired(gpus) else {}
            yield {"format": "nvlink-status", "complete": not cut, "gpus": gpus, **unwired}


def _may_be_unwired(gpus: list[dict[str, Any]]) -> bool:
    """Whether every GPU has as many inactive links, and is of a kind that may be built so."""
    counts = {len(gpu["down"]) for gpu in gpus}
    return len(counts) == 1 and counts != {0} and not any(_FULLY_WIRED.search(gpu["name"]) for gpu in gpus)


def _captures(section: Section) -> list[tuple[int, list[_Block]]]:
    """Split the text into runs of the tool. A run begins where the GPU numbers start again."""
    captures: list[tuple[int, list[_Block]]] = []
    latest = None
    for line, body in section.blocks(f"^{GPU_LINE.pattern}$"):
        if latest is None or int(line[1]) <= latest:
            captures.append((line.start(), []))
        latest = int(line[1])
        captures[-1][1].append(({"index": latest, "name": line[2], "uuid": line[3]}, body))
    return captures


def _status(gpu: dict[str, Any], body: str) -> dict[str, Any]:
    links = _RATE.findall(body)
    down = sorted({int(link) for link, rate in links if not rate})
    rates: dict[str, list[int]] = {}
    for link, rate in {int(link): rate for link, rate in links if int(link) not in down}.items():
        rates.setdefault(str(Decimal(rate)), []).append(link)
    return gpu | {"up": rates, "down": down, "all_down": "all links are inactive" in body.lower()}


def _errors(blocks: list[_Block]) -> Output:
    counters: dict[str, dict[str, int]] = {}
    gpus = []
    unbroken = True
    for gpu, body in blocks:
        found = [(int(link), name, int(count)) for link, name, count in _COUNT.findall(body)]
        links = sorted({link for link, _, _ in found})
        unbroken = unbroken and bool(links) and "..." not in body
        strange = [
            unread(f"link {link} {name}", value)
            for link, name, value in _FIELD.findall(body)
            if not (
                is_benign(value) or _HARMLESS.match(name) or (name.lower() in _ERRORS and value.isdecimal())
            )
        ]
        gpus.append(merge(gpu | {"links": len(links)}, {"unread": strange} if strange else {}))
        for link, name, count in found:
            if name.lower() in _ERRORS:
                counters.setdefault(f"GPU {gpu['index']} link {link}", {})[name] = count
    alike = len({len(counts) for counts in counters.values()}) <= 1
    return {
        "format": "nvlink-errors",
        "complete": alike and unbroken,
        "gpus": gpus,
        **counter_facts(counters),
    }


READER = LogReader(
    read,
    [
        LogFormat("nvlink-status", "nvidia-smi nvlink -s", {"driver-works", "nvlink-status"}),
        LogFormat("nvlink-errors", "nvidia-smi nvlink -e", {"nvlink-counters"}),
    ],
    ["nvidia-smi"],
)
