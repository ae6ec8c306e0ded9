"""A timed test from the log that an instrument kept by itself."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldkit.files import read_limited
from fieldkit.readers.gauge_log import MAX_BYTES, GaugeLog
from fieldkit.rules.attempt import Attempt, Source
from fieldkit.rules.errors import BadInput, Refused
from fieldkit.rules.quantities import plain
from fieldkit.rules.readings import Sort

if TYPE_CHECKING:
    from fieldkit.actions.project import Project


def one_log(step: str, files: Sequence[Path]) -> Path:
    if not files:
        raise Refused(
            f"Typed readings for {step} are timed by the app. Use the app, or give a log with file=."
        )
    if len(files) > 1:
        raise BadInput(f"{step} takes one log, from its start to its end. Give one file=.")
    return files[0]


def record_log(
    project: "Project",
    rack: str,
    step: str,
    path: Path,
    read: Callable[[bytes, str], GaugeLog],
    readings: Mapping[str, Any],
    instrument: tuple[Sort, str],
) -> Attempt:
    # Here, so that `fieldkit check` loads no database.
    from fieldkit.actions import attempts
    from fieldkit.actions.evidence import Evidence

    content = read_limited(path, MAX_BYTES)
    log, (sort, serial) = read(content, path.name), instrument
    # By its readings, so that saving the log again does not make it a new test.
    mark = sha256(str([[*map(plain, sample[:2])] for sample in log.samples]).encode()).hexdigest()[:16]
    with project.writing():
        entry = attempts.Entry(
            {**readings, **log.to_data()},
            Source.FILE,
            files=[Evidence(path.name, content, mark)],
            instruments=[(str(sort), serial.strip())] if serial.strip() else [],
        )
        return attempts.record_many(project, rack, step, [entry])[0]
