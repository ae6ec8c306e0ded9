"""BWSensing BWM826. Other models of the make have other field widths, and are not read."""

from decimal import Decimal

from fieldkit.instruments.checksums import low_sum
from fieldkit.instruments.driver import Driver
from fieldkit.instruments.errors import Faulty
from fieldkit.rules.model.readings import InstrumentType, Tilt

READ_ANGLES, SELECT_ZERO = b"\x04", b"\x05"
FACTORY = b"\x00"


def framed(body: bytes) -> bytes:
    """Wrap a message in the level's frame."""
    counted = bytes([len(body) + 4, 0, 0]) + body
    return b"\x77" + counted + bytes([low_sum(counted)])


class Bwm826(Driver):
    name = "bwsensing-bwm826"
    model = "BWSensing BWM826"
    sort = InstrumentType.LEVEL
    takes = ("baud", "axes")
    interval = 0.2

    def start(self) -> None:
        # Left on a relative zero, it would call a tilted rack level. This selects the calibrated one.
        if self.line.ask(framed(SELECT_ZERO + FACTORY), rb"\x77\x06..\x85(.).", _sound)[1] != b"\0":
            raise Faulty("The level will not go back to its factory zero. Switch it off and on.")

    def read(self) -> Tilt:
        reply = self.line.ask(framed(READ_ANGLES), rb"\x77\x11..\x84(.{4})(.{4}).{5}", _sound)
        return self.tilt(_degrees(reply[1]), _degrees(reply[2]), reply[0].hex(" "))


def _sound(frame: bytes) -> bool:
    return low_sum(frame[1:-1]) == frame[-1]


def _degrees(packed: bytes) -> Decimal:
    digits = packed.hex()
    if not digits.isdigit() or digits[0] > "1":
        raise Faulty(f"The level sends {packed.hex(' ')}, which is no angle. Check that it is a BWM826.")
    return Decimal(f"{'-' if digits[0] == '1' else ''}{digits[1:4]}.{digits[4:]}")


DRIVER = Bwm826
