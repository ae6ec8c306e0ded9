"""Reads what is left of a damaged database, without changing it. Callers must verify the results.

SQLite gives up at a bad header or a bad inner page, though the rows beyond are whole. So this reads
every leaf page for itself, by SQLite's documented file format.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from struct import error as Misread
from struct import unpack_from
from typing import Any, BinaryIO

from fieldkit.files import MB
from fieldkit.store.database import uri_of

_PAGE = 4096  # SQLite's default, which fieldkit never changes
_TABLE_LEAF = b"\x0d"
_LOG_HEADER, _FRAME_HEADER = 32, 24
_LARGEST_ROW = 200 * MB
_WIDTHS = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # of the types that are neither blob nor text


def ask(path: Path, query: str) -> list[Any]:
    """Run an optional query. Return no rows if SQLite fails."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri_of(path, "mode=ro"), uri=True)) as db:
        return db.execute(query).fetchall()
    return []


def blobs(path: Path) -> Iterator[list[bytes]]:
    """Yield the text and blob columns of every readable row in any table."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            count, logged = -(-path.stat().st_size // _PAGE), {}
        except OSError:
            return
        with suppress(OSError):
            log = stack.enter_context(Path(f"{path}-wal").open("rb"))
            logged = _committed(log)

        def page(number: int) -> bytes:
            source, at = (log, logged[number]) if number in logged else (file, (number - 1) * _PAGE)
            with suppress(OSError):  # a bad sector
                source.seek(at)
                return source.read(_PAGE)
            return b""

        for number in sorted({*range(2, count + 1), *logged}):
            content = page(number)
            if content[:1] == _TABLE_LEAF and len(content) == _PAGE:
                cells = min(unpack_from(">H", content, 3)[0], _PAGE // 4)
                for at in unpack_from(f">{cells}H", content, 8):
                    with suppress(IndexError, ValueError, Misread):
                        yield _columns(_payload(content, at, page))


def _committed(log: BinaryIO) -> dict[int, int]:
    """Map each page to the offset of its latest committed copy in the write-ahead log."""
    salt = log.read(_LOG_HEADER)[16:24]
    committed: dict[int, int] = {}
    pending = {}
    while len(frame := log.read(_FRAME_HEADER + _PAGE)) == _FRAME_HEADER + _PAGE and frame[8:16] == salt:
        number, commits = unpack_from(">II", frame)
        pending[number] = log.tell() - _PAGE
        if commits:
            committed |= pending
            pending = {}
    return committed


def _payload(content: bytes, at: int, page: Callable[[int], bytes]) -> bytes:
    size, at = _varint(content, at)
    _, at = _varint(content, at)
    most, least = _PAGE - 35, (_PAGE - 12) * 32 // 255 - 23
    if size <= most:
        return content[at : at + size]
    if size > _LARGEST_ROW:
        raise ValueError(size)
    local = least + (size - least) % (_PAGE - 4)
    local = local if local <= most else least
    payload, link = bytearray(content[at : at + local]), content[at + local : at + local + 4]
    while len(payload) < size:
        more = page(int.from_bytes(link))
        if len(more) < _PAGE:
            raise ValueError(link)
        payload += more[4:]
        link = more[:4]
    return bytes(payload[:size])


def _columns(payload: bytes) -> list[bytes]:
    end, at = _varint(payload, 0)
    start, found = end, []
    while at < min(end, 100):
        kind, at = _varint(payload, at)
        width = _WIDTHS[kind] if kind < 12 else (kind - 12) // 2
        if kind >= 12:
            found.append(payload[start : start + width])
        start += width
    return found


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    raise ValueError(value)
