"""Keeps what a long check has found so far, so that one that is stopped can go on."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from fieldkit import __version__
from fieldkit.actions.project.project import Project
from fieldkit.actions.verify.parts import PartFindings

NAME = "verify-progress.jsonl"


class Checkpoint:
    """A line for the state of the database, then one for each part. A failed write only loses the saving."""

    def __init__(self, project: Project) -> None:
        self._path, store = project.folder / NAME, project.store
        newest = store.records.last_seq(), store.records.last_waiting(), store.attachments.last_seq()
        self._state = json.dumps([__version__, *newest, *store.database.stamp()]) + "\n"

    def saved(self) -> Iterator[PartFindings]:
        """The parts that a stopped check had done, unless the database has changed since."""
        with suppress(OSError, ValueError, TypeError), self._path.open(encoding="utf-8") as file:
            if file.readline() == self._state:
                for expected, line in enumerate(file):
                    number, found = json.loads(line)
                    if number != expected or not line.endswith("\n"):  # two checks can run at once
                        return
                    yield PartFindings(**found)

    def keep_first(self, parts: int) -> None:
        """Drop every later line, such as one that a kill cut short."""
        with suppress(OSError), self._path.open("ab+") as file:
            file.seek(0)
            file.truncate(sum(map(len, islice(file, parts + 1))) if parts else 0)
            file.write(b"" if parts else self._state.encode())

    def add(self, number: int, checked: PartFindings) -> None:
        with suppress(OSError), self._path.open("ab") as file:
            file.write(json.dumps([number, vars(checked)]).encode() + b"\n")

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()
