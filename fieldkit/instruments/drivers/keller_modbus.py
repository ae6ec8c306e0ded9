"""Keller Series 30 by Modbus RTU, from firmware 5.20-2.40 on."""

import struct
from decimal import Decimal

from fieldkit.instruments.driver import single
from fieldkit.instruments.drivers.keller import KellerGauge

READ_REGISTERS = 3


class KellerModbus(KellerGauge):
    name = "keller-modbus"
    model = "Keller Series 30 (Modbus)"
    order = "little"

    def start(self) -> None:
        self.line.until_quiet()  # a reply does not name its register, so a late one could be misread

    def channel(self, number: int) -> tuple[Decimal, bytes]:
        self.line.pause(40 / self.framing.baud)  # Modbus frames are set apart by 3.5 characters of silence
        reply = self.accepted(self.exchange(READ_REGISTERS, struct.pack(">HH", 2 * number, 2), 9))
        return single(*struct.unpack_from(">f", reply, 3)), reply


DRIVER = KellerModbus
