"""Crystal (Ametek) XP2i. Its unit follows the keypad, and can change between two readings."""

import re
from contextlib import suppress

from fieldkit.instruments.driver import Driver, decimal, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.rules.model.readings import Cause, InstrumentType, Pressure

_BETWEEN_COMMANDS = 0.05
_REFUSAL = rb"(?P<refusal>[NX],\d) *\r\n"
_READING = rb"(?P<value>[ -~]{10})\r\n(?P<unit>[ -~]{10})\r\n|(?P<fault>BATT|ERR \d)\r\n"
_VALUE = re.compile(rb" *-? *\d+\.\d*")
_BANNER_END = b"=\r"  # its start can be garbled


class CrystalXp2i(Driver):
    name = "crystal-xp2i"
    model = "Crystal XP2i"
    sort = InstrumentType.GAUGE
    takes = ("baud", "reference", "atmosphere_bar")

    def start(self) -> None:
        self.line.send(b"\r")  # ends any half command
        with suppress(NoReading):
            self.line.expect(_REFUSAL, seconds=0.6)

    def identify(self) -> str | None:
        self.line.pause(_BETWEEN_COMMANDS)
        # The layout of this reply is not documented, so all of it is kept.
        reply = self.line.ask(b"?SN#\r", rb"[ -~]*[!-~] *\r\n")[0] + self.line.until_quiet()
        return None if re.search(_REFUSAL, reply) else readable(reply)[:60]

    def read(self) -> Pressure:
        self.line.pause(_BETWEEN_COMMANDS)
        reply = self.line.ask(b"?P,U\r", _READING + b"|" + _REFUSAL)
        if reply["refusal"]:
            raise NoReading(Cause.NOISE, f"The gauge refused ({readable(reply[0])}). Check the cable.")
        shown = readable(reply["value"] or reply["fault"])
        if shown == "BATT":
            raise Faulty("The gauge's battery is low. Change it, then start the test again.")
        if shown.startswith("ERR"):
            raise Faulty(f"The gauge failed its memory check ({shown}). Use another one.")
        if not _VALUE.fullmatch(reply["value"]):
            raise Faulty(f"The gauge shows {shown!r} in place of a pressure. Check its range and its cable.")
        return self.pressure(decimal(reply["value"]), readable(reply["unit"]), readable(reply[0]))

    def restarted(self) -> bool:
        return _BANNER_END in self.line.skipped()


DRIVER = CrystalXp2i
