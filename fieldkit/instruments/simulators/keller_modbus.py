"""A Keller Series 30 answering Modbus RTU."""

import struct

from fieldkit.instruments.checksums import with_crc
from fieldkit.instruments.drivers import keller
from fieldkit.instruments.simulators.keller import KellerSimulator


class KellerModbusSimulator(KellerSimulator):
    request = rb"[\x01-\xfa]\x03.{6}"

    def answer(self, request: bytes) -> bytes:
        if with_crc(request[:-2], "little") != request or request[0] not in (
            self.address,
            keller.ANY_ADDRESS,
        ):
            return b""
        register, count = struct.unpack_from(">HH", request, 2)
        known = count == 2 and register in (2 * keller.PRESSURE, 2 * keller.TEMPERATURE)
        body = b"\x03\x04" + self.channel(register // 2) if known else b"\x83\x02"
        return with_crc(request[:1] + body, "little")


SIMULATOR = KellerModbusSimulator
