"""Logs from a file, a folder, an archive, a folder of archives or a paste."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fieldkit.common.errors import BadInput, NotSaved
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import MB, read_limited
from fieldkit.readers.archives import ArchiveFile, Bounds, read_bundle
from fieldkit.readers.node_logs import MAX_BYTES, read_log, tool_names
from fieldkit.rules.steps.log.node_matching import NodeCapture
from fieldkit.rules.steps.log.outputs import tool
from fieldkit.rules.steps.log.requirements import listed

MAX_FILES = 5_000
MAX_TOTAL_BYTES = 512 * MB
_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip")


class LogFile(NamedTuple):
    """A log file as it will be attached to an attempt."""

    name: str
    content: bytes
    mark: str


@dataclass
class Logs:
    """Everything that was read from the given files."""

    captures: list[NodeCapture] = field(default_factory=list)
    files: dict[str, LogFile] = field(default_factory=dict)  # by each capture's `file`
    unknown: list[str] = field(default_factory=list)  # files of no tool that is known
    damaged: list[str] = field(default_factory=list)  # messages for those that could not be read

    @property
    def tools(self) -> str:
        return listed(dict.fromkeys(tool(output) for capture in self.captures for output in capture.outputs))


def read_paths(paths: Sequence[Path], report: Reporter = silent) -> Logs:
    """Read logs from files, folders and archives."""
    members: list[ArchiveFile] = []
    for path in paths:
        room = MAX_TOTAL_BYTES - sum(len(member.content) for member in members)
        found = read_bundle(path, Bounds(MAX_FILES, MAX_BYTES, room))
        # The folder's or archive's own name may be all that says whose logs these are.
        if path.is_dir() or len(found) != 1:
            members += [
                ArchiveFile(f"{path.resolve().name}/{member.name}", member.content) for member in found
            ]
        else:
            name = f"{path.resolve().parent.name}/{path.name}" if len(paths) > 1 else path.name
            packed = path.name.lower().endswith(_ARCHIVES)
            members.append(ArchiveFile(name, read_limited(path, MAX_BYTES) if packed else found[0].content))
    return read_members(members, ", ".join(map(str, paths)), report)


def read_paste(text: str) -> Logs:
    """Read logs from pasted text."""
    content = text.encode(errors="replace")
    if len(content) > MAX_BYTES:
        raise BadInput(f"The paste is larger than the limit of {MAX_BYTES // MB} MB. Paste less at a time.")
    return read_members([ArchiveFile("pasted.log", content)], "The paste")


def read_members(members: Sequence[ArchiveFile], what: str, report: Reporter = silent) -> Logs:
    """Read logs from files in memory, unpacking archives. `what` names them in errors."""
    logs, room, count = Logs(), MAX_TOTAL_BYTES, MAX_FILES
    for done, member in enumerate(members):
        report(done, len(members), member.name)
        try:
            inner = _unpacked(member, Bounds(count, MAX_BYTES, room))
            for part in inner:
                # An archive of one log is the smaller thing to keep.
                _add(logs, part, member if len(inner) == 1 else part)
        except BadInput as error:
            logs.damaged.append(str(error))
            # What a refused archive inflated is not known, so it is charged a whole file.
            room -= MAX_BYTES if "limit" in str(error) else 0
        else:
            room, count = room - sum(len(part.content) for part in inner), count - len(inner)
        if room < 0 or count < 0:
            raise BadInput(
                f"{what} unpacks to more than {MAX_TOTAL_BYTES // MB} MB or {MAX_FILES:,} files. "
                "Give one rack's logs at a time."
            )
    if not logs.captures:
        unknown = f"{what} holds no log that is recognised. fieldkit reads {', '.join(tool_names())}."
        raise BadInput(" ".join(logs.damaged[:3]) or unknown)
    return logs


def _add(logs: Logs, log: ArchiveFile, kept: ArchiveFile) -> None:
    name = log.name
    if not log.content.strip():
        logs.damaged.append(f"{name} is empty. Capture it again, with 2>&1 to keep any error.")
        return
    while name in logs.files:  # an archive can hold one name twice
        name += "+"
    try:
        captures = read_log(log.content, name)
    except BadInput as error:
        logs.damaged.append(str(error))
        return
    if captures:
        logs.captures += captures
        # Marked by its text, so that a log is still known after it was saved in another encoding or repacked.
        logs.files[name] = LogFile(PurePosixPath(kept.name).name, kept.content, f"log:{captures[0].digest}")
    else:
        logs.unknown.append(name)


def _unpacked(member: ArchiveFile, bounds: Bounds) -> list[ArchiveFile]:
    if not member.name.lower().endswith(_ARCHIVES):
        return [member]
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.archive")
            path.write_bytes(member.content)
            inner = read_bundle(path, bounds)
    except BadInput as error:
        raise BadInput(str(error).replace(str(path), member.name)) from None
    except OSError as error:
        raise NotSaved(f"Cannot unpack {member.name}: {error.strerror}. Free some space.") from error
    if len(inner) == 1:
        return [ArchiveFile(member.name, inner[0].content)]
    return [ArchiveFile(f"{member.name}/{part.name}", part.content) for part in inner]
