"""Svyazservis TOPAZ-7000 and OPTOKON MOT-700 and MOT-950. The instrument hands over a SOR file."""

import time
from contextlib import suppress
from threading import Event

from fieldkit.instruments.driver import Otdr, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.transport import Framing
from fieldkit.rules.model.readings import Cause

DEAF_SECONDS = 0.25  # it drops input for this long around a measurement
_GRACE_SECONDS = 15  # for its event search
_NUMBER = rb"(?<![\d.])(\d{1,3})\r|Err\r"


class Topaz7000(Otdr):
    name = "topaz-7000"
    model = "TOPAZ-7000"
    framing = Framing(115200)

    def identify(self) -> str:
        pattern = rb"(?:SvyazServis|OPTOKON Co\. Ltd),[^,\r]{1,40},([^,\r]{1,40}),[^\r]{0,60}\r"
        return readable(self.line.ask(b"*IDN?\r", pattern)[1])

    def capture(self, cancel: Event) -> bytes:
        self.line.send(b";SYST:MODE 2\r")
        try:
            mode = self.line.expect(_NUMBER)[1]
        except NoReading:  # an older revision changes mode in silence
            mode = self.line.ask(b";SYST:MODE?\r", _NUMBER)[1]
        seconds = self.line.ask(b";INITE\r", _NUMBER)[1] if mode in (b"1", b"2") else None
        if seconds is None:
            raise Faulty("The OTDR will not start. Stop its measurement, and leave it on its OTDR screen.")
        self._wait(int(seconds), cancel)
        self.line.pause(DEAF_SECONDS * 1.2)
        length = self.line.ask(b";MMEM:LOAD:FILE? 0\r", rb"#5(\d{5})|Err\r")[1]
        if not length or not int(length):
            raise Faulty("The OTDR has no trace to hand over. Measure again.")
        return self.line.take(int(length))

    def _wait(self, seconds: int, cancel: Event) -> None:
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        while not cancel.is_set() and time.monotonic() < deadline:
            try:
                self.line.expect(rb"END[\r\n]", seconds=0.1)
                return
            except NoReading as error:
                if error.cause is Cause.UNPLUGGED:
                    raise
        self.line.pause(DEAF_SECONDS)
        with suppress(NoReading):
            self.line.ask(b";OTDR:STOP\r", rb"OK\r|Err\r")
        why = "was stopped" if cancel.is_set() else "never finished. Check the OTDR's battery and cable"
        raise NoReading(Cause.SILENT, f"The measurement {why}. No trace was taken.")


DRIVER = Topaz7000
