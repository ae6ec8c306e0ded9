"""Records a timed test from an instrument's own log file."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.numbers import plain
from fieldkit.files import read_limited
from fieldkit.readers.gauge_logs import MAX_BYTES, GaugeLog
from fieldkit.readers.tables import is_workbook
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import Readings
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.record import as_stored
from fieldkit.rules.steps.shared.growing_log import new_test
from fieldkit.rules.steps.shared.timed_finders import Finder
from fieldkit.rules.steps.shared.timed_measurement import ROWS_BEFORE, Series
from fieldkit.rules.steps.shared.timed_samples import samples_of

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project

_TITLE_CHARACTERS = 2000
_RACK_TITLE = re.compile(r"(?im)^\W*rack(?: name| id)?\s*[:=,;\t][\s\"]*([\w.-]+)")
_SERIAL_TITLE = re.compile(r"(?im)^[^\n\d,;\t]*(?:serial|s/n)[^\n\d:=,;\t]*[:=,;\t][\s\"]*([\w./-]+)")
_NAME_IN_A_FILE = re.compile(r"(?<![^\W_])[^\W\d_]+\d{2,}(?![^\W_])")  # such as A01


def one_log(step: str, files: Sequence[Path]) -> Path:
    if not files:
        raise Refused(
            f"Typed readings for {step} are timed by the app. Use the app, or give a log with file=."
        )
    if len(files) > 1:
        raise BadInput(f"{step} takes one log, from its start to its end. Give one file=.")
    return files[0]


@dataclass(frozen=True)
class LogFile:
    """A log file that has been read."""

    name: str
    content: bytes
    log: GaugeLog

    @classmethod
    def read(cls, path: Path, read: Callable[[bytes, str], GaugeLog]) -> "LogFile":
        content = read_limited(path, MAX_BYTES)
        return cls(path.name, content, read(content, path.name))


def record_log(
    project: "Project",
    rack: str,
    step: str,
    given: LogFile,
    finder: Finder,
    answers: Mapping[str, Any],
    instrument: tuple[InstrumentType, str],
) -> Attempt:
    """Check that a log is this rack's, and record its test as an attempt, with all of the file attached."""
    # Imported late, so that `fieldkit check` loads no database.
    from fieldkit.actions.project.attachment import Attachment
    from fieldkit.actions.work import attempts

    sort, serial = instrument
    with project.writing():
        _refuse_if_labelled_otherwise(project, rack, given, instrument)
        readings = {**window_of(project, rack, step, given, finder), **answers, "serial": fold(serial)}
        # Identify the log by its readings, so that saving it again does not make it a new test.
        rows: list[object] = [[*map(plain, sample[:2])] for sample in samples_of(readings)]
        rows += [readings[name] for name in ("taken", ROWS_BEFORE) if name in readings]
        file = Attachment(given.name, given.content, sha256(str(rows).encode()).hexdigest()[:16])
        used = [(str(sort), serial.strip())] if serial.strip() else []
        submission = attempts.Submission(as_stored(readings), Source.FILE, files=[file], instruments=used)
        return attempts.record_many(project, rack, step, [submission])[0]


def window_of(project: "Project", rack: str, step_id: str, given: LogFile, finder: Finder) -> Readings:
    """The readings of a log that this step would judge. It records nothing."""
    from fieldkit.actions.project.attachment import Attachment

    progress, whole = project.progress(rack), given.log.whole()
    step = progress[step_id].step
    assert step.rules
    log = step.rules.measurement(whole.readings, [Attachment(given.name, given.content).to_data()], None)
    assert isinstance(log, Series)
    here = progress.history.by_item.get(None, ())
    own = [
        (one.measurement, one.verdict is Verdict.FAIL)
        for one in here
        if one.step == step.id and isinstance(one.measurement, Series)
    ]
    others = [one.measurement for one in here if one.step != step.id]
    others += (one.measurement for one in project.elsewhere(rack, log.tags))
    return new_test(whole, log, own, (one for one in others if isinstance(one, Series)), finder)


def _refuse_if_labelled_otherwise(
    project: "Project", rack: str, file: LogFile, instrument: tuple[InstrumentType, str]
) -> None:
    """Refuse a log whose file name or header names another rack or registered instrument."""
    sort, serial = instrument
    top = "" if is_workbook(file.name) else decode(file.content, file.name).text[:_TITLE_CHARACTERS]
    words = {*_RACK_TITLE.findall(top), *_NAME_IN_A_FILE.findall(file.name)}
    named = {one.id: one.name for word in words for one in project.store.index.summaries(name=word)}
    if named and rack not in named:
        raise Refused(
            f"{file.name} is labelled as {min(named.values())}'s. Give the log of {project.plan(rack).name}."
        )
    register = project.state.register
    for word in _SERIAL_TITLE.findall(top) if serial.strip() else ():
        if (alike := register.alike(sort, word)) and register.find(sort, serial) not in alike:
            raise Refused(f"{file.name} was written by the {sort} {word}. Give that serial number.")
