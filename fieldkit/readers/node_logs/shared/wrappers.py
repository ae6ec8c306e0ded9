"""Separates the output of each host or rank, where a launcher or log viewer has prefixed its lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from fieldkit.common.dates import unix_time

# A line's source (None if it has no prefix), the time in its prefix, and the rest of it.
_Line = tuple[str | None, str | None, str]

_CTIME = r"[A-Z][a-z]{2} [A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d \d{4}"
# Open MPI's tag, which also turns up inside a line that was printed in pieces.
_MPI_TAG = re.compile(
    rf"(?:\[?({_CTIME})\]? ?)?(?:\[[^\[\]]{{1,100}},(\d{{1,6}})\](?:\[[^\[\]]{{1,100}}\])?)?"
    r"<std(?:out|err|diag)>:"
)
_LABELS = [
    re.compile(rf"^{label}(?:[ \t]+|$)", re.MULTILINE)
    for label in (
        r"\[pod/([^/\s]{1,253})/[^\]\s]{1,63}\]",  # kubectl logs --prefix
        r"([a-z0-9][\w.-]{0,100}[-_]\d{1,4}) {1,100}\|",  # docker compose
        r'\[(\d{1,6})\](?![ \t]+"[SHR]-)',  # mpiexec -prepend-rank, and not a port of ibnetdiscover
    )
]
# kubectl's and docker's --timestamps.
_TIMESTAMP = re.compile(
    r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.\d{4,9}(Z|[+-]\d\d:\d\d)(?:[ \t]+|$)", re.MULTILINE
)
# The heading that dshbak and clush -b put over each host's lines.
_HEADING = re.compile(r"^-{15,16}\n(\w[^\s:]{0,254})(?: \(\d{1,6}\))?\n-{15,16}$", re.MULTILINE)
# pdsh, clush and srun -l. The tools' own `name: value` lines look the same.
_NAMED = re.compile(r"^([A-Za-z0-9][\w.-]{0,254}):(?:[ \t]+|$)(.*)", re.MULTILINE)
_HOST_LIKE = re.compile(r"[a-z][a-z0-9.-]*|[A-Za-z0-9.-]*\d[A-Za-z0-9.-]*")
_PROGRAM = re.compile(
    r"nvidia|nvml|error|warning|(?:srun|sbatch|salloc|slurmstepd|mpirun|clush|ssh|sudo|b?a?sh|ib(?:warn|panic)"
    r"|pcilib|lspci|ethtool|grep|cat|note|info|usage)$",
    re.IGNORECASE,
)
_OWN_VALUE = re.compile(r"\d+|(?:[0-9a-f]{2} ?){16}|\S+: <[A-Z].*")  # a counter, a hex dump, `ip link`
_PROGRESS = re.compile(r"[\d.]{1,6}% ")  # follows a carriage return, so it has no prefix of its own
_HOST_FAILED = re.compile(r"^(?:pdsh@\S+|clush): (\S{1,255}): .{0,40}(?:exited with|timeout)", re.MULTILINE)
JOB_FAILED = re.compile(
    r"^(?:srun: error: .{0,300}(?:Exited with|Killed|Segmentation|Terminated|Aborted|Out Of Memory)"
    r"|(?:\S{1,40} ){0,3}\*\*\* (?:JOB|STEP) .{0,300}CANCELLED"
    r"|(?:mpirun|mpiexec|prterun) (?:noticed|detected|has exited)"
    r"|Primary job +terminated|= +BAD TERMINATION|command terminated with exit code).{0,120}",
    re.MULTILINE,
)


@dataclass
class SourceOutput:
    """The lines of one source, without their prefixes."""

    host: str = ""  # or the rank or pod, where that is all that tells it from others
    whole: bool = True
    lines: list[str] = field(default_factory=list)
    times: list[tuple[int, int]] = field(default_factory=list)  # offset and time, from the prefixes
    size: int = 0

    def add(self, line: str, stamp: str | None = None) -> None:
        time = _seconds(stamp) if stamp else None
        if time is not None and (not self.times or self.times[-1][1] != time):
            self.times.append((self.size, time))
        if line := line.strip():
            self.lines.append(line)
            self.size += len(line) + 1


_seconds = lru_cache(maxsize=64)(unix_time)


def streams(text: str, is_date: Callable[[str], object]) -> list[SourceOutput]:
    """Take off the outermost wrapper. Empty where there is none."""
    for label in _LABELS:
        if label.search(text):
            return _gathered(text, _labelled_lines(text, label), is_date)
    if _TIMESTAMP.search(text):
        return _gathered(text, _timed_lines(text), is_date)
    if hosts := _hosts(text):
        return _gathered(text, _named_lines(text, hosts), is_date, named=not all(map(str.isdigit, hosts)))
    if _HEADING.search(text):
        return _gathered(text, _headed_lines(text), is_date, named=True)
    return _gathered(text, _mpi_lines(text), is_date) if re.search("<std(out|err|diag)>:", text) else []


def _gathered(
    text: str, lines: Iterable[_Line], is_date: Callable[[str], object], *, named: bool = False
) -> list[SourceOutput]:
    """Sort lines by source. `named` says that the sources are hosts, and not ranks or pods."""
    lines = list(lines)
    sources = dict.fromkeys(source for source, _, _ in lines if source is not None)
    apart = named or len(sources) > 1
    ended, failed = not JOB_FAILED.search(text), set(_HOST_FAILED.findall(text))
    rest = last = SourceOutput(whole=ended)
    found = {source: SourceOutput(source, ended and source not in failed) for source in sources if apart}
    date, dated = "", dict.fromkeys(found, "")
    for source, stamp, line in lines:
        if source is not None and apart:
            last = found[source]
            if dated[source] != date:  # `date` was run outside the wrapper, for all of them
                last.add(date)
                dated[source] = date
        elif not _PROGRESS.match(line):
            last = rest
            date = line if is_date(line) else date
        last.add(line, stamp)
    return [stream for stream in (*found.values(), rest) if stream.lines]


def _mpi_lines(text: str) -> Iterator[_Line]:
    begun: dict[str, str] = {}
    for line in text.split("\n"):
        untagged, *parts = _MPI_TAG.split(line) if "<std" in line else [line]
        if untagged:
            yield None, None, untagged
        for at in range(0, len(parts), 3):
            stamp, rank, piece = parts[at], parts[at + 1] or "", parts[at + 2]
            piece = begun.pop(rank, "") + piece
            if at + 3 < len(parts) and len(piece) < 1000:
                begun[rank] = piece
            else:
                yield rank, stamp, piece
    yield from ((rank, None, piece) for rank, piece in begun.items())


def _labelled_lines(text: str, label: re.Pattern[str]) -> Iterator[_Line]:
    for line in text.split("\n"):
        found = label.match(line)
        yield (found[1], None, line[found.end() :]) if found else (None, None, line)


def _timed_lines(text: str) -> Iterator[_Line]:
    for line in text.split("\n"):
        found = _TIMESTAMP.match(line)
        yield (None, found[1] + found[2], line[found.end() :]) if found else (None, None, line)


def _headed_lines(text: str) -> Iterator[_Line]:
    parts = [None, *_HEADING.split(text)]
    for host, body in zip(parts[::2], parts[1::2], strict=True):
        yield from ((host, None, line) for line in (body or "").split("\n"))


def _named_lines(text: str, hosts: set[str]) -> Iterator[_Line]:
    for line in text.split("\n"):
        found = _NAMED.match(line)
        yield (found[1], None, found[2]) if found and found[1] in hosts else (None, None, line)


def _hosts(text: str) -> set[str]:
    """The names before a colon that are hosts or ranks."""
    counts: Counter[str] = Counter()
    openings: dict[str, set[str]] = {}
    for found in _NAMED.finditer(text):
        name, rest = found.groups()
        counts[name] += 1
        if rest and len(openings.get(name, ())) < 2 and not _OWN_VALUE.fullmatch(rest):
            openings.setdefault(name, set()).add(re.sub(r"\d+", "0", rest[:40].partition(" ")[0]))
    lines = text.count("\n") + 1 - text.count("pdsh@")
    if counts.total() == lines and not any(map(_PROGRAM.match, counts)):
        return set(counts)
    # A field's name comes before one kind of value. A host's comes before several, or most lines.
    hosts = {name for name in openings if _HOST_LIKE.fullmatch(name) and not _PROGRAM.match(name)}
    most = 2 * sum(counts[name] for name in hosts) >= lines
    return hosts if most or any(len(openings[name]) > 1 for name in hosts) else set()
