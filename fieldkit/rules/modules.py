"""Folders in which each module is one step kind, panel, command or driver, found by its name."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def _listed(package: str) -> dict[str, str]:
    # A module named after a keyword, such as import_, ends in an underscore.
    found = pkgutil.iter_modules(import_module(package).__path__)
    return {one.name.rstrip("_").replace("_", "-"): f"{package}.{one.name}" for one in found}


def names_in(package: str) -> list[str]:
    """As people write them, with hyphens. No module is loaded."""
    return list(_listed(package))


def module_in(package: str, name: str) -> ModuleType:
    """`name` is one of `names_in`."""
    return import_module(_listed(package)[name])


def modules_in(package: str) -> list[ModuleType]:
    return [module_in(package, name) for name in names_in(package)]
