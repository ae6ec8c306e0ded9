"""Packs as people zip them."""

import zipfile

STRAYS = ("~$readings.xlsx", "racks/Thumbs.db", ".DS_Store", ".~lock.fibres.csv#")


class _Unflagged(zipfile.ZipInfo):
    def _encodeFilenameFlags(self):
        return self.filename.encode(), self.flag_bits


def files_of(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def zipped(path, files, method=zipfile.ZIP_DEFLATED, *, utf8_flag=True):
    """Write a zip. A content of None leaves the file out."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr((zipfile.ZipInfo if utf8_flag else _Unflagged)(name), content, method, 1)
    return path
