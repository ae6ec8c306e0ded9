"""One module for each driver, named after it, with the class as `DRIVER`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module

from fieldkit.instruments.driver import Driver
from fieldkit.rules.errors import BadInput


def names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def driver_class(name: str) -> type[Driver]:
    wanted = name.strip().lower().replace("_", "-")
    if wanted not in names():
        raise BadInput(f"There is no driver {name!r}. Use one of {', '.join(names())}.")
    found: type[Driver] = import_module(f"{__name__}.{wanted.replace('-', '_')}").DRIVER
    return found


def driver(name: str, options: Mapping[str, str] | None = None) -> Driver:
    return driver_class(name)(options or {})
