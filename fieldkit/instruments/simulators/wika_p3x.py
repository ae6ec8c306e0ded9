"""A WIKA P-3X that reads absolute pressure in psi."""

import struct

from fieldkit.common.units import BAR_PER_UNIT
from fieldkit.instruments.drivers.wika_p3x import framed
from fieldkit.instruments.simulators.physics import ATMOSPHERE, GaugeSimulator

_PSI_ABSOLUTE = 0x1F


class WikaSimulator(GaugeSimulator):
    request = rb"[SPTKM].{3}\r"

    def answer(self, request: bytes) -> bytes:
        if framed(request[:3]) != request:
            return b""
        # It has no fault code: a broken sensor sticks at the end of its range.
        bar = self.range_bar if self.failing else min(self.bar + ATMOSPHERE, self.range_bar)
        body = {
            b"SO": b"so\xff",
            b"PZ": b"P" + _psi(bar),
            b"TW": b"T" + bytes([self.celsius < 0, round(abs(self.celsius) * 2), 0]),
            b"KN": b"K" + int(self.serial).to_bytes(4, "little"),
            b"MA": b"\x03" + _psi(0),
            b"ME": b"\x04" + _psi(self.range_bar),
        }.get(request[:2])
        return framed(body) if body else b""


def _psi(bar: float) -> bytes:
    return struct.pack("<fB", bar / float(BAR_PER_UNIT["psi"]), _PSI_ABSOLUTE)


SIMULATOR = WikaSimulator
