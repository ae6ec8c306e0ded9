"""Lists the drives that are plugged in, under the names that a file manager gives them."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fieldkit import disks

_MOUNTED_UNDER = ("/media", "/run/media", "/Volumes", "/mnt")
_LABELS = Path("/dev/disk/by-label")
_DISCS = ("iso9660", "cd9660")


@dataclass(frozen=True)
class Drive:
    path: Path
    name: str  # such as "KINGSTON (E:)"
    removable: bool


def attached() -> list[Drive]:
    """Every drive letter on Windows. Elsewhere, what is mounted where sticks and shares turn up."""
    try:
        import psutil

        mounted = psutil.disk_partitions(all=True)
    except (ImportError, OSError):  # a path can still be typed
        return []
    if sys.platform == "win32":
        # An empty card reader and a locked drive have a letter, but no file system.
        return [_lettered(one.mountpoint, one.opts) for one in mounted if one.fstype]
    found = {
        one.mountpoint: _mounted(one.device, Path(one.mountpoint), one.fstype)
        for one in mounted
        if any(map(PurePosixPath(one.mountpoint).is_relative_to, _MOUNTED_UNDER))
    }
    return [found[point] for point in sorted(found)]


def removable() -> list[Drive]:
    return [drive for drive in attached() if drive.removable]


def _lettered(root: str, options: str) -> Drive:
    is_removable = "removable" in options.split(",")
    label = _windows_label(root) or ("USB drive" if is_removable else "Drive")
    return Drive(Path(root), f"{label} ({root[:2]})", is_removable)


def _windows_label(root: str) -> str:
    import ctypes

    label = ctypes.create_unicode_buffer(261)
    if sys.platform == "win32":
        ctypes.windll.kernel32.GetVolumeInformationW(root, label, len(label), None, None, None, None, 0)
    return label.value


def _mounted(device: str, point: Path, kind: str) -> Drive:
    if not device.startswith("/dev/"):  # a share, which is not touched because it may hang
        return Drive(point, point.name, removable=False)
    return Drive(point, _linux_label(device) or point.name, kind not in _DISCS and not disks.is_own(point))


def _linux_label(device: str) -> str:
    with suppress(OSError):
        for link in _LABELS.iterdir():
            if os.path.realpath(link) == os.path.realpath(device):
                escaped = os.fsencode(link.name)  # udev writes a space as \x20
                label = re.sub(rb"\\x([0-9a-f]{2})", lambda code: bytes([int(code[1], 16)]), escaped)
                return label.decode(errors="replace")
    return ""
