"""`nvidia-smi -L`. The same lines at the top of another tool's output are ignored."""

import re
from collections.abc import Iterator

from fieldkit.common.dates import unix_time
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.smi import GPU_LINE
from fieldkit.rules.steps.log.outputs import ListedGpu

_OTHER_TOOL = re.compile(r"Link \d|NVML|Burning for|Using compare|Run length|Initialized device|[\d.]{1,6}% ")


def read(section: Section) -> Iterator[Output]:
    if "(UUID: GPU-" not in section.text or re.search(r"nvlink|burn", section.command):
        return
    lines = [line for line in section.lines if not line.startswith("MIG ")]
    gpus: list[ListedGpu] = []
    for at, line in enumerate([*lines, ""]):
        found = GPU_LINE.fullmatch(line)
        if gpus and (not found or int(found[1]) <= gpus[-1]["index"]):
            above = lines[at - len(gpus) - 1] if at > len(gpus) else ""
            if not _OTHER_TOOL.match(line) and not _OTHER_TOOL.match(above):
                stops_in_mid_line = at == len(lines) - 1 and unix_time(line) is None
                yield {"format": "smi-list", "complete": not stops_in_mid_line, "gpus": gpus}
            gpus = []
        if found:
            gpus.append({"index": int(found[1]), "name": found[2], "uuid": found[3]})


READER = LogReader(read, [LogFormat("smi-list", "nvidia-smi -L", {"gpus", "driver-works"})], ["nvidia-smi"])
