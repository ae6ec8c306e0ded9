"""An Atlas EZO-RTD that someone left in Fahrenheit."""

from fieldkit.instruments.simulators.physics import ThermometerSimulator


class AtlasSimulator(ThermometerSimulator):
    _fahrenheit = True

    def power_up(self) -> bytes:
        return b"*RS\r*RE\r"

    def answer(self, request: bytes) -> bytes:
        match request.strip().upper():
            case b"R":
                value = self.celsius * 1.8 + 32 if self._fahrenheit else self.celsius
                return b"%.3f\r*OK\r" % (-1023 if self.failing else value)
            case b"I":
                return b"?I,RTD,2.12\r*OK\r"
            case b"S,C":
                self._fahrenheit = False
                return b"*OK\r"
            case b"C,0":
                return b"*OK\r"
        return b"*ER\r"


SIMULATOR = AtlasSimulator
