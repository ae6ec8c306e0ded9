"""What happens after an error that nobody foresaw."""

import platform
import tempfile
import traceback
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit import __version__

if TYPE_CHECKING:
    from fieldkit.actions.project import Project

LOG = "errors.log"


def account_of(error: BaseException, folder: Path, project: "Project | None") -> str:
    """Writes the log, and returns what to tell the technician."""
    log = _write(error, folder)
    where = f"The details are in {log}." if log else "The details could not be written to a log."
    parts = (
        f"fieldkit met an error of its own ({type(error).__name__}: {str(error)[:200]}).",
        _state_of(project),
        f"{where} Send them to whoever looks after fieldkit for you.",
    )
    return "\n\n".join(filter(None, parts))


def _state_of(project: "Project | None") -> str:
    if project is None:
        return ""
    try:
        damage = project.database.damage()
    except Exception as error:
        damage = [str(error)]
    if damage:
        return (
            f"Your records may NOT be safe: the database failed its check ({damage[0][:200]}).\n"
            "Copy the data folder as it is, then run `fieldkit verify`."
        )
    return (
        "Your records are safe: the database passed its check. "
        "What you were doing may not have been recorded, so look at the step before you go on."
    )


def _write(error: BaseException, folder: Path) -> Path | None:
    # No local variables: one of them may be a passphrase.
    heading = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, fieldkit {__version__}, Python {platform.python_version()}"
    entry = f"{heading}, {platform.system()}\n{''.join(traceback.format_exception(error))}\n"
    try:
        with (folder / LOG).open("a", encoding="utf-8", errors="replace") as log:
            log.write(entry)
        return folder / LOG
    except OSError:
        pass  # a full or read-only folder may be the very cause
    try:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", errors="replace", prefix="fieldkit-", suffix=".log", delete=False
        ) as spare:
            spare.write(entry)
        return Path(spare.name)
    except OSError:
        return None
