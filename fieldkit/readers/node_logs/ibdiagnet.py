"""`ibdiagnet`. The closing table is the verdict: -E- lines and the exit status undercount errors."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import first, whole

_HEADER = re.compile(
    r"^(?:-I- )?STAGE +(Warnings +Errors|Errors +Warnings).*\n", re.MULTILINE | re.IGNORECASE
)
_CLOSING = re.compile(r"You can find detailed|Please see \S+ for complete log|-I- Done|-I- Database")
_START = r"^(?:Running version:.{0,20}IBDIAGNET|Loading IBDIAGNET from)"


def read(section: Section) -> Iterator[Output]:
    runs = [block for _, block in section.blocks(_START)]
    if not runs and ("-I- Discovering" in section.text or _HEADER.search(section.text)):
        runs = [section.text]
    for run in runs:
        stages, closed = {}, False
        for header in _HEADER.finditer(run):
            # Version 1 prints the two columns the other way round.
            order = header[1].lower().split()
            table = run[header.end() : header.end() + 10_000]
            closing = _CLOSING.search(table)
            closed = bool(closing)
            for line in table[: closing.start() if closing else None].split("\n"):
                words = line.removeprefix("-I- ").split()
                for at in range(1, len(words) - 1):
                    if all(re.fullmatch(r"\d{1,9}", word) for word in words[at : at + 2]):
                        stages[" ".join(words[:at])[:60]] = dict(
                            zip(order, map(int, words[at : at + 2]), strict=True)
                        )
                        break
        yield {
            "format": "ibdiagnet",
            "complete": closed and bool(stages),
            "stages": stages,
            "nodes": whole(first(r"^Total Nodes *: *(\d+)", run)),
            "adapters": whole(first(r"^IB Channel Adapters *: *(\d+)", run)),
            "links": whole(first(r"^Total number of links *: *(\d+)", run)),
            "links_at": {
                kind: int(count)
                for kind, count in re.findall(
                    r"^Links at (\d{1,2}x[\d.]{1,8}) *: *(\d{1,9})", run, re.MULTILINE
                )
            },
            "messages": re.findall(r"^-E- (?!.*finished with errors)(.{1,200})", run, re.MULTILINE)[:5],
        }


READER = LogReader(read, [LogFormat("ibdiagnet", "ibdiagnet", {"fabric-scan"})], ["ibdiagnet"])
