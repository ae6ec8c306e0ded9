"""Tells this laptop's own disk from removable media. An unplugged stick leaves its mount point behind."""

import os
import re
from contextlib import suppress
from pathlib import Path

_MOUNTS, _BLOCKS = Path("/proc/self/mounts"), Path("/sys/class/block")
_MEMORY = ("tmpfs", "ramfs")


def is_own(path: Path, *beside: Path) -> bool:
    """Whether a path is in memory, or on the disk of the system, the home folder or a path in `beside`."""
    home = Path(os.path.expanduser("~"))
    try:
        ours = (_disks(known) for known in (Path(os.sep), home, *beside))
        return not _disks(path).isdisjoint({*_MEMORY}.union(*ours))
    except OSError:  # whatever is wrong with it, the write reports
        return False


def mount_point(path: Path) -> str:
    """Return the mount point that a path is under."""
    path = _real(path)
    return str(next((one for one in (path, *path.parents) if os.path.ismount(one)), path.anchor))


def file_system(path: Path) -> str:
    """Linux's name for a path's file system, such as "ext4". Empty on other systems."""
    return _mounted(_real(path))[1]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _nearest(path: Path) -> Path:
    return next((one for one in (path, *path.parents) if os.path.exists(one)), path)  # noqa: PTH110


def _disks(path: Path) -> set[object]:
    """Identify a path's volume and, on Linux, the physical drives under it."""
    path = _nearest(_real(path))
    found: set[object] = {path.stat().st_dev}
    source, kind = _mounted(path)
    if kind in _MEMORY:
        found.add(kind)
    elif source.startswith("/dev/"):
        with suppress(OSError):
            found |= _drives(_real(Path(source)).name)
    return found


def _mounted(path: Path) -> tuple[str, str]:
    """The device and the file system that a real path is on. Both are empty except on Linux."""
    mounts = {}
    with suppress(OSError, ValueError):
        for line in _MOUNTS.read_text(encoding="utf-8", errors="surrogateescape").splitlines():
            source, point, kind = line.split()[:3]
            mounts[re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point)] = source, kind
    return next((mounts[one] for one in map(str, (path, *path.parents)) if one in mounts), ("", ""))


def _drives(device: str) -> set[str]:
    block = _real(_BLOCKS / device)
    if (block / "partition").exists():
        return _drives(block.parent.name)
    return {drive for below in block.glob("slaves/*") for drive in _drives(below.name)} or {device}
