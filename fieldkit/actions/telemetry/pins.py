"""The certificate that each BMC showed at first use. Pins are this laptop's, and need no project."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from fieldkit.common.errors import BadInput, NotSaved
from fieldkit.files import MB, make_folder, read_limited, write_atomic

FILE = "bmc-certificates.json"
SHORT = 16  # digits of a SHA-256 that are shown, and that are enough to name it
_THREADS = threading.Lock()


def fingerprint(typed: str) -> str:
    digits = re.sub(r"[\s:]", "", typed).lower()
    if not re.fullmatch(rf"[0-9a-f]{{{SHORT},64}}", digits):
        raise BadInput(f"Name the certificate to trust by at least {SHORT} digits of its SHA-256.")
    return digits


class Pins:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def check(self, name: str, shown: str, trusted: tuple[str, ...] = ()) -> tuple[str, str]:
        """The pin and the one before it. `shown` is pinned if it is the first, or starts as one `trusted`."""
        with self._locked():
            pins = self._read()
            history = pins.setdefault(name, [])
            if not history or (history[-1] != shown and shown.startswith(trusted)):
                history.append(shown)
                write_atomic(self._path, json.dumps(pins, indent=1).encode())
            return history[-1], history[-2] if history[1:] else ""

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            make_folder(self._path.parent)
            with _THREADS, FileLock(self._path.with_suffix(".lock"), timeout=10):
                yield
        except OSError as error:
            raise NotSaved(f"Cannot keep its certificate in {self._path}. Check the disk.") from error

    def _read(self) -> dict[str, list[str]]:
        if not self._path.exists():
            return {}
        try:
            pins = json.loads(read_limited(self._path, 20 * MB))
            if all(isinstance(one, list) and all(isinstance(p, str) for p in one) for one in pins.values()):
                return dict(pins)
        except (ValueError, AttributeError, RecursionError):
            pass
        raise BadInput(f"{self._path} is damaged. Delete it, and each certificate is pinned afresh.")
