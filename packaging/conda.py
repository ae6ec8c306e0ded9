"""Fetch conda-forge's build of CPython, with the libraries that it needs."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

VERSION = "3.12"
_RELEASE = "python=3.12.14"
_PLATFORMS = {"linux": "linux-64", "windows": "win-64"}


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    folder: Path  # as it was published, before any path of this machine was written into it
    files: tuple[str, ...]


def python(folder: Path, system: str | None = None) -> dict[str, Package]:
    """Make an environment for a laptop's system, or else for this machine. Return its packages by name."""
    program = shutil.which("micromamba") or sys.exit("A portable kit is built with micromamba. Install it.")
    command = [program, "create", "-y", "-q", "-p", str(folder), "--override-channels", "-c", "conda-forge"]
    command += ["--platform", _PLATFORMS[system]] if system else []
    oldest = {"CONDA_OVERRIDE_WIN": "10", "CONDA_OVERRIDE_GLIBC": "2.28"}
    done = subprocess.run(
        [*command, _RELEASE], env=os.environ | oldest, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nCannot fetch Python from conda-forge. The kit was not built.")
    found = (json.loads(path.read_bytes()) for path in (folder / "conda-meta").glob("*.json"))
    return {
        meta["name"]: Package(
            meta["name"],
            meta["version"],
            meta["license"],
            Path(meta["extracted_package_dir"]),
            tuple(meta["files"]),
        )
        for meta in found
    }
