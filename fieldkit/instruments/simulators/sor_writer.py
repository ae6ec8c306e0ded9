"""Synthetic SOR files of a multimode link, for the simulator, the demo and the tests."""

import random
import struct
import time
from binascii import crc_hqx
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from fieldkit.instruments.simulators.base import Number
from fieldkit.rules.steps.fibre.trace import TraceEvent, in_thousandths

SUPPLIER = "fieldkit"
_INDEX = 148_200  # of 50/125 µm fibre, in hundred-thousandths
_SLOPES = {850: 2300, 1300: 600}  # 0.001 dB/km
_SINGLE_MODE_SLOPE = 330
_POINTS, _TINY_POINTS = 4000, 48
_LAUNCH_DEPTH, _NOISE_DEPTH = 22_000, 40_000  # 0.001 dB below full scale
_RECOVERY_MM = 700  # how fast the detector comes back from a reflection


@dataclass(frozen=True)
class SorHeader:
    """The metadata of a synthetic trace."""

    cable_id: str = ""
    fibre_id: str = ""
    wavelength_nm: int = 850
    locations: tuple[str, str] = ("", "")
    acquired_unix: int = 0
    pulse_ns: int = 5
    offset_mm: int = 0
    supplier: str = SUPPLIER
    model: str = "fieldkit synthetic OTDR"
    serial: str = "SIM-OTDR"
    trace_type: str = "ST"


def write_sor(
    *,
    cable_id: str = "",
    fibre_id: str | int = "",
    losses_db: Sequence[Number] | None = None,
    pairs: int = 2,
    length_m: Number = 30,
    launch_m: Number = 100,
    receive_m: Number = 100,
    wavelength_nm: int = 850,
    break_m: Number | None = None,
    offset: bool = True,
    locations: tuple[str, str] = ("", ""),
    acquired_unix: int | None = None,
    serial: str = SorHeader.serial,
    tiny: bool = False,
    seed: int | None = None,
) -> bytes:
    """Make a trace of launch cord, trunk and receive cord. Without a seed, no two are alike.

    `losses_db` has one loss for each connector pair, spread evenly from end to end; left out, `pairs`
    clean ones are drawn. With `offset` the instrument was told of the launch cord, and counts from its end.
    """
    chance = random.Random(seed)
    length, launch, receive = (_scaled(metres) for metres in (length_m, launch_m, receive_m))
    losses = [*map(_scaled, losses_db)] if losses_db else [chance.randint(120, 420) for _ in range(pairs)]
    slope = _SLOPES.get(wavelength_nm, _SINGLE_MODE_SLOPE)
    origin = launch if offset else 0
    start = launch - origin
    end = start + (length + receive if break_m is None else _scaled(break_m))

    events = [] if origin else [TraceEvent(0, 0, -44_000, "1F9999LS", 0)]
    for place, loss in enumerate(losses):
        at = start + length * place // max(1, len(losses) - 1)
        if at < end and at + origin:
            # A dirty end face reflects more too.
            reflectance = min(-14_000, -48_000 + 14 * max(0, loss) + chance.randint(-900, 900))
            events.append(TraceEvent(at, loss, reflectance, "1F9999LS", slope))
    events.append(TraceEvent(end, 0, -16_000 if break_m is None else -52_000, "1E9999LS", slope))

    when = int(time.time()) if acquired_unix is None else acquired_unix
    header = SorHeader(
        cable_id, str(fibre_id), wavelength_nm, locations, when, offset_mm=origin, serial=serial
    )
    return encode(header, events, tiny=tiny, seed=chance.getrandbits(64))


def encode(
    header: SorHeader,
    events: Sequence[TraceEvent] | None,
    *,
    total: int | None = None,
    version: int = 200,
    tiny: bool = False,
    seed: int | None = None,
) -> bytes:
    """Make a SOR file with exactly this event table, and a curve to match."""
    v2 = version >= 200
    count = _TINY_POINTS if tiny else _POINTS
    span = (header.offset_mm + max((event.at_mm for event in events or ()), default=0)) * 5 // 4 + 10_000
    points = _curve(header.offset_mm, events or (), span, count, random.Random(seed))
    blocks = {
        "GenParams": _general(header, v2),
        "SupParams": _texts(header.supplier, header.model, header.serial, "", "", "", "synthetic"),
        "FxdParams": _fixed(header, _time(span), count, v2),
        **({} if events is None else {"KeyEvents": _table(events, total, v2)}),
        "DataPts": struct.pack(f"<IHIH{count}H", count, 1, count, 1000, *points),
        "Cksum": bytes(2),
    }
    bodies = {name: (_texts(name) if v2 else b"") + body for name, body in blocks.items()}
    listing = b"".join(_texts(name) + struct.pack("<HI", version, len(body)) for name, body in bodies.items())
    title = _texts("Map") if v2 else b""
    head = title + struct.pack("<HIH", version, len(title) + 8 + len(listing), len(bodies) + 1)
    content = (head + listing + b"".join(bodies.values()))[:-2]
    return content + struct.pack("<H", crc_hqx(content, 0xFFFF))


