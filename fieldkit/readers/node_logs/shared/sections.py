"""Splits a saved terminal session into each command's output, with its host and time."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from operator import itemgetter

from fieldkit.common.dates import ISO_TIME, unix_time
from fieldkit.common.errors import BadInput
from fieldkit.readers.node_logs.shared.values import first
from fieldkit.readers.node_logs.shared.wrappers import streams

MAX_ENTRIES = 5_000
_MOST_WRAPPERS = 4  # one inside another, such as mpirun's tags under both of kubectl's prefixes

_ESCAPE = re.compile(
    r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\x1b[()][A-Z0-9]|[\x00\x1a]"
)
_SSH = re.compile(r"ssh (?:-[qtT] )*(?:[\w.-]+@)?(\w[\w.-]*) ")
_TYPED_PORT = re.compile(
    r"(?:ethtool (?:-\S+ )*|m(?:lx|st)link .{0,200}?(?:-d |--device[ =]))([\w.:/-]{1,60})"
    r"(?:[^;&|]{0,100}? (?:-p|--port) (?!1\b(?!/))([\d/]{1,10}))?"
)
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
    closed: bool = False  # the collector's mark or the next prompt shows that the tool ran to its end
    line_times: tuple[tuple[int, int], ...] = ()  # offsets and times, where a wrapper dated each line

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def port(self) -> str:
        """The interface that the command or the file's name gives, for tools that do not print it."""
        typed = _TYPED_PORT.search(self.command)
        if typed:
            return "/".join(filter(None, typed.groups()))
        return first(_PORT.pattern, self.file.rpartition("/")[2]) or ""

    def port_at(self, place: int) -> str:
        """The interface of the run that starts at this offset. A loop may echo its name just before."""
        line = self.text[max(place - 200, 0) : place].rstrip("{ \n").rpartition("\n")[2]
        echoed = None if " : " in line else first(_PORT.pattern, line)
        return echoed or self.port

    @cached_property
    def dates(self) -> list[tuple[int, int]]:
        """The offset and time of each line that `date` printed, or that a wrapper dated."""
        found = ((line.start(), unix_time(line[0])) for line in _DATE_LINE.finditer(self.text))
        return list(self.line_times) or [(place, time) for place, time in found if time is not None]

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
    """Split a log at its prompts and collector marks, and by host. `commands` are the known programs."""
    tools = rf"(?:sudo )?(?:\S{{0,80}}/)?(?:{'|'.join(map(re.escape, [*commands, 'date']))})\b"
    for count, section in enumerate(_split(Section(text, file), tools, _MOST_WRAPPERS)):
        within_limit(file, count // 2)
        yield section


def _split(outer: Section, tools: str, wrappers: int) -> Iterator[Section]:
    """A wrapper can be inside a session, and a session or another wrapper inside it."""
    for section in _by_command(outer, tools):
        found = streams(section.text, _DATE_LINE.match) if wrappers else []
        within_limit(outer.file, len(found))
        if not found:
            yield section
        for stream in found:
            inner = replace(
                section,
                text="\n".join(stream.lines),
                host=stream.host or section.host,
                time=stream.times[0][1] if stream.times else section.time,
                whole=section.whole and stream.whole,
                line_times=tuple(stream.times),
            )
            yield from _split(inner, tools, wrappers - 1)


def _by_command(outer: Section, tools: str) -> Iterator[Section]:
    text, file = outer.text, outer.file
    breaks = list(islice(re.finditer(_boundary(tools), text, re.MULTILINE), 3 * MAX_ENTRIES))
    within_limit(file, len(breaks) // 2)
    last_run = max((found.start() for found in breaks if found["run"]), default=-1)
    finished = outer.whole and (
        last_run < 0 or any(found["mark"] == "done" and found.start() > last_run for found in breaks)
    )
    time = outer.time
    for opening, closing in zip([None, *breaks], [*breaks, None], strict=True):
        start = opening.end() + 1 if opening else 0
        body = text[start : closing.start() if closing else None].strip("\n")
        if not body:
            continue
        if opening and opening["run"]:
            ended = finished and bool(closing and closing["mark"] == "end status=0")
            time_run = unix_time(opening["time"])
            yield Section(body, file, opening["run"], opening["node"], time_run, ended, closed=ended)
            continue
        command = (opening["typed"] or opening["bare"] or "").strip() if opening else outer.command
        # A prompt names the node only where the tool ran there, and not through kubectl or on a saved file.
        ran = opening if opening and re.match(tools, command) else None
        host = (ran and ran["host"]) or outer.host or first("^" + _SSH.pattern, command) or ""
        closed = bool(ran and closing and "|" not in command and "^C" not in body) if breaks else outer.closed
        times = outer.line_times
        since = bisect_right(times, start, key=itemgetter(0))
        until = bisect_right(times, start + len(body), key=itemgetter(0))
        own = tuple((max(place - start, 0), at) for place, at in times[max(since - 1, 0) : until])
        section = Section(body, file, command, host, own[0][1] if own else time, finished, closed, own)
        time = section.time_at(len(body))
        yield section
