"""Error checks that drivers and simulators share."""

from typing import Literal

ByteOrder = Literal["big", "little"]


def with_crc(body: bytes, order: ByteOrder) -> bytes:
    """Modbus's CRC-16. Keller's own bus sends it high byte first, and Modbus low byte first."""
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, order)


def low_sum(body: bytes) -> int:
    return sum(body) & 0xFF
