"""Gather the licence of everything in a portable kit, and refuse one that cannot ship."""

import re
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import conda

_KEPT = Path(__file__).with_name("licence-texts")  # for the wheels that leave theirs out
_COPYLEFT = re.compile(r"GPL|OSL")
_TEXT = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


class Part(NamedTuple):
    name: str
    version: str
    licence: str
    texts: list[Path]


def _texts(package: conda.Package) -> list[Path]:
    return [path for path in (package.folder / "info" / "licenses").rglob("*") if path.is_file()]


def _wheels(site: Path) -> Iterator[Part]:
    for wheel in metadata.distributions(path=[str(site)]):
        about = wheel.metadata
        classes = (line for line in about.get_all("Classifier", []) if line.startswith("License"))
        stated = [
            *about.get_all("License-Expression", []),
            *(line.rpartition(" :: ")[2] for line in classes),
            *about.get_all("License", []),
            "see its folder",
        ]
        texts = [
            site / f for f in wheel.files or () if _TEXT.search(str(f)) and not f.suffix.startswith(".py")
        ]
        texts = texts or [_KEPT / f"{wheel.name}.txt"]
        if not texts[0].exists():
            sys.exit(
                f"The wheel of {wheel.name} has no licence text. Copy the one from its source to {texts[0]}."
            )
        yield Part(wheel.name, wheel.version, stated[0].splitlines()[0], texts)


def add_licences(kit: Path, packages: set[conda.Package], site: Path) -> None:
    parts = list(_wheels(site))
    parts += [Part(p.name, p.version, p.licence, _texts(p)) for p in packages]
    for part in parts:
        if _COPYLEFT.search(part.licence):
            sys.exit(f"{part.name} is under {part.licence}, so it cannot ship.")
        for text in part.texts:
            target = kit / "licences" / part.name / text.name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(
                text, target.with_name(f"{text.parent.name}-{text.name}") if target.exists() else target
            )
    lines = sorted((f"{part.name} {part.version}: {part.licence}\n" for part in parts), key=str.lower)
    heading = "What this kit contains, and each part's licence.\n\n"
    (kit / "licences" / "README.txt").write_text(heading + "".join(lines), "utf-8")
