"""Re-reads logs attached by release 0.1, which read only part of a log and stored only those samples."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.judging import FIRST_RULES, judge_stored, rules_of
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.records.record import as_stored

_LOGGED = (InstrumentType.GAUGE, InstrumentType.THERMOMETER)


@lru_cache(maxsize=1)  # a screen asks on every redraw
def misread(project: Project, progress: RackProgress) -> Mapping[str, str]:
    """By step ID: why the log behind a current pass would not pass under today's rules."""
    return dict(_search(project, progress))


def _search(project: Project, progress: RackProgress) -> Iterator[tuple[str, str]]:
    for step in progress.steps.values():
        sort = step.step.rules.instrument if step.step.rules else None
        for attempt in (one for cell in step.cells.values() for one in cell.sound) if sort in _LOGGED else ():
            data = attempt.data
            if attempt.source != Source.FILE or rules_of(data) > FIRST_RULES or not attempt.record.files:
                continue
            file = attempt.record.files[0]
            if (content := project.store.attachments.read(file["sha256"])) is None:
                continue
            from fieldkit.readers.gauge_logs import read_pressures, read_temperatures  # slow to load

            read = read_pressures if sort == InstrumentType.GAUGE else read_temperatures
            try:
                readings = as_stored({**attempt.readings, **read(content, file["name"]).to_data()})
                judgement = judge_stored(step.step, progress.plan, {**data, "readings": readings})
                why = "" if judgement.passed else judgement.reasons[0]
            except BadInput as error:
                why = str(error)
            if why:
                yield step.id, f"{step.id} passed by older rules, and {file['name']} would not today. {why}"
