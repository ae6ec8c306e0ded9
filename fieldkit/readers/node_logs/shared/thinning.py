"""Drops the progress records of gpu_burn that show nothing new. A day of them is about 650 MB.

A record is kept if it is the first or last of a stretch, the last at its percentage, shows a GPU hotter
than before, or differs in which GPUs have errors or in a message after it. Every other line is kept. So
the thinned log reads exactly as the whole one. The collector's awk program follows the same rule.
"""

import codecs
import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.readers.node_logs.shared.sections import MAX_ENTRIES

WHOLE_BYTES = 8 * MB  # a log up to this size is stored as it is
NOTE = re.compile(r"^#### fieldkit thinned.*\n?", re.MULTILINE)

_SIGN = "proc'd:"
_MAX_OTHER_LINES = 2_000_000
_SRUN_MESSAGE = 1024  # `srun -l` ends a longer line here, and goes on under a new label
_SRUN_LABEL = re.compile(r" *\d{1,6}: ")
_CLOCK = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S{0,16} "
_MPI_TAG = re.compile(r"\[[^\[\]]{1,200}\]<std(?:out|err)>: ?$")
_LABEL = re.compile(
    rf"(?:{_CLOCK}| {{0,6}}[\w.-]{{1,255}}(?:: | +\| )|\[[^\[\]]{{1,255}}\](?:<std(?:out|err)>: ?| )){{1,3}}"
)
_RECORD = re.compile(
    r"(.{0,300}?)([0-9]{1,3}\.[0-9])% +proc'd: ([-0-9 ()Gflop/sina]*+)errors: ([-0-9 ()A-Z!]*+)"
    r"temps: ((?:[-0-9 ]++|C\b)*+)(?:power: [-0-9 W]*+)?([^\r\n]*)"
)


class Original(NamedTuple):
    """The size and SHA-256 of a log before it was thinned, after any decompression."""

    size: int
    sha256: str


@dataclass
class _Stretch:
    """One node's records since the last line of another kind."""

    held: str = ""  # the latest record, unless it is written already
    percent: str = ""
    errors: str = ""
    flags: str = ""
    trouble: tuple[object, ...] = ()
    temps: str = ""
    peaks: list[int] = field(default_factory=list)

    def is_news(self, percent: str, work: str, errors: str, temps: str, message: str) -> bool:
        if errors != self.errors:
            self.errors, self.flags = errors, re.sub(r"[1-9]\d*", "1", errors)
        trouble = (self.flags, "-1 " in work, message)
        news, self.trouble = trouble != self.trouble, trouble
        if percent != self.percent:
            if float(percent) < float(self.percent or 0):  # another run
                news, self.temps, self.peaks = True, "", []
            self.percent = percent
        if temps != self.temps:
            now = [int(degrees or 0) for degrees in re.findall(r"(\d{1,9}) C|--", temps)]
            peaks = [max(pair) for pair in zip_longest(now, self.peaks, fillvalue=0)]
            news, self.temps, self.peaks = news or peaks != self.peaks, temps, peaks
        return news


def thin_text(text: str, name: str = "The log") -> str:
    """Thin a log in memory. Each record that is kept gets a line of its own, with its wrapper's prefix."""
    lines = (found[0] for found in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))
    return "".join(_thin(lines, name)) if _SIGN in text else text


def read_thinned(chunks: Iterator[bytes], name: str, limit: int) -> tuple[bytes, Original | None]:
    """Read a log, thinning it on the way if it is a long one of gpu_burn. At most `limit` bytes are kept."""
    head: list[bytes] = []
    size, burns = 0, False
    for chunk in chunks:
        head.append(chunk)
        size += len(chunk)
        burns = burns or _SIGN.encode() in chunk.replace(b"\0", b"")
        if burns and size > WHOLE_BYTES:
            break
        if size > limit:
            raise _too_large(name, limit)
    else:
        return b"".join(head), None
    wide = head[0].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    source = _Hashed(chain(head, chunks))
    # Latin-1 hands every other encoding on byte for byte.
    text = io.TextIOWrapper(io.BufferedReader(source, MB), "utf-16" if wide else "latin-1", "replace", "")
    kept = bytearray()
    for line in _thin(iter(partial(text.readline, MB), ""), name):
        kept += line.encode("utf-8" if wide else "latin-1")
        if len(kept) > limit:
            raise _too_large(name, limit)
    original = Original(source.size, source.sha256.hexdigest())
    note = (
        f"\n#### fieldkit thinned from bytes={original.size} sha256={original.sha256}: "
        "progress records of gpu_burn that showed nothing new are left out\n"
    )
    return bytes(kept) + note.encode(), original


