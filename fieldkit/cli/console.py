"""Global options, and output for commands."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from time import monotonic
from typing import Any, TextIO

from fieldkit.actions.project.paths import data_folder
from fieldkit.cli import streams
from fieldkit.common.errors import BadInput, FieldkitError
from fieldkit.common.reporter import Reporter
from fieldkit.common.time_left import TimeLeft
from fieldkit.rules.model.verdict import Verdict

EXIT = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass
class GlobalOptions:
    """The options that every command accepts."""

    data: Path | None = None
    json: bool = False
    request: bool = False  # ask a supervisor who is elsewhere
    printed: bool = False
    words: Sequence[str] = ()  # the other arguments

    @property
    def folder(self) -> Path:
        return data_folder(self.data)


options = GlobalOptions()


def begin(arguments: Sequence[str]) -> list[str]:
    """Take the global options from anywhere on the command line, and return the other arguments."""
    streams.use_utf8()
    options.data, options.json, options.request, options.printed = None, False, False, False
    rest, words = [], iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word == "--json":
            options.json = True
        elif word == "--request":
            options.request = True
        elif word == "--data" or word.startswith("--data="):
            named = word.partition("=")[2] if "=" in word else next(words, "")
            if not named:
                raise BadInput("--data needs a folder. Write --data DIR.")
            options.data = Path(named)
        else:
            rest.append(word)
    options.words = rest
    return rest


def run_app(folder: Path, *, demo: bool = False) -> int:
    """Run the app, and return its exit status."""
    if not streams.is_terminal(sys.stdin):  # it would wait for ever for a key
        raise BadInput("The app needs a terminal. Start it in one, or name a command: see `fieldkit --help`.")
    from fieldkit.tui.framework.gc_tuning import uncollected

    with uncollected():
        from fieldkit.tui.app import make_app

        app = make_app(folder, demo=demo)
    app.run()
    return app.return_code or 0


def emit(value: object, *lines: str) -> None:
    """Print a command's result: `value` with --json, and otherwise the lines."""
    options.printed = True
    if options.json:
        write(json.dumps(value, default=_jsonable, indent=1) + "\n")
    elif lines:
        write(_harmless("\n".join(lines)) + "\n")


def write(text: str) -> None:
    """Write to standard output, which may be full or closed."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        drop(sys.stdout)
        # A reader that has had enough, such as `head`, must not turn a fail into an exit status of 0.
        if not streams.reader_has_gone(error):
            raise FieldkitError(
                f"The command ran, but its output cannot be written: {error.strerror}. Send it elsewhere."
            ) from error


def tell(text: str) -> None:
    """Print a warning or a progress message to standard error."""
    try:
        print(_harmless(text), file=sys.stderr, flush=True)
    except OSError:  # a closed standard error must not stop the work
        drop(sys.stderr)


def complain(text: str) -> None:
    """Print an error, and with --json an error object too."""
    tell(f"fieldkit: {text}")
    if options.json and not options.printed:
        emit({"error": text})


def drop(stream: TextIO) -> None:
    """Redirect a broken stream to the null device."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def counting(title: str) -> Iterator[Reporter]:
    """Show progress on standard error: a bar on a terminal, or else a line every 2 s, with the time left."""
    due, left = monotonic() + 0.5, TimeLeft()  # quick work shows nothing

    def log(done: int, total: int, text: str = "") -> None:
        nonlocal due
        words = left.words(done, total, monotonic())
        if monotonic() >= due:
            due = monotonic() + 2
            tell(f"{text or title}: {done}" + (f" of {total}" if total else "") + (words and f", {words}"))

    if not streams.is_terminal(sys.stderr):
        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(
        *columns,
        TextColumn("{task.fields[left]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=None, left="")

    def draw(done: int, total: int, text: str = "") -> None:
        nonlocal due
        words = left.words(done, total, monotonic())
        if monotonic() >= due:
            due = monotonic() + 0.1
            bar.start()
            bar.update(
                task, description=_harmless(text or title), completed=done, total=total or None, left=words
            )
            bar.refresh()

    try:
        yield draw
    finally:
        if bar.live.is_started:
            bar.stop()


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Format rows as lines with aligned columns."""
    from rich.cells import cell_len

    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ((c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)) for row in cells)
    return ["  ".join(row).rstrip() for row in padded]


def split_pairs(words: Iterable[str]) -> list[tuple[str, str]]:
    """Split NAME=VALUE arguments, keeping repeats."""
    found = []
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not name.strip():
            raise BadInput(f"{word!r} is not NAME=VALUE. Write it like operating_bar=3.")
        found.append((name.strip().lower(), value))
    return found


def pairs(words: Iterable[str]) -> dict[str, str]:
    """Parse NAME=VALUE arguments, refusing a name with two values."""
    found: dict[str, str] = {}
    for name, value in split_pairs(words):
        if found.setdefault(name, value) != value:
            raise BadInput(f"{name} is given twice. Give it once.")
    return found


def _harmless(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def _jsonable(value: Any) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral() else float(value)
    if hasattr(value, "items"):
        return dict(value)
    return sorted(value) if isinstance(value, set | frozenset) else str(value)
