"""WIKA P-3X over its USB port. Data can hold the end byte, so frames are read by length."""

import re
import struct
from decimal import Decimal

from fieldkit.instruments.checksums import low_sum
from fieldkit.instruments.driver import Driver, single
from fieldkit.instruments.errors import Faulty
from fieldkit.rules.model.readings import InstrumentType, Pressure

# The code of each unit as gauge pressure. The next code up is the same unit as absolute pressure.
UNITS = {0xFE: "bar", 0x1E: "psi", 0xAE: "MPa", 0xBE: "kg/cm2"}


def framed(body: bytes) -> bytes:
    """Wrap a message in the gauge's frame."""
    return body + bytes([-low_sum(body) & 0xFF]) + b"\r"


class WikaP3x(Driver):
    name = "wika-p3x"
    model = "WIKA P-3X"
    sort = InstrumentType.GAUGE
    takes = ("baud", "atmosphere_bar")
    usb_powered = True

    def start(self) -> None:
        self._ask(b"SO\xff", b"so\xff", 5)  # polling, since it may have been left streaming

    def identify(self) -> str:
        low, high = (
            self.bar(*_quantity(self._ask(request, head, 8)))
            for request, head in ((b"MA\0", b"\x03"), (b"ME\0", b"\x04"))
        )
        self.range_bar = low, high  # it has no overrange reply
        return str(int.from_bytes(self._ask(b"KN\0", b"K", 7)[1:5], "little"))

    def read(self) -> Pressure:
        reply = self._ask(b"PZ\0", b"P", 8)
        reading = self.pressure(*_quantity(reply), reply.hex(" "), absolute=bool(reply[5] & 1))
        return self.with_sensor(reading, self._celsius)

    def _celsius(self) -> Decimal:
        _, negative, halves = self._ask(b"TW\0", b"T", 6)[:3]
        return Decimal(-halves if negative else halves) / 2

    def _ask(self, request: bytes, head: bytes, length: int) -> bytes:
        pattern = re.escape(head) + rb".{%d}\r" % (length - len(head) - 1)
        return self.line.ask(framed(request), pattern, lambda frame: framed(frame[:-2]) == frame)[0]


def _quantity(reply: bytes) -> tuple[Decimal, str]:
    value, code = struct.unpack_from("<fB", reply, 1)
    if code & 0xFE not in UNITS:
        raise Faulty(f"The gauge reads in a unit with the unknown code {code:02X}. Use another gauge.")
    return single(value), UNITS[code & 0xFE]


DRIVER = WikaP3x
