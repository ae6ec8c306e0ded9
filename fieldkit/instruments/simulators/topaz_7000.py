"""A TOPAZ-7000."""

import time

from fieldkit.instruments.drivers.topaz_7000 import DEAF_SECONDS
from fieldkit.instruments.simulators.otdr import OtdrSimulator

_SECONDS = 15
_VIEWING, _SETTING_UP, _MEASURING = 1, 2, 7


class TopazSimulator(OtdrSimulator):
    request = rb"[*;][^\r\n]*[\r\n]"
    _mode = 0
    _latest = b""
    _deaf_until = 0.0

    def answer(self, request: bytes) -> bytes:
        if time.monotonic() < self._deaf_until:
            return b""
        match request.strip().upper():
            case b"*IDN?":
                return f"OOO NPK SvyazServis,TOPAZ-7000,{self.serial},1.0\r".encode()
            case b";SYST:MODE?":
                return b"%d\r" % self._mode
            case b";SYST:MODE 2" if self._mode != _MEASURING:
                self._mode = _SETTING_UP
                return b"2\r"
            case b";INITE" if self._mode in (_VIEWING, _SETTING_UP) and not self.failing:
                self._mode = _MEASURING
                self.after(_SECONDS / self.clock.speed)
                return b"%d\r" % _SECONDS
            case b";OTDR:STOP" if self._mode == _MEASURING:
                self._mode = _VIEWING
                self.after(None)
                return b"OK\r"
            case b";MMEM:LOAD:FILE? 0" if self._latest:
                return b"#5%05d%b" % (len(self._latest), self._latest)
        return b"Err\r"

    def unasked(self) -> bytes:
        self._mode, self._latest = _VIEWING, self.trace()
        self._deaf_until = time.monotonic() + DEAF_SECONDS / self.clock.speed
        return b"0.000 km; 0.00 dB; \nEND\r"  # the summary is for the eye; the events are in the file


SIMULATOR = TopazSimulator
