"""Finds where to sync on each removable drive that is plugged in."""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fieldkit import drives
from fieldkit.sync.remote import MARKER, ROOT

_MOST_FOLDERS = 200


@dataclass(frozen=True)
class Stick:
    drive: drives.Drive
    address: str

    def holds(self, address: str) -> bool:
        return Path(address).is_relative_to(self.drive.path)


def plugged_in() -> list[Stick]:
    """The places at or just below the top of each drive, so that a crew meets in one. Or else its top."""
    return [
        Stick(drive, str(folder))
        for drive in drives.removable()
        for folder in _places(drive.path) or [drive.path]
    ]


def _places(top: Path) -> list[Path]:
    folders = [top]
    with suppress(OSError), os.scandir(top) as entries:
        folders += sorted(Path(entry) for entry in islice(filter(os.DirEntry.is_dir, entries), _MOST_FOLDERS))
    return [folder for folder in folders if os.path.isfile(folder / ROOT / MARKER)]  # noqa: PTH113
