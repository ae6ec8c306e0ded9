"""Build a kit for a laptop with no network. A portable one brings its own Python, and needs no install.

python3 packaging/kit.py windows --portable --out DIR
python3 packaging/kit.py linux --out DIR --python 3.13
"""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from bootstrap import PYTHON, ROOT, VENV, install
from wheel_check import build_wheel
from wheels import SYSTEMS, download

PYTHONS = ("3.11", "3.12", "3.13")
HERE = ROOT / "packaging"


def add_installer(kit: Path, own: Path, system: str, pythons: list[str]) -> None:
    (kit / "wheels").mkdir()
    shutil.copy(own, kit / "wheels")
    for python in pythons:
        print(f"Fetching the wheels for Python {python} on {system}.", file=sys.stderr)
        for wheel in download(own, system, python, kit.parent / python, also="pip"):
            shutil.copy(wheel, kit / "wheels")
    shutil.copy(HERE / "install.py", kit)
    (kit / "PYTHONS").write_text(" ".join(pythons), "ascii")


def add_docs(kit: Path) -> None:
    """A crew with no network has only these pages, so their links must hold."""
    for folder in ("docs", "assets/screenshots"):
        shutil.copytree(ROOT / folder, kit / folder)
    shutil.copy(ROOT / "README.md", kit)


def add_checksums(kit: Path) -> None:
    files = sorted(path for path in kit.rglob("*") if path.is_file())
    sums = (f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.relative_to(kit).as_posix()}\n" for f in files)
    (kit / "SHA256SUMS").write_text("".join(sums), "utf-8", newline="\n")


def build(system: str, pythons: list[str], out: Path, *, portable: bool) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        own = build_wheel(work)
        kit = work / f"fieldkit-{own.name.split('-')[1]}-{system}{'-portable' if portable else ''}"
        add_docs(kit)
        shutil.copy(HERE / "check.py", kit)
        if system == "linux":
            shutil.copy(HERE / "99-fieldkit.rules", kit)
        if portable:
            from portable import add_program

            add_program(kit, own, system)
        else:
            add_installer(kit, own, system, pythons)
        add_checksums(kit)
        if portable and system == "linux":  # not every unzip keeps the bit that lets a program run
            archive = work / f"{kit.name}.tar.gz"
            with tarfile.open(archive, "w:gz", compresslevel=5) as tar:
                tar.add(kit, kit.name)
        else:
            archive = Path(shutil.make_archive(str(kit), "zip", work, kit.name))
        out.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(archive, out / archive.name))


def main() -> int:
    parser = argparse.ArgumentParser(description="Build a kit for a laptop with no network.")
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the kit's archive")
    python = parser.add_mutually_exclusive_group()
    python.add_argument("--portable", action="store_true", help="include Python, so nothing is installed")
    python.add_argument("--python", nargs="+", default=list(PYTHONS), help="the laptops' Python versions")
    arguments = parser.parse_args()
    if Path(sys.prefix).resolve() != VENV.resolve():
        install("kit")
        return subprocess.run([PYTHON, __file__, *sys.argv[1:]], check=False).returncode
    print(build(arguments.system, arguments.python, arguments.out, portable=arguments.portable))
    return 0


if __name__ == "__main__":
    sys.exit(main())
