"""Where a project's files are. Keep its imports light: the app needs it before its first frame."""

import os
from pathlib import Path

DATABASE = "fieldkit.db"


def data_folder(named: Path | None = None) -> Path:
    if given := named or os.environ.get("FIELDKIT_DATA"):
        return Path(os.path.expanduser(given))
    from platformdirs import user_data_path

    return user_data_path("fieldkit", appauthor=False)


def practice_folder(folder: Path) -> Path:
    """The practice project's folder, separate from the real project's files."""
    return folder / "practice"


def holds_project(folder: Path) -> bool:
    return os.path.exists(folder / DATABASE)  # noqa: PTH110 (false, not an error, where it cannot be read)
