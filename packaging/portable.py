"""Lay out a portable kit's program: CPython, the wheels, bytecode, licences and the launcher."""

import shutil
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import conda
from binaries import lacking
from bootstrap import ROOT, quietly
from licences import add_licences
from wheels import download

# readline, nis and _crypt would bring GPL and LGPL libraries. The rest are only large.
_UNUSED = shutil.ignore_patterns(
    *("readline.*", "nis.*", "_crypt.*", "_curses*", "curses", "_tkinter.*", "tkinter", "turtle*", "idlelib"),
    *("test", "_test*", "*_test.*", "xx*", "_xx*", "_msi.*", "winsound.*", "ensurepip", "venv", "lib2to3"),
    *("config-*", "site-packages", "__pycache__", "*.pdb", "*.orig"),
)
# lxml has the LGPL's iconv built in. pyHanko wants it only for XMP metadata, and signs and checks without.
_LEFT_OUT = "lxml-"
_LONGEST_PATH = 160  # leaves 100 of Windows' 260 characters for the folder that it is unzipped in


def add_program(kit: Path, own: Path, system: str) -> None:
    work, home = kit.parent, kit / "python"
    print(f"Fetching Python and the wheels for {system}.", file=sys.stderr)
    packages = conda.python(work / "target", system)
    library = (_windows if system == "windows" else _linux)(kit, packages["python"].folder)
    # This Python does not look for the system's time zones.
    for wheel in [own, *download(own, system, conda.VERSION, work / "wheels", also="tzdata")]:
        if not wheel.name.startswith(_LEFT_OUT):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(
                    library / "site-packages", [n for n in archive.namelist() if ".data/" not in n]
                )
    used = _add_libraries(home, home if system == "windows" else home / "lib", packages.values())
    add_licences(kit, {packages["python"], *used}, library / "site-packages")

    print("Compiling.", file=sys.stderr)
    conda.python(work / "host")
    python = work / "host" / ("python.exe" if sys.platform == "win32" else "bin/python")
    # Unzipping changes the files' times, and the folder may be read-only, so the bytecode is never rechecked.
    options = ("-q", "-j0", "--invalidation-mode", "unchecked-hash", "-s", kit)
    if output := quietly(python, "-I", "-m", "compileall", *options, library):
        sys.exit(output)
    longest = max((str(path.relative_to(work)) for path in kit.rglob("*")), key=len)
    if system == "windows" and len(longest) > _LONGEST_PATH:
        sys.exit(f"{longest} is longer than {_LONGEST_PATH} characters, so Windows may not unzip it.")


def _windows(kit: Path, python: Path) -> Path:
    home = kit / "python"
    for name in ("Lib", "DLLs"):
        shutil.copytree(python / name, home / name, ignore=_UNUSED)
    for name in ("python.exe", "python3.dll"):
        shutil.copy(python / name, home)
    # With this file, Python ignores the registry, the PYTHON variables and any other copy of itself.
    search = home / f"python{conda.VERSION.replace('.', '')}._pth"
    search.write_text("DLLs\nLib\nLib/site-packages\n", "ascii")
    launcher = (ROOT / "packaging" / "launchers" / "fieldkit.cmd").read_text("ascii")
    (kit / "fieldkit.cmd").write_text(launcher, "ascii", newline="\r\n")
    return home / "Lib"


def _linux(kit: Path, python: Path) -> Path:
    home, name = kit / "python", f"python{conda.VERSION}"
    shutil.copytree(python / "lib" / name, home / "lib" / name, ignore=_UNUSED)
    (home / "bin").mkdir()
    shutil.copy(python / "bin" / name, home / "bin")
    Path(shutil.copy(ROOT / "packaging" / "launchers" / "fieldkit", kit)).chmod(0o755)
    return home / "lib" / name


def _add_libraries(home: Path, folder: Path, packages: Iterable[conda.Package]) -> set[conda.Package]:
    """Copy in each shared library that a binary loads, and return the packages that they came from."""
    offered = {PurePosixPath(file).name.lower(): (p, p.folder / file) for p in packages for file in p.files}
    used = set()
    while missing := lacking(home):
        for name, binary in missing.items():
            if name not in offered:
                sys.exit(f"{binary.name} loads {name}, which neither the kit nor a bare laptop has.")
            package, path = offered[name]
            shutil.copy(path, folder)
            used.add(package)
    return used
