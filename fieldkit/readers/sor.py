"""Reads OTDR traces in the SOR format, versions 1 and 2."""

import re
import struct
from binascii import crc_hqx
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.rules.steps.fibre.trace import Checksum, Trace, TraceEvent

MAX_SOR_BYTES = 8 * MB
MAX_EVENTS = 1000

_LIGHT = 299_792_458  # metres a second
_CODE = re.compile(rb"[0-2][0-9A-Z][ -~\0]{6}")
# Makers whose every known file verifies. EXFO's software re-saves them under the maker's name, and its own
# checksum never does.
_VERIFYING = re.compile(
    r"hewlett|noyes|yokogawa|svpribor|svyazservis|topaz|optokon|viavi|wavetek|opwill|fieldkit", re.IGNORECASE
)


class _Unreadable(Exception):
    pass


class _Block:
    """Reads fields in order, and never past the block's end."""

    def __init__(self, content: bytes, name: str, start: int, end: int) -> None:
        self.content, self.name, self.start, self.end = content, name, start, end
        self.at = start

    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.raw(struct.calcsize(layout)))

    def raw(self, size: int) -> bytes:
        self.at += size
        if self.at > self.end:
            raise _Unreadable(f"is damaged: its {self.name} block ends early")
        return self.content[self.at - size : self.at]

    def text(self) -> str:
        stop = self.content.find(b"\0", self.at, self.end)
        raw = self.raw((self.end if stop < 0 else stop) - self.at + 1)[:-1]
        try:
            return raw.decode().strip()
        except UnicodeDecodeError:
            return raw.decode("latin-1").strip()


def is_sor(content: bytes) -> bool:
    """Whether a file starts like a SOR trace. Version 1 is known by its first block's name."""
    return content.startswith(b"Map\0") or (
        100 <= int.from_bytes(content[:2], "little") < 200 and b"Params\0" in content[8:200]
    )


def read_sor(content: bytes, name: str = "The trace") -> Trace:
    """Parse a SOR file."""
    try:
        if len(content) > MAX_SOR_BYTES:
            raise _Unreadable(f"is larger than the limit of {MAX_SOR_BYTES // MB} MB")
        if not is_sor(content):
            raise _Unreadable("is not a SOR trace" if content else "is empty")
        return _read(content)
    except _Unreadable as cause:
        raise BadInput(f"{name} {cause}. Save it from the OTDR again, as SOR, or retest the fibre.") from None


def _read(content: bytes) -> Trace:
    v2 = content.startswith(b"Map\0")
    version, blocks = _map(content, v2)
    for needed in ("GenParams", "FxdParams"):
        if needed not in blocks:
            raise _Unreadable(f"is damaged: it has no {needed} block")

    general = blocks["GenParams"]
    general.raw(2)
    cable_id, fibre_id = general.text(), general.text()
    (wavelength,) = general.take("<2xH" if v2 else "<H")
    locations = general.text(), general.text()
    general.text()
    (offset,) = general.take("<2xi")

    maker = blocks.get("SupParams")
    supplier, model, serial = (maker.text(), maker.text(), maker.text()) if maker else ("", "", "")

    fixed = blocks["FxdParams"]
    acquired, widths = fixed.take("<I12xH" if v2 else "<I8xH")
    if widths != 1:
        raise _Unreadable(f"holds {widths} pulse widths, and only traces with one can be judged")
    pulse, spacing, index, panel = fixed.take("<HI4xI16xi" if v2 else "<HI4xI10xi")
    (trace_type,) = fixed.take("12x2s") if v2 else (b"ST",)
    if not 100_000 <= index <= 200_000:
        raise _Unreadable(f"is damaged: no fibre has a group index of {index / 100_000}")

    events, total = _events(blocks["KeyEvents"], index, v2) if "KeyEvents" in blocks else (None, None)
    scale, points = _points(blocks["DataPts"]) if "DataPts" in blocks else (1000, b"")
    if "Cksum" in blocks and _verifies(content, blocks["Cksum"], supplier):
        checksum = Checksum.VERIFIED
    elif (not maker or _VERIFYING.search(f"{supplier} {model}")) and not any(
        n.startswith("Exfo") for n in blocks
    ):
        checksum = Checksum.BROKEN
    else:
        checksum = Checksum.UNVERIFIED
    return Trace(
        version=version,
        cable_id=cable_id,
        fibre_id=fibre_id,
        locations=locations,
        wavelength_nm=wavelength,
        supplier=supplier,
        model=model,
        serial=serial,
        acquired_unix=acquired,
        pulse_ns=pulse,
        group_index=Decimal(index).scaleb(-5),
        trace_type=trace_type.decode("latin-1"),
        offset_100ps=offset,
        offset_mm=_millimetres(offset, index),
        events=events,
        total=total,
        checksum=checksum,
        first_point_mm=-_millimetres(offset + panel, index),
        step_m=spacing * _LIGHT / index / 1e9,
        scale=scale,
        points=points,
    )


