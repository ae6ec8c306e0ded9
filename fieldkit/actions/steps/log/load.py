"""Logs from a file, a folder, an archive, a folder of archives or a paste."""

import errno
import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from fieldkit.common.errors import BadInput, NotSaved
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import MB, read_limited
from fieldkit.readers.archives import ArchiveFile, Bounds, stream_bundle
from fieldkit.readers.node_logs import MAX_BYTES, read_log, tool_names
from fieldkit.readers.node_logs.shared.thinning import Original, read_thinned
from fieldkit.rules.steps.log.node_matching import NodeCapture
from fieldkit.rules.steps.log.outputs import tool
from fieldkit.rules.steps.log.requirements import listed

MAX_FILES = 5_000
MAX_TOTAL_BYTES = 512 * MB  # after thinning
MAX_STREAMED_BYTES = 4_000 * MB  # six days of gpu_burn on eight GPUs
MAX_TOTAL_STREAMED_BYTES = 40_000 * MB
_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip")


class AttachedLog(NamedTuple):
    """A log file as it will be attached to an attempt."""

    name: str
    content: bytes
    mark: str


@dataclass
class Logs:
    """Everything that was read from the given files."""

    captures: list[NodeCapture] = field(default_factory=list)
    files: dict[str, AttachedLog] = field(default_factory=dict)  # by each capture's `file`
    unknown: list[str] = field(default_factory=list)  # files of no tool that is known
    damaged: list[str] = field(default_factory=list)  # messages for those that could not be read
    thinned: dict[str, dict[str, Any]] = field(default_factory=dict)  # each original's name, size and sha256

    @property
    def unrecognised(self) -> list[str]:
        """A sentence for each unknown file."""
        return [f"{name} is no log that is recognised." for name in self.unknown]

    @property
    def tools(self) -> str:
        return listed(dict.fromkeys(tool(output) for capture in self.captures for output in capture.outputs))


@dataclass
class _Member:
    """A file that was given, as the logs in it."""

    logs: list[tuple[str, bytes, Original | None]]  # each with its name in the archive, if there is one
    archive: bytes = b""  # if it holds one whole log, it is the smaller thing to keep
    damage: tuple[str, str] | None = None  # a message, and the name that it gives this file


def read_paths(paths: Sequence[Path], report: Reporter = silent) -> Logs:
    """Read logs from files, folders and archives."""
    loader = _Loader(", ".join(map(str, paths)), report)
    members: list[tuple[str, _Member]] = []
    for path in paths:
        name = f"{path.resolve().parent.name}/{path.name}" if len(paths) > 1 else path.name
        found = stream_bundle(path, loader.bounds, partial(loader.take, within=path))
        # The folder's or archive's own name may be all that says whose logs these are.
        if path.is_dir() or len(found) != 1:
            members += [(f"{path.resolve().name}/{inner}", member) for inner, member in found]
        else:
            member = found[0][1]
            member.archive = _worth_keeping(path, member) if _is_packed(path.name) else b""
            members.append((name, member))
    return loader.logs(members)


def read_paste(text: str) -> Logs:
    """Read logs from pasted text."""
    content = text.encode(errors="replace")
    if len(content) > MAX_BYTES:
        raise BadInput(f"The paste is larger than the limit of {MAX_BYTES // MB} MB. Paste less at a time.")
    return read_members([ArchiveFile("pasted.log", content)], "The paste")


def read_members(members: Sequence[ArchiveFile], what: str, report: Reporter = silent) -> Logs:
    """Read logs from files in memory, unpacking archives. `what` names them in errors."""
    loader = _Loader(what, report)
    return loader.logs([(one.name, loader.take(one.name, io.BytesIO(one.content))) for one in members])


class _TooMuch(BadInput):
    """The limit for all the files together, which ends the reading."""


