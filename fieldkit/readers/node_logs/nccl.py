"""nccl-tests. A file can hold several runs, and each is an output of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import amount, first, short_host, whole
from fieldkit.readers.node_logs.shared.wrappers import JOB_FAILED

_RANK = re.compile(r"^# +Rank +(\d{1,6}) .{0,60}?on +(\S{1,255}) +device", re.MULTILINE)
_FAILURE = re.compile(
    r"^.{0,300}Test (?:(?:NCCL|CUDA) failure|failure \S+:\d|timeout \().{0,120}", re.MULTILINE
)
_CRASH = re.compile(
    r"^.{0,200}(?:Segmentation fault|\(core dumped\)|\*\*\* Process received signal).{0,80}", re.MULTILINE
)
_VALUE = re.compile(r"\d{1,20}(\.\d{1,12})?(e[+-]?\d{1,3})?")
# The lines that open a run, in the order in which they come. Older versions lack the first ones.
_OPENINGS = ("# nccl-tests version", "# Collective test starting", "# nThread", "# size count")
_FAILURE_SIGNS = ("Test NCCL failure", "Test CUDA failure", "Test failure ", "Test timeout (")
# Builds add a folder or a suffix to the program's name, as in all_reduce_perf_mpi.
_PROGRAM = r"^# Collective test starting: (?:\S{0,300}/)?(?:nccl[-_])?([a-z_]{1,40}?_perf)[^/\s]{0,60}$"
_SIZES_KEPT = 12


def read(section: Section) -> Iterator[Output]:
    if not any(sign in section.text for sign in ("busbw", *_OPENINGS[:3], *_FAILURE_SIGNS)):
        return
    runs: list[list[str]] = [[]]
    stage = -1
    for line in _rejoined(section.text):
        line = " ".join(line.split())
        opening = next((at for at, start in enumerate(_OPENINGS) if line.startswith(start)), None)
        if opening is not None:
            if opening <= stage:
                runs.append([])
            stage = opening
        runs[-1].append(line)
    # These lines belong to no one run: one that died early may have printed nothing else.
    crashes = (*JOB_FAILED.findall(section.text), *_CRASH.findall(section.text))
    extra = {"crashes": [line[-200:] for line in crashes[:1]], "warnings": _warnings(section.text)}
    for lines in runs:
        if stage >= 0 or _FAILURE.search(section.text):
            yield _run(lines) | {name: found for name, found in extra.items() if found}


def _warnings(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"NCCL WARN (.{1,160})", text)))[:3]


def _rejoined(text: str) -> Iterator[str]:
    """Remove NCCL's messages from inside result rows. Only the host's name shows where one starts."""
    hosts = {name for _, host in _RANK.findall(text) for name in (host, short_host(host)) if name}
    lengths = sorted({len(host) for host in hosts}, reverse=True)
    pending = ""
    for line in text.split("\n"):
        message = (
            re.search(r":\d{1,10}:\d{1,10} \[\d{1,3}\] (\S{1,80} )?NCCL (INFO|WARN)", line)
            if "NCCL " in line
            else None
        )
        if message:
            before = line[: message.start()]
            length = next((length for length in lengths if before[-length:] in hosts), None)
            pending += " " + (before[:-length] if length else before.rpartition(" ")[0])
            pending = pending[-1000:]
        elif line.startswith("#") or _FAILURE.match(line):
            yield from (pending, line)
            pending = ""
        else:
            yield f"{pending} {line}"
            pending = ""
    yield pending


def _run(lines: list[str]) -> Output:
    text = "\n".join(lines)
    header = next((line[1:].split() for line in lines if line.startswith(_OPENINGS[3])), [])
    speeds = [at for at, name in enumerate(header) if name == "busbw"]
    checks = [at for at, name in enumerate(header) if name == "#wrong"]
    busbw: dict[int, Decimal] = {}
    wrong, unread, checked, ratio = 0, 0, "validation: 0" not in text, None
    for cells in (line.split() for line in lines if re.match(r"\d{1,20} \d{1,20} [a-z]", line)):
        if (
            not speeds
            or len(cells) < len(header) - ("timestamp" in header)
            or not _VALUE.fullmatch(cells[speeds[0]])
        ):
            unread += 1
            continue
        size, speed = int(cells[0]), Decimal(cells[speeds[0]])
        busbw[size] = min(speed, busbw.get(size, speed))
        wrong += sum(int(min(float(cells[at]), 1e18)) for at in checks if _VALUE.fullmatch(cells[at]))
        unread += sum(not _VALUE.fullmatch(cells[at]) and cells[at] != "N/A" for at in checks)
        checked = checked and bool(_VALUE.fullmatch(cells[min(speeds[0] + 1, len(cells) - 1)]))
        ratio = speed / algbw if (algbw := amount(cells[speeds[0] - 1])) else None
    ranks = dict(_RANK.findall(text))
    footer = re.search(r"^# Out of bounds values ?: (\d{1,18}) (OK|FAILED)", text, re.MULTILINE)
    return {
        "format": "nccl",
        "host": "",
        "complete": bool(footer and busbw and not unread and "# Avg bus bandwidth" in text),
        "test": first(_PROGRAM, text) or _test(ratio, len(ranks)),
        "ranks": len(ranks),
        "hosts": dict(Counter(short_host(host) or host for host in ranks.values())),
        "checked": checked,
        "wrong": wrong,
        "out_of_bounds": whole(footer[1]) if footer else None,
        "failures": [
            line[-200:] for line in (*_FAILURE.findall(text), *re.findall(r"(?m)^# .*\bFAILED$", text))
        ][:3],
        "busbw": [[size, busbw[size]] for size in sorted(busbw)[-_SIZES_KEPT:]],
    }


def _test(ratio: Decimal | None, ranks: int) -> str | None:
    """Infer the test, which older versions do not name. Only all-reduce has busbw = algbw x 2(n-1)/n."""
    if ratio is None or ranks < 2:
        return None
    return (
        "all_reduce_perf"
        if abs(ratio - Decimal(2 * (ranks - 1)) / ranks) < Decimal("0.02")
        else "another test"
    )


READER = LogReader(read, [LogFormat("nccl", "nccl-tests", {"all-reduce"})])
