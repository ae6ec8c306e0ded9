"""Saves to paths that a user names. Without --force, only fieldkit's own unedited files are replaced."""

import os
from collections.abc import Iterator
from pathlib import Path

from fieldkit import file_marks
from fieldkit.actions.project.key_files import LAPTOP_KEY, SUPERVISOR_KEYS, WITNESS_KEYS
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.common.errors import BadInput
from fieldkit.files import MB, asset, read_limited, write_atomic
from fieldkit.rules.steps.log.commands import COLLECTOR
from fieldkit.write_errors import check_name

_MAX_BYTES = 500 * MB


def save(path: Path, content: bytes, *, force: bool = False, private: bool = False) -> None:
    check(path, force=force or holds(path, content))
    write_atomic(path, content, private=private)


def holds(path: Path, content: bytes) -> bool:
    return _read(path) == content


def check(path: Path, *, force: bool = False) -> None:
    if (why := at_stake(path)) and not force:
        raise BadInput(f"{why} Name a new file, or add --force to replace it.")


def at_stake(path: Path) -> str:
    """The reason to ask before replacing this file, or "". Raises if it must never be replaced."""
    from fieldkit.sync import invitation

    check_name(path)
    if not os.path.exists(path):  # noqa: PTH110 - the write reports a path that cannot be reached
        return ""
    if not path.is_file():
        raise BadInput(f"{path} is not a file. Name a file.")
    if _is_part_of_project(path.resolve()):
        raise BadInput(f"{path} is part of a project, and is never replaced. Name a new file.")
    content = _read(path)
    if content is not None and (not content or file_marks.is_intact(content) or content in _stock_files()):
        return ""
    if content and b'"pem"' in content[:1000]:
        return f"{path} holds a supervisor's key, and may be its only copy."
    if invitation.is_one(path):
        return ""
    return f"{path} exists already, and is not as fieldkit wrote it. It may hold your own work."


def _read(path: Path) -> bytes | None:
    try:
        return read_limited(path, _MAX_BYTES)
    except BadInput:
        return None


def _is_part_of_project(path: Path) -> bool:
    if path.parent.name in (SUPERVISOR_KEYS, WITNESS_KEYS):
        return holds_project(path.parent.parent)
    return (path.name.startswith(DATABASE) or path.name == LAPTOP_KEY) and holds_project(path.parent)


def _stock_files() -> Iterator[bytes]:
    """The contents of the bundled files that a user can save under any name."""
    from fieldkit.readers.procedures import BUILT_IN, built_in_path

    yield collector()
    yield from (built_in_path(name).read_bytes() for name in BUILT_IN)


def collector() -> bytes:
    # A Windows checkout may have CRLF line ends, which sh cannot read.
    return asset(COLLECTOR).read_bytes().replace(b"\r\n", b"\n")