def _too_large(name: str, limit: int) -> BadInput:
    return BadInput(
        f"{name} holds more than the limit of {limit / MB:g} MB, apart from any progress records of "
        "gpu_burn. Check that it is the right one."
    )


def _thin(lines: Iterable[str], name: str) -> Iterator[str]:
    """`lines` end in CR or LF. A wrapper's prefix comes only after an LF, so it is carried to each record."""
    stretches: dict[str, _Stretch] = {}
    label = bare = ""  # `bare` is a line of only a prefix, which is dropped if a record follows
    stretch, stretch_label, others = None, "", 0
    for line in _rejoined(lines):
        record = _RECORD.match(line) if _SIGN in line else None
        if record and (not record[1] or _LABEL.fullmatch(record[1])):
            own, percent, work, errors, temps, message = record.groups()
            label, bare, others = own or label, "", others - 1
            if stretch is None or label != stretch_label:
                if len(stretches) > MAX_ENTRIES:  # prefixes that never repeat would fill the memory
                    yield from _held(stretches)
                stretch, stretch_label = stretches.setdefault(re.sub(_CLOCK, "", label), _Stretch()), label
            whole = line if own else label + line
            if message and (tag := _MPI_TAG.search(message)):  # mpirun tags each write, in mid-line too
                message, whole, label = message[: tag.start()], whole.rpartition(tag[0])[0], tag[0]
            moved = percent != stretch.percent
            news = stretch.is_news(percent, work, errors, temps, message)
            if stretch.held and (moved or news):
                yield stretch.held.rstrip("\r\n") + "\n"
            stretch.held = "" if news else whole
            if news:
                yield whole.rstrip("\r\n") + "\n"
        else:
            others += 1
            found = _LABEL.match(line)
            label = found[0] if found else label
            yield bare
            bare = line if found and line[found.end() :] == "\r" else ""
            if not bare and not line.isspace():
                yield from _held(stretches)
                stretch = None
                yield line
            elif not bare and stretch is None:
                yield line
        if others > _MAX_OTHER_LINES:
            raise BadInput(f"{name} holds more than the limit of {_MAX_OTHER_LINES:,} lines. Give a part.")
        if line[-1] == "\n":
            label = ""
    yield from _held(stretches)
    yield bare


def _held(stretches: dict[str, _Stretch]) -> list[str]:
    """End every stretch, and give the last record of each."""
    last = [one.held.rstrip("\r\n") + "\n" for one in stretches.values() if one.held]
    stretches.clear()
    return last


def _rejoined(lines: Iterable[str]) -> Iterator[str]:
    """Mend the records that `srun -l` cut in two."""
    cut: dict[str, str] = {}
    label, length = "", 0
    for line in lines:
        size = len(line)
        if not length:
            label = found[0] if (found := _SRUN_LABEL.match(line)) else ""
            if label in cut:
                line = label + cut.pop(label) + line[len(label) :]
        length += size
        if line[-1] == "\n":
            was_cut = label and length == len(label) + _SRUN_MESSAGE + 1 and not line.endswith("\r\n")
            length = 0
            if was_cut:
                cut[label] = line[:-1].removeprefix(label)
                continue
        yield line
    yield from (f"{label}{part}\n" for label, part in cut.items())


class _Hashed(io.RawIOBase):
    """A stream of chunks, which are counted and hashed as they pass."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.left = chunks, memoryview(b"")
        self.size, self.sha256 = 0, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.left:
            self.left = memoryview(next(self.chunks, b""))
            self.size += len(self.left)
            self.sha256.update(self.left)
        part, self.left = self.left[: len(buffer)], self.left[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
