"""Build the wheel, install it in a new environment outside the checkout, and run the demo there.

python3 packaging/wheel_check.py
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bootstrap import CONSTRAINTS, PYTHON, ROOT, VENV

_FOLDERS = {"fieldkit": "fieldkit", "assets": "fieldkit_assets"}  # in the checkout: in the wheel
_BUILD_FILES = ("pyproject.toml", "setup.py", "README.md")
_NOT_SHIPPED = shutil.ignore_patterns("__pycache__", ".*")


def run(folder: Path, *command: str | Path) -> str:
    """Run a command without the caller's PYTHON variables, and return its output. Exit if it fails."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nExit status {done.returncode}: {' '.join(map(str, command))}")
    return done.stdout + done.stderr


def build_wheel(work: Path) -> Path:
    """Build the wheel from a copy of the source, so that no earlier build gets in. Exit on any warning."""
    source = work / "source"
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=_NOT_SHIPPED)
    for name in _BUILD_FILES:
        shutil.copy(ROOT / name, source)
    log = run(work, sys.executable, "-m", "pip", "wheel", "-v", "--no-deps", "--wheel-dir", "own", source)
    if warnings := re.findall(r"(?m)^.*(?:Warning|warning): .*", log):
        sys.exit("\n".join([*warnings, "The wheel must build with no warning."]))
    return next((work / "own").iterdir())


def check_contents(wheel: Path, source: Path) -> None:
    """Exit unless the wheel holds every file of the source, less the screenshots, and no other."""
    wanted = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in _FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file() and not {"screenshots", "__pycache__"} & set(path.relative_to(source).parts)
    }
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    if wanted != shipped:
        sys.exit(f"The wheel lacks {sorted(wanted - shipped)}, and should lack {sorted(shipped - wanted)}.")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        wheel = build_wheel(work)
        check_contents(wheel, work / "source")
        python = work / "venv" / PYTHON.relative_to(VENV)
        fieldkit = python.with_stem("fieldkit")
        run(work, sys.executable, "-m", "venv", "venv")
        run(work, python, "-m", "pip", "install", "-c", CONSTRAINTS, wheel)
        run(work, fieldkit, "demo", "--auto", "--out", "demo")
        run(work, fieldkit, "verify", "demo/signoff.pdf")
        run(work, python, "-m", "pip", "install", "-c", CONSTRAINTS, f"{wheel}[s3]")
        run(ROOT / "packaging", python, "-c", "import check; check.check_libraries()")
    print(f"{wheel.name} builds with no warning, installs, and runs the demo.")


if __name__ == "__main__":
    main()
