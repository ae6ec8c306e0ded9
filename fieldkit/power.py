"""Keeps this laptop awake, and reads its battery. FIELDKIT_POWER=off leaves both alone."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Battery:
    percent: float
    seconds: int | None  # the system's estimate, which it lacks just after the charger is pulled


def managed() -> bool:
    return os.environ.get("FIELDKIT_POWER", "").strip().lower() != "off"


@contextmanager
def kept_awake() -> Iterator[bool]:
    """Ask the system not to sleep during this block. Gives whether it agreed."""
    with ExitStack() as stack:
        agreed = False
        with suppress(Exception):  # the library cannot load, or the desktop answers nonsense
            from wakepy import keep

            # The screen stays on if it can: it shows the alarms, and many laptops sleep when it goes off.
            modes = (keep.presenting, keep.running)
            agreed = any(stack.enter_context(mode(on_fail="pass")).active for mode in modes)
        try:
            yield agreed
        finally:
            with suppress(Exception):  # the request ends with the process anyway
                stack.close()


def draining_battery() -> Battery | None:
    """The battery, or None if the laptop is on its charger or does not say."""
    if not managed():
        return None
    try:
        import psutil

        found = psutil.sensors_battery()
    except Exception:  # each system's firmware fails in its own way
        return None
    if found is None or found.power_plugged or not 0 <= found.percent <= 100:
        return None
    return Battery(found.percent, int(found.secsleft) if found.secsleft > 0 else None)
