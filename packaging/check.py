"""Check the kit that this file is in: every file is whole, and every library loads on this laptop."""

import hashlib
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from importlib import machinery, metadata
from pathlib import Path


def check_files(kit: Path) -> None:
    if not (kit / "SHA256SUMS").exists():
        sys.exit(f"{kit} is not a whole kit. Unpack all of the kit's archive, and try again there.")
    for line in (kit / "SHA256SUMS").read_text("utf-8").splitlines():
        digest, _, name = line.partition("  ")
        if not (kit / name).is_file() or hashlib.sha256((kit / name).read_bytes()).hexdigest() != digest:
            sys.exit(f"{name} is missing or damaged. Copy the kit again.")


def modules() -> Iterator[str]:
    """Name fieldkit's modules, and every compiled one, since libraries load some only when they are used."""
    for library in metadata.distributions():
        for file in library.files or ():
            parts = [*file.parts[:-1], file.name.partition(".")[0]]
            if file.name.endswith(tuple(machinery.EXTENSION_SUFFIXES)) and all(map(str.isidentifier, parts)):
                yield ".".join(parts)
    yield from ("sqlite3", "ssl", "fieldkit")
    for module in pkgutil.walk_packages(sys.modules["fieldkit"].__path__, "fieldkit."):
        if not module.name.endswith("__main__"):
            yield module.name


def check_libraries() -> None:
    for name in modules():
        if name == "PIL._imagingtk":  # it needs Tk, which fieldkit does not use
            continue
        try:
            importlib.import_module(name)
        except Exception as error:
            sys.exit(f"{name} does not load on this laptop: {error}")


if __name__ == "__main__":
    check_files(Path(__file__).resolve().parent)
    check_libraries()
    print("Every file is whole, and every library loads.")
