"""Keller Series 30 on the maker's own RS-485 bus."""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import ClassVar

from fieldkit.instruments.checksums import ByteOrder, with_crc
from fieldkit.instruments.driver import Driver, single
from fieldkit.instruments.errors import Faulty
from fieldkit.rules.model.readings import InstrumentType, Pressure

ANY_ADDRESS = 250
INITIALISE, CHANNEL, SERIAL, COEFFICIENT = 48, 73, 69, 30
PRESSURE, TEMPERATURE = 1, 4
RANGE_LOW, RANGE_HIGH = 80, 81
NOT_INITIALISED = 32
_POWERING_UP, _CHANNEL_FAULTS = 0x80, 0x12


class KellerGauge(Driver, ABC):
    """Base class for the two protocols of a Series 30, which share address, function, data and CRC."""

    model = "Keller Series 30"
    sort = InstrumentType.GAUGE
    takes = ("baud", "address", "reference", "atmosphere_bar")
    order: ClassVar[ByteOrder]

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self.address = self.options.address or ANY_ADDRESS

    def exchange(self, function: int, data: bytes, length: int) -> bytes:
        """Send a request, and return its reply of `length` bytes or a five-byte exception."""
        request = with_crc(bytes([self.address, function]) + data, self.order)
        address = rb"[\x01-\xfa]" if self.address == ANY_ADDRESS else re.escape(request[:1])
        good, bad = re.escape(bytes([function])), re.escape(bytes([function | 0x80]))
        # A converter may echo the request. Followed by zeros, an echo would pass the CRC as a reply.
        return self.line.ask(
            request,
            address + rb"(?:%b.{%d}|%b.{3})" % (good, length - 2, bad),
            lambda frame: with_crc(frame[:-2], self.order) == frame and not frame.startswith(request),
        )[0]

    def accepted(self, reply: bytes) -> bytes:
        if reply[1] & 0x80:
            raise Faulty(f"The gauge refused the request with code {reply[2]}. Check that it is a Series 30.")
        return reply

    @abstractmethod
    def channel(self, number: int) -> tuple[Decimal, bytes]: ...

    def read(self) -> Pressure:
        value, reply = self.channel(PRESSURE)
        reading = self.pressure(value, "bar", reply.hex(" "))
        return self.with_sensor(reading, lambda: self.channel(TEMPERATURE)[0])


class Keller(KellerGauge):
    name = "keller"
    order = "big"
    _lost_power = False

    def start(self) -> None:
        reply = self.accepted(self.exchange(INITIALISE, b"", 10))
        self._lost_power |= reply[7] == 0

    def identify(self) -> str:
        with suppress(Faulty):  # without its range, its own overrange code still guards a reading
            low, high = (
                single(*struct.unpack_from(">f", self._call(COEFFICIENT, bytes([number]), 8), 2))
                for number in (RANGE_LOW, RANGE_HIGH)
            )
            self.range_bar = (low, high) if low < high else None
        return str(int.from_bytes(self._call(SERIAL, b"", 8)[2:6], "big"))

    def channel(self, number: int) -> tuple[Decimal, bytes]:
        reply = self._call(CHANNEL, bytes([number]), 9)
        value, status = single(*struct.unpack_from(">f", reply, 2)), reply[6]
        if status & _POWERING_UP:
            raise Faulty("The gauge is in its power-up mode. Wait, or switch it off and on.")
        if status & _CHANNEL_FAULTS:
            raise Faulty(f"The gauge reports a sensor fault (status {status:02X}). Use another one.")
        return value, reply

    def restarted(self) -> bool:
        lost, self._lost_power = self._lost_power, False
        return lost

    def _call(self, function: int, data: bytes, length: int) -> bytes:
        reply = self.exchange(function, data, length)
        if reply[1:3] == bytes([function | 0x80, NOT_INITIALISED]):
            self._lost_power = True
            self.start()
            reply = self.exchange(function, data, length)
        return self.accepted(reply)


DRIVER = Keller
