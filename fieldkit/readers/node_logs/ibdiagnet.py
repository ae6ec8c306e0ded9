"""`ibdiagnet`. The closing table is the verdict: -E- lines and the exit status undercount errors."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import first, only_set, whole

_HEADER = re.compile(
    r"^(?:-I- )?STAGE +(Warnings +Errors|Errors +Warnings).*\n", re.MULTILINE | re.IGNORECASE
)
_CLOSING = re.compile(r"You can find detailed|Please see \S+ for complete log|-I- Done|-I- Database")
_START = r"^(?:Running version:.{0,20}IBDIAGNET|Loading IBDIAGNET from)"
_NEXT = re.compile(rf"^-I- Discovering|^Fabric Summary|{_HEADER.pattern}", re.MULTILINE | re.IGNORECASE)


def read(section: Section) -> Iterator[Output]:
    for run in _runs(section):
        stages, closed, not_run = {}, False, []
        if header := _HEADER.search(run):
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
                else:
                    if closed and line.startswith("-I- ") and words:
                        not_run.append(" ".join(words)[:80])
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
            "messages": re.findall(r"^-[EF]- (?!.*finished with errors)(.{1,200})", run, re.MULTILINE)[:5],
            **only_set({"unread": not_run[:20]}),
        }


def _runs(section: Section) -> Iterator[str]:
    """Each run's text. One whose first lines were not kept starts after the table of the one before."""
    if not any(sign in section.text for sign in ("IBDIAGNET", "-I- Discovering", "Warnings", "WARNINGS")):
        return
    for part in re.split(rf"(?={_START})", section.text, flags=re.MULTILINE):
        start = 0
        for header in _HEADER.finditer(part):
            following = _NEXT.search(part, header.end())
            end = following.start() if following else len(part)
            yield part[start:end]
            start = end
        if "-I- Discovering" in part[start:] or re.match(_START, part[start:]):
            yield part[start:]


READER = LogReader(read, [LogFormat("ibdiagnet", "ibdiagnet", {"fabric-scan"})], ["ibdiagnet"])
