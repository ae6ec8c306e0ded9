"""One module for each driver, named after it, with the class as `DRIVER`."""

from collections.abc import Mapping

from fieldkit.common.errors import BadInput
from fieldkit.common.registry import module_in, names_in
from fieldkit.instruments.driver import Driver


def names() -> list[str]:
    """List the drivers' names."""
    return sorted(names_in(__name__))


def driver_class(name: str) -> type[Driver]:
    """Look up a driver by name."""
    wanted = name.strip().lower().replace("_", "-")
    if wanted not in names():
        raise BadInput(f"There is no driver {name!r}. Use one of {', '.join(names())}.")
    found: type[Driver] = module_in(__name__, wanted).DRIVER
    return found


def driver(name: str, options: Mapping[str, str] | None = None) -> Driver:
    """Create a driver with these options."""
    return driver_class(name)(options or {})