class _Loader:
    def __init__(self, what: str, report: Reporter) -> None:
        self.what, self.report = what, report
        self.bounds = Bounds(MAX_FILES, MAX_STREAMED_BYTES, MAX_TOTAL_STREAMED_BYTES)
        self.files = self.kept = self.streamed = 0

    def take(self, name: str, file: IO[bytes], within: Path | None = None) -> _Member:
        """Read an open file, which may be an archive."""
        if not _is_packed(name):
            compressed = within is not None and within.stem == name
            return _Member([("", *self._log(str(within) if compressed else name, file))])
        try:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                path = Path(folder, "log.archive")
                with path.open("wb") as copy:
                    shutil.copyfileobj(file, copy)
                return self._unpack(name, path)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EROFS, errno.EACCES, errno.ENOENT):
                raise  # the archive around it is damaged
            raise NotSaved(f"Cannot unpack {name}: {error.strerror}. Free some space.") from error

    def _unpack(self, name: str, path: Path) -> _Member:
        try:
            bounds = Bounds(MAX_FILES, MAX_STREAMED_BYTES, MAX_STREAMED_BYTES)
            found = stream_bundle(path, bounds, lambda inner, file: self._log(name, file))
        except _TooMuch:
            raise
        except BadInput as error:
            # What a refused archive inflated is not known, so it is charged a whole file.
            self._charge(MAX_BYTES if "limit" in str(error) else 0)
            return _Member([], damage=(str(error).replace(str(path), name), name))
        member = _Member([(inner if len(found) > 1 else "", *log) for inner, log in found])
        member.archive = _worth_keeping(path, member)
        self._charge(len(member.archive))
        return member

    def _log(self, name: str, file: IO[bytes]) -> tuple[bytes, Original | None]:
        def chunks() -> Iterator[bytes]:
            while chunk := file.read(MB):
                self.streamed += len(chunk)
                self._charge(0)
                self.report(0, 0, f"{name}: {self.streamed // MB:,} MB read")
                yield chunk

        content, original = read_thinned(chunks(), name, MAX_BYTES)
        self.files += 1
        self._charge(len(content))
        return content, original

    def _charge(self, size: int) -> None:
        self.kept += size
        if self.kept > MAX_TOTAL_BYTES or self.files > MAX_FILES or self.streamed > MAX_TOTAL_STREAMED_BYTES:
            raise _TooMuch(
                f"{self.what} unpacks to more than {MAX_TOTAL_BYTES // MB} MB or {MAX_FILES:,} files, or to "
                f"{MAX_TOTAL_STREAMED_BYTES // MB:,} MB of gpu_burn. Give one rack's logs at a time."
            )

    def logs(self, members: Sequence[tuple[str, _Member]]) -> Logs:
        """Parse the files that were taken."""
        logs = Logs()
        for done, (name, member) in enumerate(members):
            self.report(done, len(members), name)
            logs.damaged += [member.damage[0].replace(member.damage[1], name, 1)] if member.damage else []
            for inner, content, original in member.logs:
                _add(logs, f"{name}/{inner}" if inner else name, content, member.archive, original)
        if not logs.captures:
            unknown = (
                f"{self.what} holds no log that is recognised. fieldkit reads {', '.join(tool_names())}."
            )
            raise BadInput(" ".join(logs.damaged[:3]) or unknown)
        return logs


def _is_packed(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def _worth_keeping(archive: Path, member: _Member) -> bytes:
    whole = len(member.logs) == 1 and member.logs[0][2] is None
    return read_limited(archive, MAX_BYTES) if whole and archive.stat().st_size <= MAX_BYTES else b""


def _add(logs: Logs, name: str, content: bytes, archive: bytes, original: Original | None) -> None:
    if not content.strip():
        logs.damaged.append(f"{name} is empty. Capture it again, with 2>&1 to keep any error.")
        return
    kept_name = PurePosixPath(name).name
    while name in logs.files:  # an archive can hold one name twice
        name += "+"
    try:
        captures = read_log(content, name)
    except BadInput as error:
        logs.damaged.append(str(error))
        return
    if not captures:
        logs.unknown.append(name)
        return
    logs.captures += captures
    if original:
        logs.thinned[name] = {"name": kept_name, **original._asdict()}
        kept_name += ".thinned.log"
    # Marked by its text, so that a log is still known after it was saved in another encoding or repacked.
    logs.files[name] = AttachedLog(kept_name, archive or content, f"log:{captures[0].digest}")
