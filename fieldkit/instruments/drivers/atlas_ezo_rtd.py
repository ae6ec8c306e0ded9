"""Atlas Scientific EZO-RTD, for a probe in the coolant. Lines end in CR alone."""

import re

from fieldkit.instruments.driver import Driver, decimal, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.rules.model.readings import Cause, InstrumentType, Temperature

_COLDEST, _HOTTEST = -126, 1254  # with no probe it reads -1023


class AtlasEzoRtd(Driver):
    name = "atlas-ezo-rtd"
    model = "Atlas EZO-RTD"
    sort = InstrumentType.THERMOMETER
    usb_powered = True

    def start(self) -> None:
        # End any half command, stop the stream, and choose Celsius: a reading carries no unit.
        for command in (b"\r", b"C,0\r", b"S,c\r"):
            self.line.send(command)
            self.line.pause(0.15)
            self.line.until_quiet()

    def identify(self) -> None:
        kind = readable(self.line.ask(b"i\r", rb"\?[iI],(\w{1,8}),[ -~]{1,12}\r")[1])
        if kind.upper() != "RTD":
            raise Faulty(f"This is an EZO-{kind}, not a thermometer. Check the port.")

    def read(self) -> Temperature:
        reply = self.ask_number(b"R\r", rb"(?:(?P<value>-?\d{1,4}\.\d{1,3})|\*(?P<status>ER|OV|UV))\r")
        if reply["status"] == b"ER":
            raise NoReading(Cause.NOISE, "The thermometer did not understand (*ER). Check the cable.")
        if reply["status"]:
            raise Faulty("The thermometer's supply voltage is wrong. Try another USB socket.")
        celsius = decimal(reply["value"])
        if not _COLDEST <= celsius <= _HOTTEST:
            raise Faulty("The thermometer has no probe. Connect the probe.")
        return Temperature(celsius, readable(reply["value"]))

    def restarted(self) -> bool:
        return re.search(rb"\*R[SE]\r", self.line.skipped()) is not None


DRIVER = AtlasEzoRtd
