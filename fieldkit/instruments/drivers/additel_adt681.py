"""Additel ADT681. A reply ends in NUL, not in a line end."""

import re

from fieldkit.instruments.driver import Driver, decimal, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.transport import Framing
from fieldkit.rules.model.readings import Cause, InstrumentType, Pressure

_ANY_ADDRESS = 255


class AdditelAdt681(Driver):
    name = "additel-adt681"
    model = "Additel ADT681"
    sort = InstrumentType.GAUGE
    framing = Framing(stop=2)
    takes = ("baud", "reference", "atmosphere_bar")

    def identify(self) -> str | None:
        try:
            return readable(self._ask(b"OCODE", rb"(?P<serial>[ -~]{1,40})")["serial"])
        except NoReading as error:
            if error.cause is Cause.INSTRUMENT:
                return None  # the command varies by model
            raise

    def read(self) -> Pressure:
        reply = self._ask(b"MRMD", rb" *(?P<value>[-+]?\d{1,9}(?:\.\d{0,9})?) *: *(?P<unit>[ -~]{1,12})")
        return self.pressure(decimal(reply["value"]), readable(reply["unit"]), readable(reply[0]))

    def _ask(self, command: bytes, fields: bytes) -> re.Match[bytes]:
        reply = self.line.ask(
            b"%d:R:%b:1\r\n" % (_ANY_ADDRESS, command),
            rb"\d{1,3}:(?:F:%b:%b|E:[ -~]{0,20}?(?P<code>\d{4}))\0" % (command, fields),
        )
        if reply["code"]:
            raise Faulty(f"The gauge answers with error {readable(reply['code'])}. Switch it off and on.")
        return reply


DRIVER = AdditelAdt681
