"""`gpu_burn`. Its last lines look only at error counts, so the progress records are read too."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from fieldkit.common.dates import unix_time
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import GPU_LINE
from fieldkit.readers.node_logs.shared.values import amount, first, whole

_PROGRESS = re.compile(r"(\d{1,3}(?:\.\d)?)% +proc'd: ([^:]*) errors: ([^:]*) temps: ((?:[-\d ]|C\b)*)(.*)")
_BETWEEN_GPUS = re.compile(r"(?<=[ )])- ")  # "(WARNING!)" and "(DIED!)" have no space after them
_VERDICT = re.compile(r"\bGPU (\d{1,3}): (OK|FAULTY)$")
_ASKED = re.compile(r"Burning for (\d{1,9}) seconds")
_TESTED = re.compile(r"Tested (\d{1,9}) GPUs:")
_NAME = re.compile(r"gpu[_-]?burn")
_SIGN = re.compile(r"% +proc'd:|Tested \d+ GPUs:|Burning for \d|Couldn't init a GPU test")
_ERROR = re.compile(
    r"(?:Couldn't init (?:a GPU test|CUDA)|Failure during compute|No CUDA devices|No clients are alive"
    r"|terminate called|error while loading shared libraries).*"
)
# Any other complaint counts only while it burns, since other tools' output may lie before and after.
_COMPLAINT = re.compile(
    r"(?i)(?<!no )\berror\b|\bfail|\bfault|\bxid\b|\babort|\bkilled|core dumped|WARNING!|DIED!"
)
# Why a worker cannot start on a sound GPU.
_SETUP = re.compile(
    r"(?i)compare kernel|compare\.(?:ptx|fatbin)|file.not.found|PTX|no kernel image|out.of.memory|low mem"
)


def read(section: Section) -> Iterator[Output]:
    if _SIGN.search(section.text) or (_NAME.search(section.command) and _ERROR.search(section.text)):
        for lines in _runs(section.lines):
            if any(_SIGN.search(line) or _ERROR.search(line) for line in lines):
                yield _run(lines)


def _runs(lines: list[str]) -> list[list[str]]:
    """Split at each new run.

    "Burning for" cannot mark one: it is printed before the workers fork, so in a file each of them repeats
    it as it exits. A run shows by its list of GPUs, its progress going back, or the end of the last.
    """
    runs: list[list[str]] = [[]]
    reached: tuple[Decimal, int] | None = None  # the percentage, and the first GPU's products
    listed: set[str] = set()
    asked, asked_at, ended = "", None, False  # `asked_at`: a "Burning for" since the last record
    for line in lines:
        record, gpu, burning = _PROGRESS.search(line), GPU_LINE.match(line), _ASKED.search(line)
        run, now, start = runs[-1], None, None
        if record:
            now = Decimal(record[1]), whole(record[2]) or 0
            if ended or (reached and (now[0] < reached[0] or 0 <= now[1] < reached[1])):
                start = len(run) if asked_at is None else asked_at
        elif gpu and (ended or reached or gpu[1] in listed):
            start = len(run) - (asked_at == len(run) - 1)
        elif burning and (ended or asked not in ("", burning[1])):
            start = len(run)
        if start is not None:
            runs[-1:] = run[:start], run[start:]
            reached, listed, asked, asked_at, ended = None, set(), "", None, False
        if now:
            reached, asked_at = now, None
        if burning:
            asked, asked_at = burning[1], None if record else len(runs[-1])
        listed |= {gpu[1]} if gpu else set()
        ended = ended or bool(_TESTED.search(line))
        runs[-1].append(line)
    return runs


def _run(lines: list[str]) -> Output:
    text = "\n".join(lines)
    gpus: dict[int, dict[str, Any]] = {}
    percent = None
    for record in filter(None, map(_PROGRESS.search, lines)):
        percent = amount(record[1])
        columns = (_BETWEEN_GPUS.split(column, 255) for column in record.group(2, 3, 4))
        for index, (work, errors, temp) in enumerate(zip_longest(*columns, fillvalue="")):
            if not work:
                break
            gpu = gpus.setdefault(index, {"errors": 0, "died": False, "done": 0})
            done = whole(work.strip()) or 0
            if done > gpu["done"]:
                gpu |= {"done": done, "worked_to": percent}
            gpu["gflops"] = whole(first(r"\((\d+) Gflop/s", work))
            # The count starts again at each summary. A dead worker's is a -1 or left over from another GPU.
            dead = "DIED" in errors or done < 0
            wrong = 0 if dead else abs(whole(errors.strip()) or 0)
            gpu["errors"] = max(gpu["errors"], wrong, "WARNING" in errors)
            gpu["died"] = gpu["died"] or dead
            if (degrees := whole(temp.strip())) is not None:
                gpu["temp"] = max(gpu.get("temp", degrees), degrees)
    verdicts = [(int(found[1]), found[2]) for found in map(_VERDICT.search, lines) if found]
    for index, verdict in sorted(verdicts, reverse=True):  # FAULTY comes last, and stays
        gpus.setdefault(index, {})["verdict"] = verdict
    tested = whole(first(_TESTED.pattern, text))
    complete = bool(tested) and tested == len(dict(verdicts)) == len(gpus)
    listed = {int(found[1]): found[3] for found in map(GPU_LINE.match, lines) if found}
    extra: Output = {}
    if len(gpus) == 1 and len(listed) > 1:  # with -i N, it calls that GPU 0
        gpus = {whole(first(r"Initialized device (\d{1,3}) ", text)) or 0: next(iter(gpus.values()))}
        extra["listed"] = len(listed)
    errors = _errors(lines)
    starts = [error for error in errors if error.startswith("Couldn't init a GPU test")]
    if starts and all(map(_SETUP.search, starts)):
        for gpu in gpus.values():
            if gpu.get("died") and not gpu["done"] and not gpu["errors"]:
                gpu["died"] = False
                gpu.pop("verdict", None)
    if errors and not any(gpu.get("died") for gpu in gpus.values()):
        complete, extra["error"] = False, (starts or errors)[0][:200]
    stamps = (unix_time(" ".join(found.split())) for found in re.findall(r"Summary at:(.*)", text))
    times = [time for time in stamps if time is not None]
    return {
        "format": "gpu-burn",
        "complete": complete,
        "percent": percent,
        "asked_seconds": whole(first(_ASKED.pattern, text)),
        "summary_seconds": times[-1] - times[0] if len(times) > 1 else None,
        "gpus": [
            {"index": index, "uuid": listed.get(index), **gpu, "errors": int(gpu.get("errors", 0))}
            for index, gpu in sorted(gpus.items())
        ],
        **extra,
    }


def _errors(lines: list[str]) -> list[str]:
    """The run's error messages. One can follow a record on its line, since a record has no line end."""
    errors, burning = [], False
    for line in lines:
        record = _PROGRESS.search(line)
        burning = bool(record or burning) and not _TESTED.search(line)
        message = record[5] if record else line
        if found := _ERROR.search(message):
            errors.append(found[0])
        elif burning and _COMPLAINT.search(message):
            errors.append(message)
    return errors


READER = LogReader(
    read, [LogFormat("gpu-burn", "gpu_burn", {"burn"})], ["gpu_burn", "gpu-burn", "gpuburn"], prints_time=True
)
