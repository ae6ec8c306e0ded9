"""Find the shared libraries that a kit's binaries load, and that a bare laptop does not have."""

import re
from pathlib import Path

import pefile
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

_BINARY = re.compile(r".*\.(exe|dll|pyd|so[.\d]*)|python3\.\d+", re.IGNORECASE)
# Windows 10's own, without the Visual C++ runtime. Wine has that too, and would hide its absence.
_WINDOWS = (
    r"api-ms-win-.*|advapi32|bcrypt|bcryptprimitives|crypt32|gdi32|iphlpapi|kernel32|ntdll|ole32|oleaut32|pdh"
    r"|powrprof|propsys|psapi|rpcrt4|secur32|shell32|user32|userenv|version|ws2_32"
)
# What every manylinux wheel may take from the system.
_LINUX = r"ld-linux-x86-64|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|util)"
_ON_EVERY_LAPTOP = re.compile(rf"({_WINDOWS})\.dll|({_LINUX})\.so[.\d]*")


def _loaded_by(binary: Path) -> list[str]:
    with binary.open("rb") as file:
        if file.read(2) == b"MZ":
            with pefile.PE(binary, fast_load=True) as windows:
                windows.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
                return [entry.dll.decode() for entry in getattr(windows, "DIRECTORY_ENTRY_IMPORT", ())]
        dynamic = (part for part in ELFFile(file).iter_segments() if isinstance(part, DynamicSegment))
        return [vars(tag)["needed"] for part in dynamic for tag in part.iter_tags("DT_NEEDED")]


def lacking(folder: Path) -> dict[str, Path]:
    """Map each missing library's name, in lower case, to a binary that loads it."""
    binaries = [path for path in folder.rglob("*") if _BINARY.fullmatch(path.name) and path.is_file()]
    present = {path.name.lower() for path in binaries}
    needed = {name.lower(): path for path in binaries for name in _loaded_by(path)}
    return {
        name: path
        for name, path in needed.items()
        if name not in present and not _ON_EVERY_LAPTOP.fullmatch(name)
    }
