"""A timed test from the log that an instrument kept by itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldkit.files import read_limited
from fieldkit.readers.gauge_log import MAX_BYTES, GaugeLog
from fieldkit.rules.attempt import Attempt, Source
from fieldkit.rules.checks.series import samples_of
from fieldkit.rules.codes import fold
from fieldkit.rules.errors import BadInput, Refused
from fieldkit.rules.growing import new_test
from fieldkit.rules.measurements.series import Series
from fieldkit.rules.quantities import plain
from fieldkit.rules.readings import Sort
from fieldkit.rules.record import as_stored

if TYPE_CHECKING:
    from fieldkit.actions.evidence import Evidence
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
    file = Evidence(path.name, content)
    readings = as_stored({**readings, **log.to_data(), "serial": fold(serial)})
    with project.writing():
        readings = _new_rows(project, rack, step, readings, file)
        # By its readings, so that saving the log again does not make it a new test.
        rows = [[*map(plain, sample[:2])] for sample in samples_of(readings)]
        file = Evidence(path.name, content, sha256(str(rows).encode()).hexdigest()[:16])
        used = [(str(sort), serial.strip())] if serial.strip() else []
        entry = attempts.Entry(readings, Source.FILE, files=[file], instruments=used)
        return attempts.record_many(project, rack, step, [entry])[0]


def _new_rows(
    project: "Project", rack: str, step_id: str, readings: Mapping[str, Any], file: "Evidence"
) -> Mapping[str, Any]:
    progress = project.progress(rack)
    step = progress[step_id].step
    assert step.rules
    log = step.rules.measurement(readings, [file.to_data()], None)
    assert isinstance(log, Series)
    here = progress.history.by_item.get(None, ())
    own = [one.measurement for one in here if one.step == step.id]
    others = [one.measurement for one in here if one.step != step.id]
    others += (one.measurement for one in project.elsewhere(rack, log.tags))
    judge = partial(step.rules.judge, step, progress.plan, None)
    try:
        return new_test(log, _series(own), _series(others), judge)
    except (BadInput, Refused):  # recording it says why
        return readings


def _series(measurements: Iterable[object]) -> list[Series]:
    return [one for one in measurements if isinstance(one, Series)]
