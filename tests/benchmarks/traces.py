"""Traces of a real OTDR's size, made quickly from a synthetic one.

The public traces that the reader is tested on deflate to 59% of their size. These deflate to about 68%.
"""

import random
import struct
from binascii import crc_hqx
from hashlib import sha256

from fieldkit.actions.project.attachment import Attachment

REAL_POINTS = (15_000, 30_000)  # two bytes each: 30 to 60 kB
SMALL_POINTS = (128, 128)
_POINTS, _FIXED = b"DataPts\0", b"FxdParams\0"
_HEAD = struct.Struct("<IHIH")
_SPACING_AT = len(_FIXED) + 20


def thinned(trace):
    """With few points, to be kept in memory and resampled."""
    return resampled(trace, (48, 48))


def resampled(trace, points):
    """The same events and curve, with a number of points in this range and noise that no other trace has."""
    content, count = trace.content, random.randint(*points)
    listed = content.index(_POINTS)
    block = content.index(_POINTS, listed + 1) + len(_POINTS)
    had, _, _, scale = _HEAD.unpack_from(content, block)
    start, samples = block + _HEAD.size, bytearray(random.randbytes(2 * count))
    stride = max(1, had // 48)
    curve = content[start + 1 : start + 2 * had : 2 * stride]  # the high bytes
    repeats = -(-count // len(curve))
    samples[1::2] = b"".join(bytes([high]) * repeats for high in curve)[:count]
    head = bytearray(content[:block]) + _HEAD.pack(count, 1, count, scale)
    struct.pack_into("<I", head, listed + len(_POINTS) + 2, len(_POINTS) + _HEAD.size + len(samples))
    fixed = head.rindex(_FIXED) + _SPACING_AT
    struct.pack_into("<II", head, fixed, struct.unpack_from("<I", head, fixed)[0] * stride // repeats, count)
    body = bytes(head + samples) + b"Cksum\0"
    whole = body + struct.pack("<H", crc_hqx(body, 0xFFFF))
    return Attachment(trace.name, whole, sha256(samples).hexdigest()[:16])
