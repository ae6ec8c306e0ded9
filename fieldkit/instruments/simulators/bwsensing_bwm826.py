"""A BWSensing BWM826 that someone left on a relative zero, so that any rack reads level."""

from fieldkit.instruments.drivers.bwsensing_bwm826 import FACTORY, READ_ANGLES, SELECT_ZERO, framed
from fieldkit.instruments.simulators.physics import LevelSimulator


class Bwm826Simulator(LevelSimulator):
    request = rb"\x77(?:\x05.{4}|\x06.{5})"
    relative_zero = True

    def answer(self, request: bytes) -> bytes:
        if request == framed(SELECT_ZERO + FACTORY):
            self.relative_zero = False
            return framed(b"\x85\x00")
        if request != framed(READ_ANGLES):
            return b""
        angles = (0, 0) if self.relative_zero else self.shown
        digits = "".join(f"{angle < 0:d}{round(abs(angle) * 10_000):07}" for angle in angles)
        return framed(b"\x84" + (b"\xff" * 8 if self.failing else bytes.fromhex(digits)) + bytes(4))


SIMULATOR = Bwm826Simulator
