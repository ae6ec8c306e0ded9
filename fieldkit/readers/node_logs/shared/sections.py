"""Splits a saved terminal session into each command's output, with its host and time."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from fieldkit.common.dates import ISO_TIME, unix_time
from fieldkit.common.errors import BadInput
from fieldkit.readers.node_logs.shared.values import first

MAX_ENTRIES = 5_000

_ESCAPE = re.compile(
    r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]|[\x00\x1a]"
)
_SSH = re.compile(r"ssh (?:-[qtT] )*(?:[\w.-]+@)?(\w[\w.-]*) ")
_PREFIXED = re.compile(r"([A-Za-z0-9][\w.-]{0,254}):(?:\s+|$)")
_PORT = re.compile(
    r"(?<![a-z0-9])(mlx\d_(?:bond_)?\d+|eth\d+|en[ops]\d[a-z0-9]*|ib(?:[ps][a-z0-9]*)?\d+)(?![a-z0-9])"
)
_DATE_LINE = re.compile(rf"^(?:{ISO_TIME}|[A-Z][a-z]{{2}},? .{{5,20}}\d:\d\d:\d\d.{{0,16}})$", re.MULTILINE)
_STAMP = re.compile(
    rf"{ISO_TIME}|[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} +\d\d? \d\d:\d\d:\d\d(?: [A-Z]{{1,5}})? \d{{4}}"
)
_STAMP_WITHIN = 100_000  # characters


def clean(text: str) -> str:
    """Strip colours, indentation, empty lines and code fences, which all vary with the paste."""
    lines = _ESCAPE.sub("", text).replace("\xa0", " ").splitlines()
    return "\n".join(line for line in map(str.strip, lines) if line and not line.startswith("```"))


def within_limit(file: str, count: int) -> None:
    """Refuse a file with too many commands or devices."""
    if count > MAX_ENTRIES:
        raise BadInput(f"{file} holds more than {MAX_ENTRIES:,} commands or devices. Give a smaller part.")


@dataclass(frozen=True)
class Section:
    """One command's output, without indentation or empty lines."""

    text: str
    file: str
    command: str = ""
    host: str = ""
    time: int | None = None
    whole: bool = True  # False where the collector's own marks show a cut or a failed command

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def port(self) -> str:
        """The interface that the command or the file's name gives, for tools that do not print it."""
        typed = first(
            r"(?:ethtool (?:-\S+ )*|mlxlink .{0,200}?(?:-d|--device) )([\w.:/-]{1,60})", self.command
        )
        return typed or first(_PORT.pattern, self.file.rpartition("/")[2]) or ""

    @cached_property
    def dates(self) -> list[tuple[int, int]]:
        """The offset and time of each line that `date` printed."""
        found = ((line.start(), unix_time(line[0])) for line in _DATE_LINE.finditer(self.text))
        return [(place, time) for place, time in found if time is not None]

    @cached_property
    def stamp(self) -> int | None:
        """The first time that the tool itself printed."""
        return unix_time(found[0]) if (found := _STAMP.search(self.text, 0, _STAMP_WITHIN)) else None

    def time_at(self, place: int) -> int | None:
        """The time of the last `date` line before this offset, or else the section's."""
        before = bisect_right(self.dates, place, key=lambda date: date[0])
        return self.dates[before - 1][1] if before else self.time

    def blocks(self, heading: str) -> Iterator[tuple[re.Match[str], str]]:
        """Each line that matches, with the text from there to the next one."""
        found = list(re.finditer(heading, self.text, re.MULTILINE))
        for at, start in enumerate(found, 1):
            yield (
                start,
                self.text[start.start() : found[at].start() if at < len(found) else None].rstrip("\n"),
            )


def _boundary(tools: str) -> str:
    """The pattern of a line between two outputs: a mark of the collector, or a shell prompt."""
    return (
        r"^(?:#### fieldkit (?:host=(?P<node>\S{1,255}) time=(?P<time>\S{1,40}) run: (?P<run>.*)"
        r"|(?P<mark>end status=\d{1,3}|done))"
        r"|(?:\([\w.-]{1,40}\) )?\[?[\w.-]{1,64}@(?P<host>[\w.-]{1,255})"
        r"(?:[: ][^$#%\n]{0,200})?[$#%](?P<typed>(?: .*)?)"
        rf"|(?:\$|PS [^>\n]{{0,200}}>|[\w-]{{0,20}}sh-[\d.]{{1,8}}[$#]|[#%>](?= {tools}))(?P<bare>(?: .*)?))$"
    )


def sections(text: str, file: str, commands: Sequence[str]) -> Iterator[Section]:
    """Split a log at its prompts and collector marks. `commands` are the programs that readers know."""
    tools = rf"(?:sudo )?(?:\S{{0,80}}/)?(?:{'|'.join(map(re.escape, [*commands, 'date']))})\b"
    breaks = list(islice(re.finditer(_boundary(tools), text, re.MULTILINE), 3 * MAX_ENTRIES))
    within_limit(file, len(breaks) // 2)
    last_run = max((found.start() for found in breaks if found["run"]), default=-1)
    finished = last_run < 0 or any(found["mark"] == "done" and found.start() > last_run for found in breaks)
    time: int | None = None
    for opening, closing in zip([None, *breaks], [*breaks, None], strict=True):
        body = text[opening.end() if opening else 0 : closing.start() if closing else None].strip("\n")
        if not body:
            continue
        if opening and opening["run"]:
            ended = finished and bool(closing and closing["mark"] == "end status=0")
            yield Section(body, file, opening["run"], opening["node"], unix_time(opening["time"]), ended)
            continue
        command = (opening["typed"] or opening["bare"] or "").strip() if opening else ""
        # A prompt names the node only where the tool ran there, and not through kubectl or on a saved file.
        host = opening["host"] if opening and re.match(tools, command) else None
        section = Section(
            body, file, command, host or first("^" + _SSH.pattern, command) or "", time, finished
        )
        time = section.time_at(len(body))
        yield from _by_host(section)


def _by_host(section: Section) -> Iterator[Section]:
    """Split the output of pdsh or clush, which put the host's name before every line."""
    hosts: dict[str, list[str]] = {}
    for line in section.lines:
        if found := _PREFIXED.match(line):
            hosts.setdefault(found[1], []).append(line[found.end() :])
        elif not line.startswith("pdsh@"):
            yield section
            return
    if any(re.match(r"nvidia|nvml|error|warning", host, re.IGNORECASE) for host in hosts):
        yield section
        return
    within_limit(section.file, len(hosts))
    for host, lines in hosts.items():
        yield replace(section, text="\n".join(filter(None, lines)), host=host)
