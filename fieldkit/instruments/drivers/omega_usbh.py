"""Omega PX409-USBH. Every reply ends in a prompt, which must be read too."""

import re

from fieldkit.instruments.driver import Driver, decimal, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.transport import Framing
from fieldkit.rules.model.readings import Cause, InstrumentType, Pressure

_NUMBER = rb"[-+]?\d{1,9}(?:\.\d{1,9})?"
_UNIT = rb"[A-Za-z][!-~]{0,9}"


class OmegaUsbh(Driver):
    name = "omega-usbh"
    model = "Omega PX409-USBH"
    sort = InstrumentType.GAUGE
    framing = Framing(115200)
    takes = ("baud", "atmosphere_bar")
    usb_powered = True

    def start(self) -> None:
        self.line.send(b"PS\r")  # a stream left running blocks every other command
        self.line.until_quiet()

    def identify(self) -> str:
        about = self._ready(self.line.ask(b"ENQ\r", _reply(rb"(USB[A-Z0-9]{3})\r\n([^>]{0,120})")))
        if not about[1].startswith(b"USBPX"):
            raise Faulty(f"This is an Omega {readable(about[1])}, not a pressure gauge. Check the port.")
        if ends := re.search(rb"(%b) to (%b) (%b)" % (_NUMBER, _NUMBER, _UNIT), about[2]):
            unit = readable(ends[3])
            self.range_bar = self.bar(decimal(ends[1]), unit), self.bar(decimal(ends[2]), unit)
        serial = self._ready(self.line.ask(b"SNR\r", _reply(rb"SERIAL NUMBER = ([0-9A-Z]{1,20}) *")))
        return readable(serial[1])

    def read(self) -> Pressure:
        pattern = rb"(?P<value>%b) +(?P<unit>%b) *(?P<reference>[A-Z]?) *" % (_NUMBER, _UNIT)
        reply = self._ready(self.ask_number(b"P\r", _reply(pattern)))
        if reply["reference"] not in (b"A", b"G"):
            raise Faulty("This gauge reads neither gauge nor absolute pressure. Use a G or an A model.")
        raw = readable(reply[0][len(reply["stray"]) : -1])
        return self.pressure(
            decimal(reply["value"]), readable(reply["unit"]), raw, reply["reference"] == b"A"
        )

    def _ready(self, reply: re.Match[bytes]) -> re.Match[bytes]:
        if reply["refused"]:
            raise NoReading(Cause.NOISE, 'The gauge answers "unsupported". Give it 7 s after plugging in.')
        return reply


def _reply(pattern: bytes) -> bytes:
    return rb"(?:%b|(?P<refused>unsupported))\r\n>" % pattern


DRIVER = OmegaUsbh
