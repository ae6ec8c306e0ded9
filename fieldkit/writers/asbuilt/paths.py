"""Names the files of an as-built pack, so that it can be copied to Windows from any system."""

import hashlib
import unicodedata

from fieldkit.common.errors import BadInput
from fieldkit.files import safe_name
from fieldkit.writers.asbuilt import manifest

WINDOWS_LONGEST = 259  # 260 with the closing NUL
LONGEST = 160  # inside the pack, which leaves 98 for the folder that it is copied to
_LEAST = 100


def length(text: str) -> int:
    """A length as Windows counts it: an emoji is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def longest_in(folder: str) -> int:
    """The longest path of a pack that is written in this folder on Windows."""
    room = WINDOWS_LONGEST - length(folder) - 1
    if room < _LEAST:
        raise BadInput(
            f"That folder's path is {_LEAST - room} characters too long: Windows could not open the files "
            "inside it. Export to a folder nearer the top of the drive."
        )
    return min(room, LONGEST)


def _fitted(name: str, most: int) -> str:
    """A safe name. One that is too long keeps its two ends, where names differ, around a hash of it all."""
    name = unicodedata.normalize("NFC", name)
    fitted, kept = safe_name(name), min(most, len(name)) // 2
    while length(fitted) > most:
        mark = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:4]
        fitted = safe_name(f"{name[:kept]}~{mark}~{name[len(name) - kept :]}" if kept else mark)
        kept -= 1
    return fitted


class Paths:
    """Gives out paths that are short enough, and unique even on a disk that ignores letter case."""

    def __init__(self, longest: int = LONGEST) -> None:
        self._longest = longest
        self._taken: set[str] = set()
        self._folders: dict[str, str] = {}

    def rack(self, name: str) -> str:
        return self._free("racks", name, self._longest * 3 // 10)

    def evidence(self, rack: str, step: str, item: str) -> str:
        """The folder for the evidence of a step, or of one of its items. It leaves room for a file's name."""
        share = self._longest // 5
        place = self._folder(f"{rack}/evidence", step, share)
        return self._folder(place, item, self._room(place) - share - 1) if item else place

    def file(self, place: str, name: str) -> str:
        return self._free(place, name, self._room(place))

    def _room(self, place: str) -> int:
        return self._longest - length(place) - 1

    def _folder(self, place: str, name: str, most: int) -> str:
        key = f"{place}/{_fitted(name, most)}"
        if key not in self._folders:
            self._folders[key] = self._unused(place, name, "", most)
        return self._folders[key]

    def _free(self, place: str, name: str, most: int) -> str:
        whole = unicodedata.normalize("NFC", name).replace("/", "_") or "_"
        before, dot, after = whole.rpartition(".")
        ending = dot + after if before and after.isalnum() and length(after) < 8 else ""
        stem = whole.removesuffix(ending)
        if manifest.is_litter(safe_name(stem) + ending):
            stem = f"_{safe_name(stem)}"
        return self._unused(place, stem, ending, most)

    def _unused(self, place: str, stem: str, ending: str, most: int) -> str:
        copy, end = 1, ending
        while (path := f"{place}/{_fitted(stem, most - length(end))}{end}").casefold() in self._taken:
            copy += 1
            end = f"-{copy}{ending}"
        self._taken.add(path.casefold())
        return path
