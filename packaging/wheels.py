"""Fetch the pinned wheels that fieldkit needs on a laptop, whose system may differ from this one."""

import email
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bootstrap import CONSTRAINTS, quietly

_GLIBC = ("manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)))
# Wheel tags, and what a requirement's markers see there.
SYSTEMS = {
    "linux": (_GLIBC, ("posix", "linux", "Linux", "x86_64")),
    "windows": (("win_amd64",), ("nt", "win32", "Windows", "AMD64")),
}


def pip(*arguments: str | Path) -> None:
    if output := quietly(sys.executable, "-m", "pip", *arguments):
        sys.exit(f"{output}\nThe kit was not built.")


def requirements(wheel: Path, extra: str, system: str, python: str) -> Iterator[tuple[str, str]]:
    """List the names and extras that a wheel needs on the laptop, which may differ from this machine."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    names = ("os_name", "sys_platform", "platform_system", "platform_machine")
    laptop = dict(zip(names, SYSTEMS[system][1], strict=True))
    laptop |= {"python_version": python, "python_full_version": f"{python}.0", "extra": extra}
    with zipfile.ZipFile(wheel) as archive:
        path = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1)
        metadata = email.message_from_bytes(archive.read(path))
    for requirement in map(Requirement, metadata.get_all("Requires-Dist", [])):
        if not requirement.marker or requirement.marker.evaluate(laptop):
            yield from ((canonicalize_name(requirement.name), wanted) for wanted in ("", *requirement.extras))


def download(own: Path, system: str, python: str, folder: Path, also: str) -> list[Path]:
    """Download every wheel that fieldkit needs on that system, and one more. Exit if a package has none."""
    from packaging.utils import parse_wheel_filename

    target = [
        "--only-binary=:all:",
        "--python-version",
        python,
        *(f"--platform={t}" for t in SYSTEMS[system][0]),
    ]
    wheels: dict[str, Path] = {}
    done: set[tuple[str, str]] = set()
    wanted = {(also, ""), *requirements(own, "s3", system, python)}
    while wanted:
        if names := {name for name, _ in wanted} - wheels.keys():
            pip("download", "--no-deps", "-c", CONSTRAINTS, "--dest", folder, *target, *sorted(names))
            wheels = {parse_wheel_filename(wheel.name)[0]: wheel for wheel in folder.iterdir()}
        done |= wanted
        wanted = {
            more for name, extra in wanted for more in requirements(wheels[name], extra, system, python)
        } - done
    return list(wheels.values())
