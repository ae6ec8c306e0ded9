"""How each kind of step turns answers, files or instruments into attempts.

A module here may hold:
    from_script(project, rack, step, answers, item, files) -> list[Attempt]    behind `fieldkit step`
    check_file(path, settings) -> Judgement                                    behind `fieldkit check`
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def actions_of(kind: str) -> ModuleType | None:
    name = f"{__name__}.{kind.replace('-', '_')}"
    return import_module(name) if kind.replace("-", "").isalpha() and find_spec(name) else None
