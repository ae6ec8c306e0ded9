"""Finds plug-ins: step kinds, panels, commands and drivers.

In a plug-in folder each module is one plug-in, named after it. Their common code is in `shared`.
"""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any


@cache
def _listed(package: str) -> dict[str, str]:
    # A module named after a keyword, such as import_, ends in an underscore.
    found = pkgutil.iter_modules(import_module(package).__path__)
    return {
        one.name.rstrip("_").replace("_", "-"): f"{package}.{one.name}"
        for one in found
        if one.name != "shared"
    }


def names_in(package: str) -> list[str]:
    """List a package's plug-ins by their hyphenated names, without importing them."""
    return list(_listed(package))


def module_in(package: str, name: str) -> ModuleType:
    """Import the plug-in with this name, which must be one of `names_in`."""
    return import_module(_listed(package)[name])


def modules_in(package: str) -> list[ModuleType]:
    """Import all of a package's plug-ins."""
    return [module_in(package, name) for name in names_in(package)]


@cache
def hooks_in(package: str, name: str) -> list[Callable[..., Any]]:
    """The function of this name, from each of a package's plug-ins that has one."""
    return [getattr(module, name) for module in modules_in(package) if hasattr(module, name)]
