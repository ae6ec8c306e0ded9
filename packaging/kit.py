"""Build a kit that installs fieldkit on a laptop with no network.

python3 packaging/kit.py linux --out DIR
python3 packaging/kit.py windows --out DIR --python 3.13
"""

import argparse
import email
import hashlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bootstrap import CONSTRAINTS, PYTHON, ROOT, VENV, install, quietly
from wheel_check import build_wheel

PYTHONS = ("3.11", "3.12", "3.13")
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


def download(own: Path, system: str, python: str, folder: Path) -> list[Path]:
    """Download every wheel that fieldkit needs on that system. Exit if a package has none."""
    from packaging.utils import parse_wheel_filename

    target = [
        "--only-binary=:all:",
        "--python-version",
        python,
        *(f"--platform={t}" for t in SYSTEMS[system][0]),
    ]
    wheels: dict[str, Path] = {}
    done: set[tuple[str, str]] = set()
    wanted = {("pip", ""), *requirements(own, "s3", system, python)}
    while wanted:
        if names := {name for name, _ in wanted} - wheels.keys():
            pip("download", "--no-deps", "-c", CONSTRAINTS, "--dest", folder, *target, *sorted(names))
            wheels = {parse_wheel_filename(wheel.name)[0]: wheel for wheel in folder.iterdir()}
        done |= wanted
        wanted = {
            more for name, extra in wanted for more in requirements(wheels[name], extra, system, python)
        } - done
    return list(wheels.values())


def build(system: str, pythons: list[str], out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        own = build_wheel(work)
        kit = work / f"fieldkit-{own.name.split('-')[1]}-{system}"
        (kit / "wheels").mkdir(parents=True)
        shutil.copy(own, kit / "wheels")
        for python in pythons:
            print(f"Fetching the wheels for Python {python} on {system}.", file=sys.stderr)
            for wheel in download(own, system, python, work / python):
                shutil.copy(wheel, kit / "wheels")
        shutil.copy(ROOT / "packaging" / "install.py", kit)
        shutil.copytree(ROOT / "docs", kit / "docs")
        if system == "linux":
            shutil.copy(ROOT / "packaging" / "99-fieldkit.rules", kit)
        (kit / "PYTHONS").write_text(" ".join(pythons), "ascii")
        files = sorted(path for path in kit.rglob("*") if path.is_file())
        sums = (
            f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.relative_to(kit).as_posix()}\n" for f in files
        )
        (kit / "SHA256SUMS").write_text("".join(sums), "utf-8", newline="\n")
        archive = shutil.make_archive(str(kit), "zip", work, kit.name)
        out.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(archive, out / f"{kit.name}.zip"))


def main() -> int:
    parser = argparse.ArgumentParser(description="Build a kit that installs fieldkit with no network.")
    parser.add_argument("system", choices=SYSTEMS)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the kit's zip")
    parser.add_argument("--python", nargs="+", default=list(PYTHONS), help="the laptops' Python versions")
    arguments = parser.parse_args()
    if Path(sys.prefix).resolve() != VENV.resolve():
        install("kit")
        return subprocess.run([PYTHON, __file__, *sys.argv[1:]], check=False).returncode
    print(build(arguments.system, arguments.python, arguments.out))
    return 0


if __name__ == "__main__":
    sys.exit(main())
