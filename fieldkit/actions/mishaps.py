"""An error that nobody foresaw: log it, and say whether the records are safe."""

import platform
import tempfile
import traceback
from datetime import UTC, datetime
from pathlib import Path

from fieldkit import __version__
from fieldkit.actions.folders import DATABASE, holds_project

LOG = "errors.log"


def explain(folder: Path, error: BaseException) -> str:
    log = _log(folder, error)
    where = f"The details are in {log}." if log else "No log could be written."
    return f"Something unexpected went wrong ({type(error).__name__}). {_state_of_records(folder)}{where}"


def _log(folder: Path, error: BaseException) -> Path | None:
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
    try:
        from fieldkit.store.database import Database

        database = Database(folder / DATABASE)
        try:
            sound = not database.damage()
        finally:
            database.close()
    except Exception:
        sound = False
    if sound:
        return "Everything that was shown as recorded is safe. "
    return "The database did not pass its check: copy this folder, then run `fieldkit verify`. "
