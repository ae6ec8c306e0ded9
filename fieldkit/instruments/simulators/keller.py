"""A Keller Series 30 behind a converter that echoes each request."""

import math
import struct

from fieldkit.instruments.checksums import with_crc
from fieldkit.instruments.drivers import keller
from fieldkit.instruments.simulators.physics import GaugeSimulator


class KellerSimulator(GaugeSimulator):
    request = rb"[\x01-\xfa](?:[\x30\x45]..|[\x49\x1e]...)"
    address = 1
    _initialised = False

    def power_up(self) -> bytes:
        self._initialised = False
        return b""

    def channel(self, number: int) -> bytes:
        if number == keller.TEMPERATURE:
            return struct.pack(">f", self.celsius)
        bar = math.nan if self.failing else self.bar
        return struct.pack(">f", math.inf if bar > self.range_bar * 1.1 else bar)

    def answer(self, request: bytes) -> bytes:
        if with_crc(request[:-2], "big") != request or request[0] not in (self.address, keller.ANY_ADDRESS):
            return request
        return request + with_crc(request[:1] + self._body(request[1], request[2]), "big")

    def _body(self, function: int, argument: int) -> bytes:
        if function == keller.INITIALISE:
            data = bytes([5, 20, 5, 50, 10, self._initialised])
            self._initialised = True
        elif not self._initialised:
            return bytes([function | 0x80, keller.NOT_INITIALISED])
        elif function == keller.SERIAL:
            data = int(self.serial).to_bytes(4, "big")
        elif function == keller.COEFFICIENT:
            data = struct.pack(">f", self.range_bar if argument == keller.RANGE_HIGH else 0)
        else:
            data = self.channel(argument) + bytes([0x02 if self.failing else 0])
        return bytes([function]) + data


SIMULATOR = KellerSimulator
