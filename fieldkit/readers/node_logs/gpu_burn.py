"""`gpu_burn`. Its last lines look only at error counts, so the progress records are read too."""

import re
from collections.abc import Iterator
from typing import Any

from fieldkit.common.dates import unix_time
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import GPU_LINE
from fieldkit.readers.node_logs.shared.values import amount, first, whole

_PROGRESS = re.compile(r"(\d{1,3}(?:\.\d)?)% +proc'd: ([^:]*) errors: ([^:]*) temps: (.*)")
_VERDICT = re.compile(r"GPU (\d{1,3}): (OK|FAULTY)")


def read(section: Section) -> Iterator[Output]:
    if not re.search(r"% +proc'd:|Tested \d+ GPUs:|Burning for \d", section.text):
        return
    runs: list[list[str]] = [[]]
    percent, ended = 0, False
    for line in section.lines:
        now = whole(line) if "proc'd:" in line else None
        opens = line.startswith("Burning for") or GPU_LINE.match(line)
        if (now is not None and (ended or now < percent)) or (opens and (ended or percent)):
            runs.append([])
            percent, ended = 0, False
        percent, ended = now or percent, ended or line.startswith("Tested ")
        runs[-1].append(line)
    for at, lines in enumerate(runs):
        if not at or any("proc'd:" in line or line.startswith("Burning for") for line in lines):
            yield _run(lines)


def _run(lines: list[str]) -> Output:
    text = "\n".join(lines)
    gpus: dict[int, dict[str, Any]] = {}
    percent = None
    for record in filter(None, map(_PROGRESS.match, lines)):
        percent = amount(record[1])
        columns = (column.split(" - ", 255) for column in record.groups()[1:])
        for index, (work, errors, temp) in enumerate(zip(*columns, strict=False)):
            gpu = gpus.setdefault(index, {"errors": 0, "died": False, "done": 0})
            done = whole(work.strip()) or 0
            if done > gpu["done"]:
                gpu |= {"done": done, "worked_to": percent}
            gpu["gflops"] = whole(first(r"\((\d+) Gflop/s", work))
            # The count starts again at each summary.
            gpu["errors"] = max(gpu["errors"], whole(errors.strip()) or 0, "WARNING" in errors)
            gpu["died"] = gpu["died"] or "DIED" in errors or done < 0
            if (degrees := whole(temp.strip())) is not None:
                gpu["temp"] = max(gpu.get("temp", degrees), degrees)
    verdicts = {int(found[1]): found[2] for found in map(_VERDICT.fullmatch, lines) if found}
    for index, verdict in verdicts.items():
        gpus.setdefault(index, {})["verdict"] = verdict
    listed = {int(found[1]): found[3] for found in map(GPU_LINE.match, lines) if found}
    tested = whole(first(r"^Tested (\d+) GPUs:", text))
    stamps = (unix_time(" ".join(line.split()[2:])) for line in lines if line.startswith("Summary at:"))
    times = [time for time in stamps if time is not None]
    return {
        "format": "gpu-burn",
        "complete": bool(tested) and tested == len(verdicts) == len(gpus),
        "percent": percent,
        "asked_seconds": whole(first(r"^Burning for (\d+) seconds", text)),
        "summary_seconds": times[-1] - times[0] if len(times) > 1 else None,
        "gpus": [
            {"index": index, "uuid": listed.get(index), **gpu, "errors": int(gpu.get("errors", 0))}
            for index, gpu in sorted(gpus.items())
        ],
    }


READER = LogReader(
    read, [LogFormat("gpu-burn", "gpu_burn", {"burn"})], ["gpu_burn", "gpu-burn"], prints_time=True
)
