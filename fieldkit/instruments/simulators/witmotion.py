"""A WitMotion sensor that sends acceleration, rotation and angles."""

import struct

from fieldkit.instruments.checksums import low_sum
from fieldkit.instruments.drivers.witmotion import ANGLES, DEGREES_PER_COUNT
from fieldkit.instruments.simulators.physics import StreamingLevel


class WitMotionSimulator(StreamingLevel):
    request = rb"."

    def frame(self, x_deg: float, y_deg: float) -> bytes:
        roll, pitch = (round(angle / float(DEGREES_PER_COUNT)) for angle in (x_deg, y_deg))
        frames = ((0x51, 0, 0, 2048, 2200), (0x52, 0, 0, 0, 2200), (ANGLES, roll, pitch, 0, 0))
        bodies = (struct.pack("<BB4h", 0x55, *frame) for frame in frames)
        return b"".join(body + bytes([low_sum(body)]) for body in bodies)


SIMULATOR = WitMotionSimulator
