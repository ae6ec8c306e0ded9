"""The messages with which nvidia-smi reports a lost GPU or a broken driver, in any of its forms."""

from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section

_MESSAGES = (
    "unable to determine the device handle",
    "failed to initialize nvml",
    "nvidia-smi has failed",
    "no devices were found",
    "inforom is corrupted",
    "gpu is lost",
    "gpu requires reset",
    "fallen off the bus",
)


def read(section: Section) -> Iterator[Output]:
    lower = section.text.lower()
    if seen := [message for message in _MESSAGES if message in lower]:
        lines = (next(line for line in section.lines if message in line.lower()) for message in seen)
        yield {"format": "smi-error", "complete": True, "messages": sorted({line[:160] for line in lines})}


READER = LogReader(read, [LogFormat("smi-error", "nvidia-smi", {"gpu-errors"})], ["nvidia-smi"])