def _map(content: bytes, v2: bool) -> tuple[int, dict[str, _Block]]:
    listing = _Block(content, "Map", 4 if v2 else 0, len(content))
    version, start, count = listing.take("<HIH")
    if start > len(content):
        raise _Unreadable("is cut off inside its map")
    listing.end = start
    blocks: dict[str, _Block] = {}
    for _ in range(count - 1):
        name = listing.text()
        (size,) = listing.take("<2xI")
        if size:
            blocks.setdefault(name, _Block(content, name, start, start + size))
        start += size
    if start > len(content):
        raise _Unreadable(f"is cut off: it has {len(content):,} of its {start:,} bytes")
    for name in ("GenParams", "SupParams", "FxdParams", "KeyEvents", "DataPts", "Cksum") if v2 else ():
        if name in blocks and blocks[name].raw(len(name) + 1) != name.encode() + b"\0":
            raise _Unreadable(f"is damaged: its {name} block is not where its map says")
    return version, blocks


def _millimetres(time: int, index: int) -> int:
    """Convert a one-way time, in units of 100 ps, to mm of fibre."""
    return (time * _LIGHT + index * 50) // (index * 100)


def _events(table: _Block, index: int, v2: bool) -> tuple[tuple[TraceEvent, ...], int]:
    (count,) = table.take("<H")
    if count > MAX_EVENTS:
        raise _Unreadable(f"lists {count:,} events, and the limit is {MAX_EVENTS:,}")
    events = []
    for number in range(1, count + 1):
        at, slope, loss, reflectance, code = table.take("<2xihhi8s20x" if v2 else "<2xihhi8s")
        table.text()
        if not _CODE.fullmatch(code):
            raise _Unreadable(f"is damaged: event {number} has no valid code")
        events.append(TraceEvent(_millimetres(at, index), loss, reflectance, code.decode(), slope))
    (total,) = table.take("<i18x")
    return tuple(events), total


def _points(data: _Block) -> tuple[int, bytes]:
    (groups,) = data.take("<4xH")
    if not groups:
        return 1000, b""
    if groups != 1:
        raise _Unreadable(f"holds {groups} groups of points, and only traces with one can be judged")
    count, scale = data.take("<IH")
    return scale, data.raw(2 * count)


def _verifies(content: bytes, block: _Block, supplier: str) -> bool:
    """Check the CRC-16 in each of the four ways that makers are known to compute it."""
    at = block.at
    (stored,) = block.take("<H")
    view = memoryview(content)
    before_name = crc_hqx(view[: block.start], 0xFFFF)
    before_value = crc_hqx(view[block.start : at], before_name)
    whole = crc_hqx(b"\0\0" + content[at + 2 :], before_value)
    if stored in (before_name, before_value, whole):
        return True
    return "anritsu" in supplier.lower() and stored == crc_hqx(view[:at], 0)