def _scaled(value: Number) -> int:
    return in_thousandths(Decimal(str(value)))


def _time(millimetres: int) -> int:
    """Convert mm of fibre to a one-way time, in units of 100 ps."""
    return round(millimetres * _INDEX / 2_997_924.58)


def _texts(*texts: str) -> bytes:
    return b"".join(text.replace("\0", "").encode(errors="replace") + b"\0" for text in texts)


def _general(header: SorHeader, v2: bool) -> bytes:
    return b"".join(
        (
            b"EN" + _texts(header.cable_id, header.fibre_id),
            struct.pack("<H", 651 if header.wavelength_nm in _SLOPES else 652) * v2,
            struct.pack("<H", header.wavelength_nm) + _texts(*header.locations, ""),
            b"CC" + struct.pack("<i", _time(header.offset_mm)) + bytes(4) * v2,
            _texts("", "Synthetic trace: no fibre was measured"),
        )
    )


def _fixed(header: SorHeader, span: int, count: int, v2: bool) -> bytes:
    spacing = min(span * 10_000 // count, 0xFFFF_FFFF)
    return b"".join(
        (
            struct.pack("<I2sHi", header.acquired_unix, b"mt", header.wavelength_nm * 10, 0) + bytes(4) * v2,
            struct.pack("<HHIIIHI", 1, header.pulse_ns, spacing, count, _INDEX, 680, 4096),
            struct.pack("<H", 50) * v2 + struct.pack("<I", span) + bytes(4) * v2,
            struct.pack("<iHhHHHH", 0, _NOISE_DEPTH, 1000, 0, 50, 65_000, 3000),
            (header.trace_type.encode() + bytes(16)) * v2,
        )
    )


def _table(events: Sequence[TraceEvent], total: int | None, v2: bool) -> bytes:
    rows, lost, reached = [], 0, 0
    for number, event in enumerate(events, 1):
        at = _time(event.at_mm)
        row = struct.pack(
            "<Hihhi8s", number, at, event.slope, event.loss, event.reflectance, event.code.encode()
        )
        rows.append(row + struct.pack("<5i", *[at] * 5) * v2 + b"\0")
        lost += event.slope * (event.at_mm - reached) // 1_000_000 + (0 if event.is_end else event.loss)
        reached = event.at_mm
    summary = struct.pack("<iiiHii", lost if total is None else total, 0, _time(reached), 0, 0, 0)
    return struct.pack("<H", len(rows)) + b"".join(rows) + summary


def _curve(
    origin: int, events: Sequence[TraceEvent], span: int, count: int, chance: random.Random
) -> list[int]:
    """Backscatter that falls along the fibre and steps down at each event, under the reflections."""
    step = span / count
    depths: list[float] = []
    depth = float(_LAUNCH_DEPTH)
    for event in events:
        fall = event.slope * step / 1_000_000
        stretch = max(0, int((origin + event.at_mm) / step) - len(depths))
        depths += [depth + fall * at for at in range(stretch)]
        depth += fall * stretch + event.loss
    lit = len(depths)
    depths += [_NOISE_DEPTH] * (count - lit)
    peaks = [(0, -44_000), *((origin + event.at_mm, event.reflectance) for event in events if event.reflects)]
    for at_mm, reflectance in peaks:
        first = max(0, int(at_mm / step))
        height = (reflectance + 61_000) * 0.4 + (_NOISE_DEPTH - depth if first >= lit else 0)
        for at in range(first, min(count, first + 1 + int(8 * _RECOVERY_MM / step))):
            depths[at] -= max(0, height) * 0.37 ** ((at - first) * step / _RECOVERY_MM)
    noise = chance.randbytes(count)
    return [
        max(0, min(0xFFFF, int(value + (noise[at] - 128) * (0.12 if at < lit else 12))))
        for at, value in enumerate(depths[:count])
    ]
