"""Logs an unexpected error, and tells the user whether the records are safe."""

import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

from fieldkit import __version__
from fieldkit.actions.project.paths import holds_project
from fieldkit.common.errors import Damaged

LOG = "errors.log"
_CHECK_SECONDS = 15


def explain(folder: Path, error: BaseException) -> str:
    """Log the error and return the message to show for it."""
    log = _log(folder, error)
    where = f"The details are in {log}." if log else "No log could be written."
    if isinstance(error, Damaged):
        return f"{error} {where}"
    return f"Something unexpected went wrong ({type(error).__name__}). {_state_of_records(folder)}{where}"


def _log(folder: Path, error: BaseException) -> Path | None:
    import platform
    import tempfile

    versions = f"fieldkit {__version__}, Python {platform.python_version()}, {platform.platform()}"
    trace = "".join(traceback.format_exception(error))
    text = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {versions}\n{trace}\n"
    try:
        with (folder / LOG).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
        return folder / LOG
    except OSError:
        pass
    try:
        with tempfile.NamedTemporaryFile("wb", prefix="fieldkit-", suffix=".log", delete=False) as spare:
            spare.write(text.encode(errors="replace"))
        return Path(spare.name)
    except OSError:
        return None


def _state_of_records(folder: Path) -> str:
    if not holds_project(folder):
        return ""
    deadline = monotonic() + _CHECK_SECONDS

    def check_deadline(done: int, total: int, text: str = "") -> None:
        if monotonic() > deadline:
            raise TimeoutError

    try:
        from fieldkit.actions.project.project import Project
        from fieldkit.actions.verify.own_project import store_problems

        with Project(folder) as project:
            if not store_problems(project, report=check_deadline):
                return "Everything that was shown as recorded is safe. "
    except Damaged:
        pass
    except Exception:
        return "The records could not be checked now: run `fieldkit verify`. "
    return "The database did not pass its check: copy this folder, then run `fieldkit verify`. "


@contextmanager
def overheard(tell: Callable[[BaseException], object]) -> Iterator[None]:
    """Pass errors that other threads log or die of to `tell`, which must return quickly."""
    places: set[tuple[object, ...]] = set()

    def hear(error: BaseException | None) -> None:
        frames = traceback.walk_tb(error.__traceback__ if error else None)
        place = tuple((frame.f_code, line) for frame, line in frames)
        if error and place not in places:  # a driver can fail the same way at every reading
            places.add(place)
            tell(error)

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.exc_info:
                hear(record.exc_info[1])
            elif logging.lastResort:
                logging.lastResort.handle(record)

    logger = logging.getLogger("fieldkit")
    usual = logger.handlers, threading.excepthook
    logger.handlers = [Handler(logging.WARNING)]
    threading.excepthook = lambda died: hear(died.exc_value)
    try:
        yield
    finally:
        logger.handlers, threading.excepthook = usual
