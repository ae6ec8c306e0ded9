"""Checksums that drivers and simulators share."""

from typing import Literal

ByteOrder = Literal["big", "little"]


def with_crc(body: bytes, order: ByteOrder) -> bytes:
    """Append the Modbus CRC-16. Keller's own bus sends the high byte first, and Modbus the low."""
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, order)


def low_sum(body: bytes) -> int:
    """Return the low byte of the sum of the bytes."""
    return sum(body) & 0xFF
