"""Lists this laptop's serial ports, and finds an instrument among them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Port:
    """A serial port and its USB adapter."""

    device: str
    description: str = ""
    usb_id: str = ""  # VID:PID, which names only the adapter's chip
    usb_serial: str = ""
    socket: str = ""  # where on the laptop it is plugged in


def list_ports() -> list[Port]:
    """List the serial ports, USB adapters first."""
    from serial.tools.list_ports import comports

    found = [
        Port(
            port.device,
            "" if port.description == "n/a" else port.description,
            f"{port.vid:04x}:{port.pid:04x}" if port.vid is not None and port.pid is not None else "",
            port.serial_number or "",
            port.location or "",
        )
        for port in comports()
    ]
    return sorted(found, key=lambda port: (not port.usb_id, len(port.device), port.device))


def candidates(known: Port, present: Iterable[Port], *, tells_serial: bool) -> list[str]:
    """List the ports where an instrument that was set up on `known` may be now, likeliest first.

    Port names are handed out again after a replug, so a name alone is trusted only off USB. Other adapters
    of the same make are tried only for an instrument that can prove which one it is.
    """
    if not known.usb_id:
        return [known.device]
    alike = [port for port in present if port.usb_id == known.usb_id]
    same = [port for port in alike if port.usb_serial == known.usb_serial]
    # Cheap adapters have no serial number, or all the same one. Then the socket tells them apart.
    in_place = [port for port in same if port.socket == known.socket]
    if tells_serial:
        found = in_place + same + ([] if known.usb_serial and same else alike)
    else:
        found = in_place or (same if len(same) == 1 else [])
    return list(dict.fromkeys(port.device for port in found))
