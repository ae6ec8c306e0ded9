"""BEI INC 5, 15 and 30. The driver only listens: the level's set-up mode stores whatever it is sent."""

from fieldkit.instruments.driver import Driver, decimal, readable
from fieldkit.instruments.transport import Framing
from fieldkit.rules.model.readings import InstrumentType, Tilt

_ANGLE = rb"([+-]\d\d\.\d{3})\r\n"


class BeiInc(Driver):
    name = "bei-inc"
    model = "BEI INC"
    sort = InstrumentType.LEVEL
    framing = Framing(parity="E")
    takes = ("baud", "axes")
    interval = 0

    def read(self) -> Tilt:
        reply = self.line.expect(b"X=" + _ANGLE + b"Y=" + _ANGLE)
        return self.tilt(decimal(reply[1]), decimal(reply[2]), readable(reply[0]))


DRIVER = BeiInc
