"""Finds Linux services that take over serial ports."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_RULE_FOLDERS = ("etc/udev/rules.d", "usr/lib/udev/rules.d", "lib/udev/rules.d")
_RULE = "99-fieldkit.rules"


def port_thieves(root: Path = Path("/")) -> Iterator[str]:
    """Yield a warning for each service that may take over a serial port."""
    running = set()
    for name in root.glob("proc/[0-9]*/comm"):
        with suppress(OSError):  # it has ended since
            running.add(name.read_bytes().strip())
    rules = [rule.name for folder in _RULE_FOLDERS for rule in (root / folder).glob("*.rules")]
    if b"ModemManager" in running and _RULE not in rules:
        yield (
            "ModemManager may hold a new port and write AT commands to the instrument. "
            f"Copy {_RULE} from packaging/ or the kit to /etc/udev/rules.d, and plug the instrument in again."
        )
    if b"brltty" in running or any("brltty" in rule for rule in rules):
        yield (
            "brltty can take a USB serial adapter for a braille display, so that its port appears and "
            "vanishes. If that happens and nobody here needs braille, uninstall it."
        )
