"""Why a file cannot be written, and the way out."""

import errno
import os
import re
import sys
from pathlib import Path

from fieldkit.common.errors import BadInput, NotSaved

_FORBIDDEN = re.compile(r'[\x00-\x1f<>:"|?*]')
DEVICE = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE)

_ON_WINDOWS = sys.platform == "win32"
_MAX_PATH = 260
_SPACE = "Free some space, or choose another folder."
_NAME = 'This disk may not take that name. Choose one without any of < > : " | ? *'
_SHORTER = "The path is too long. Choose a shorter name, or a folder nearer the top of the disk."
_NO_FOLDER = "Part of that path is a file. Choose another folder."
_CURES = {
    errno.ENOSPC: _SPACE,
    errno.EDQUOT: _SPACE,
    errno.EFBIG: "It is too large for this disk. Choose another.",
    errno.EINVAL: _NAME,
    errno.EILSEQ: _NAME,
    errno.ENAMETOOLONG: _SHORTER,
    errno.ENOTDIR: _NO_FOLDER,
    errno.EEXIST: _NO_FOLDER,
    errno.EISDIR: "That is a folder. Name a file.",
    errno.EROFS: "The disk is write-protected. Choose another.",
    errno.ENOENT: "Check that the stick or share is there, or choose another folder.",
}
# Python files these of Windows' codes under an errno that says something else.
_WINDOWS_CODES = {
    19: errno.EROFS,
    21: errno.ENOENT,
    39: errno.ENOSPC,
    206: errno.ENAMETOOLONG,
    223: errno.EFBIG,
}
_WINDOWS_BAD_NAME = 123


def check_name(path: Path) -> None:
    """Refuse a name that Windows cannot give to a file, or takes for a device or a hidden stream."""
    if not _ON_WINDOWS:
        return
    for part in (path, *path.parents):
        if found := _FORBIDDEN.search(part.name):
            why = f"Windows allows no {found[0]!r} in a name"
        elif found := DEVICE.fullmatch(part.name):
            why = f"{found[1].upper()} is a device to Windows"
        else:
            continue
        # Windows 11 can make a folder such as aux.data, and what is kept there must stay usable.
        if not os.path.isdir(part):  # noqa: PTH112 - this one never raises
            raise BadInput(f"Cannot write {path}: {why}. Choose another name.")


def not_saved(what: str, error: OSError) -> NotSaved:
    """`what` begins the message, such as "Cannot write a.pdf"."""
    return NotSaved(f"{what}: {str(error.strerror or error).rstrip('.')}. {_cure(error)}")


def _cure(error: OSError) -> str:
    windows = getattr(error, "winerror", None) or 0
    code = _WINDOWS_CODES.get(windows, error.errno or 0)
    if code == errno.EINVAL and windows not in (0, _WINDOWS_BAD_NAME):
        code = errno.EIO  # EINVAL also stands for every code that Python does not know
    names = [name for name in (error.filename, error.filename2) if isinstance(name, str | Path)]
    if _ON_WINDOWS and code == errno.ENOENT and any(len(str(Path(n).absolute())) >= _MAX_PATH for n in names):
        return _SHORTER
    if code in (errno.EACCES, errno.EPERM):
        return "Close it in any other program, or choose a folder that you may write to."
    return _CURES.get(code, "Check the disk, or choose another folder.")
