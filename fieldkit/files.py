"""Bundled assets, size-limited reads, TOML parsing and atomic writes."""

import errno
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from importlib import resources
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.write_errors import DEVICE, check_name, not_saved

T = TypeVar("T")

MB = 1_000_000

_RETRY_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 1)
_NO_FULL_FLUSH = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)  # as some shares answer


def asset(*parts: str) -> Path:
    """Return the path of a bundled asset."""
    return Path(str(resources.files("fieldkit_assets"))).joinpath(*parts)


def read_limited(path: Path, limit: int) -> bytes:
    """Read a file of at most `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a file. Name one file.")
        with path.open("rb") as file:
            content = b"" if (size := os.fstat(file.fileno()).st_size) > limit else file.read(size + 1)
            if len(content) > size:  # it is still growing, or its file system gives no sizes
                content += file.read(limit - size)
    except FileNotFoundError:
        raise BadInput(f"{path} does not exist. Check the name.") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if max(size, len(content)) > limit:
        raise BadInput(
            f"{path} is larger than the limit of {limit / MB:g} MB. Check that it is the right file."
        )
    return content


def read_text(path: Path, limit: int) -> str:
    """Read a text file of at most `limit` bytes, in whichever encoding it has."""
    return decode(read_limited(path, limit), path.name).text


def parse_toml(text: str, name: object, cure: str) -> dict[str, Any]:
    """Parse TOML, allowing any line ends and no-break spaces. Floats become Decimals."""
    import tomllib

    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "), parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not valid TOML: {error}. {cure}") from None
    except ArithmeticError:
        raise BadInput(f"{name} is not valid TOML: a number is out of range. {cure}") from None


@contextmanager
def atomic(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a file for an atomic write: it appears whole and flushed to disk, or not at all."""
    check_name(path)
    partial = path.parent / f".{secrets.token_hex(6)}.partial"
    try:
        make_folder(path.parent)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(partial, flags, 0o600 if private else 0o666), "wb") as file:
            yield file
            file.flush()
            flush(file.fileno())
        rename(partial, path)
        flush_folder(path.parent)
    except OSError as error:
        raise not_saved(f"Cannot write {path}", error) from error
    finally:
        clear_away(partial)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents. Each new one is flushed, or a power cut could take all that is in it."""
    new = list(takewhile(lambda path: not path.is_dir(), (folder, *folder.parents)))
    if new:
        folder.mkdir(parents=True, exist_ok=True)
    for made in new:
        flush_folder(made.parent)


def retried(operation: Callable[[], T]) -> T:
    """Try again while access is denied. On Windows a virus scanner briefly holds each new file open."""
    for seconds in _RETRY_SECONDS:
        try:
            return operation()
        except PermissionError:
            time.sleep(seconds)
    return operation()


def rename(source: Path, target: Path) -> None:
    """Rename a file or a folder, with retries. A file at `target` is replaced."""
    retried(lambda: source.replace(target))


def remove(path: Path) -> None:
    """Delete a file or a whole folder if it is there, with retries."""
    if os.path.lexists(path):
        with suppress(FileNotFoundError):
            retried(lambda: shutil.rmtree(path) if path.is_dir() else path.unlink())


def clear_away(*leftovers: Path) -> None:
    """Delete what unfinished work left, without hiding the error that stopped it."""
    for path in leftovers:
        with suppress(OSError):
            remove(path)


def write_atomic(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write bytes to a file atomically."""
    with atomic(path, private=private) as file:
        file.write(content)


def flush(descriptor: int) -> None:
    """Flush a file to disk. On macOS, fsync alone leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _NO_FULL_FLUSH:
                raise
    os.fsync(descriptor)


def flush_folder(folder: Path) -> None:
    """Flush a folder's entries to disk, so that a rename survives a power cut."""
    # Windows cannot open a folder, and some network shares cannot flush one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def safe_name(text: str) -> str:
    """Turn a user's text into a file name that is valid on any system."""
    name = (
        re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", text).encode(errors="replace")[:120].decode(errors="ignore")
    )
    name = name.strip(". ") or "_"
    return f"_{name}" if DEVICE.fullmatch(name) or name.startswith("-") else name
