"""Expands * and ? in the names of input files. Windows' shells never do, and no shell does after `file=`."""

import glob
import os
from inspect import BoundArguments, Parameter
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some

_INPUT_FLAGS = ("key", "replay", "settings")  # any other flag that takes one path may name a file to write
_LOCK_FILE = "~$"  # Excel keeps one beside each open workbook


def matches(named: Path | str) -> list[Path]:
    """The files that a name stands for, in order. A file with exactly that name wins."""
    if os.path.lexists(named):
        return [Path(named)]
    path = Path(os.path.expanduser(named))
    pattern = str(path).removeprefix(path.anchor)  # the ? of \\?\C:\ is no wildcard
    if os.path.lexists(path) or not ("*" in pattern or "?" in pattern) or "\0" in pattern:
        return [path]
    # Brackets are common in names on Windows, and stand for themselves.
    names = glob.glob(pattern.replace("[", "[[]"), root_dir=path.anchor or None)  # noqa: PTH207 - no dot files
    found = [Path(path.anchor, name) for name in sorted(names)]
    if found := [one for one in found if not one.name.startswith(_LOCK_FILE)]:
        return found
    raise BadInput(f"{named} does not exist, and matches no file. Check the name.")


def only_match(named: Path | str) -> Path:
    found = matches(named)
    if len(found) > 1:
        raise BadInput(f"{named} matches {some(found, 3)}. Name one file.")
    return found[0]


def expand(bound: BoundArguments) -> None:
    """Expand a command's input files: its positional paths, and its flags that can be repeated."""
    for name, value in bound.arguments.items():
        if isinstance(value, tuple | list) and value and all(isinstance(one, Path) for one in value):
            bound.arguments[name] = type(value)(path for one in value for path in matches(one))
        elif isinstance(value, Path) and (
            name in _INPUT_FLAGS or bound.signature.parameters[name].kind is not Parameter.KEYWORD_ONLY
        ):
            bound.arguments[name] = only_match(value)
