"""Photos as a phone saves them: what is in a folder, and what identifies each picture."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit.common.errors import BadInput
from fieldkit.readers.qr_codes import SEARCH_PIXELS, is_heic, open_picture, texts_in
from fieldkit.rules.model.photo import Photo
from fieldkit.rules.records.ids import CABLE, PREFIX, RACK, id_in, natural

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_FILES = 20_000
ENDINGS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp")
_VIDEOS = (".mp4", ".mov", ".m4v", ".3gp", ".avi", ".mkv", ".webm")
_RAW = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf")
_THUMBNAILS = re.compile(r"\.?thumb(nail)?s?(\.db)?|@eadir|.*\.thm")
_MAKE, _MODEL, _EXIF, _TAKEN, _SUBSECONDS = 0x010F, 0x0110, 0x8769, 0x9003, 0x9291
_TIME = re.compile(r"([12]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)")

# Phones write odd EXIF data. Photos are read in threads, where `catch_warnings` does not hold.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")


def files_under(paths: Iterable[Path]) -> list[tuple[Path, str]]:
    """List the files named and those in the folders named, each with why it is no photo, or ""."""
    found: dict[Path, str] = {}
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 - it never raises
            raise BadInput(f"{path} does not exist. Check the name, or copy the photos from the phone first.")
        for file, why in _walk(path) if path.is_dir() else [(path, _no_photo(path.name, named=True))]:
            found[file] = why
            if len(found) > MOST_FILES:
                raise BadInput(f"{path} brings the files to over {MOST_FILES:,}. Name a smaller folder.")
    return list(found.items())


def _walk(top: Path) -> Iterator[tuple[Path, str]]:
    errors: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=errors.append):
        for name in sorted(folders, key=natural):
            folders.remove(name)
            path = Path(folder, name)
            if why := "A link to a folder" if path.is_symlink() else _set_aside(name):
                yield path, why
            else:
                folders.append(name)
        # Of two copies, the one with the shorter name comes first and is kept.
        for name in sorted(files, key=lambda name: (natural(Path(name).stem), name)):
            yield Path(folder, name), _no_photo(name, named=False)
    yield from ((Path(error.filename), f"Cannot be opened: {error.strerror}") for error in errors)


def _set_aside(name: str) -> str:
    if _THUMBNAILS.fullmatch(name.lower()):
        return "Thumbnails"
    if name.lower().startswith((".trash", "$recycle")):
        return "Deleted on the phone"
    return "Hidden" if name.startswith(".") or name == "__MACOSX" else ""


def _no_photo(name: str, *, named: bool) -> str:
    """A file that a person names is judged by its content, unless its ending rules it out."""
    ending = Path(name).suffix.lower()
    if ending in _VIDEOS:
        return "A video"
    if ending in _RAW:
        return "A camera's raw file"
    return "" if named else _set_aside(name) or ("" if ending in ENDINGS else "Not a photo")


def read_photo(name: str, content: bytes) -> Photo:
    """Describe a photo. HEIC cannot be decoded, so it has no labels. Raise BadInput if it is no picture."""
    digest = sha256(content).hexdigest()
    if is_heic(content):
        if not {b"meta", b"mdat"} <= _boxes(content):
            raise BadInput(f"{name} is not a whole picture. Copy it again.")
        return Photo(name, digest)
    picture = open_picture(content, name, "L", SEARCH_PIXELS, upright=False)
    found = (id_in(text) for text in texts_in(picture) if text.startswith(PREFIX))
    labels = sorted({one for one in found if one and one.startswith((RACK, CABLE))})
    taken, shot = _exposure(picture)
    marks = [
        repr(picture.size).encode() + picture.tobytes(),
        *([shot.encode(errors="replace")] if shot else ()),
    ]
    return Photo(name, digest, tuple(sha256(mark).hexdigest()[:32] for mark in marks), tuple(labels), taken)


def _exposure(picture: "Image") -> tuple[str, str]:
    """When it was taken, and what tells this exposure from any other, even after a crop or a resize."""
    with suppress(Exception):  # damaged EXIF data raises many types, and spoils no picture
        exif = picture.getexif()
        detail = exif.get_ifd(_EXIF)
        if time := _TIME.match(str(detail.get(_TAKEN))):
            taken = "{}-{}-{} {}".format(*time.groups())
            # Without the fraction of a second, the frames of a burst would be one photo.
            fraction = str(detail.get(_SUBSECONDS, "")).strip("\0 ")
            shot = f"{exif.get(_MAKE)} {exif.get(_MODEL)} {taken}.{fraction}"
            return taken, shot if fraction.strip("0") else ""
    return "", ""


def _boxes(content: bytes) -> set[bytes]:
    """The types of a HEIC file's outermost boxes. A box that is cut off is not among them."""
    found: set[bytes] = set()
    at = 0
    while at + 8 <= len(content) and len(found) < 64:
        size = int.from_bytes(content[at : at + 4])
        size = int.from_bytes(content[at + 8 : at + 16]) if size == 1 else size or len(content) - at
        if size < 8 or at + size > len(content):
            break
        found.add(content[at + 4 : at + 8])
        at += size
    return found


def thumbnail(content: bytes, pixels: int) -> "Image | None":
    """A small upright copy, or None for a picture that cannot be decoded."""
    with suppress(BadInput):
        picture = open_picture(content, "", "RGB", pixels)
        picture.thumbnail((pixels, pixels))
        return picture
    return None
