"""A Crystal XP2i. Set `unit` to press its keypad."""

from fieldkit.common.units import BAR_PER_UNIT
from fieldkit.instruments.simulators.physics import GaugeSimulator


class CrystalSimulator(GaugeSimulator):
    unit = "mbar"

    def power_up(self) -> bytes:
        return b"=" + b"XP2I".center(17) + b"=\r"

    def answer(self, request: bytes) -> bytes:
        if request == b"?SN#\r":
            return f"{self.serial}\r\n".encode()
        if request != b"?P,U\r":
            return b"N,0\r\n"
        places = 0 if self.unit == "mbar" else 3
        value = "BATT" if self.failing else f"{self.bar / float(BAR_PER_UNIT[self.unit.lower()]):#.{places}f}"
        return f"{value:>10}\r\n{self.unit:>10}\r\n".encode()


SIMULATOR = CrystalSimulator
