"""WitMotion sensors that stream 11-byte frames. X is roll and Y is pitch."""

import struct
from decimal import Decimal

from fieldkit.common.numbers import rounded
from fieldkit.instruments.checksums import low_sum
from fieldkit.instruments.driver import Driver
from fieldkit.instruments.errors import NoReading
from fieldkit.rules.model.readings import Cause, InstrumentType, Tilt

DEGREES_PER_COUNT = Decimal(180) / 32768
ANGLES = 0x53
_TWO_ROUNDS = 32  # of every kind of frame that it can send
_PLACES = Decimal("0.0000001")


class WitMotion(Driver):
    name = "witmotion"
    model = "WitMotion"
    sort = InstrumentType.LEVEL
    takes = ("baud", "axes")
    interval = 0

    def read(self) -> Tilt:
        # Other kinds of frame are checked and passed over whole, or their data could pose as a header.
        frames = (self.line.expect(rb"\x55[\x50-\x5f].{9}", _sound)[0] for _ in range(_TWO_ROUNDS))
        frame = next((frame for frame in frames if frame[1] == ANGLES), None)
        if frame is None:
            raise NoReading(Cause.NOISE, "The level sends no angles. Turn on its angle output.")
        roll, pitch = (rounded(n * DEGREES_PER_COUNT, _PLACES) for n in struct.unpack_from("<hh", frame, 2))
        return self.tilt(roll, pitch, frame.hex(" "))


def _sound(frame: bytes) -> bool:
    return low_sum(frame[:-1]) == frame[-1]


DRIVER = WitMotion
