"""Runs: one pass of a rack through a procedure."""

from fieldkit.actions.plans import newer_procedures
from fieldkit.actions.plans.edits import Edit, edit
from fieldkit.actions.plans.superseding import telling
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.source_steps import may_skip
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.records.kinds import RecordKind, RunData
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey

_PLACE = ("site", "position", "cdu")


def ensure_run(project: Project, rack: str) -> int:
    """The rack's run number. Begins the first run if there is none yet."""
    return project.history(rack).run.number or int(begin_run(project, rack).data["number"])


def needs_no_supervisor(progress: RackProgress) -> bool:
    """Whether a technician alone may take a rack that has not left to `receive`."""
    history = progress.history
    ignored = {*history.unreadable, *history.strangers}
    records = (record for record in history.records if record not in ignored)
    return may_skip(history.project_state, history.dag, records, progress.run.number or 1)


def begin_run(
    project: Project,
    rack: str,
    *,
    procedure: str | None = None,
    at_receive: bool = False,
    reason: str = "",
    keep_offer: bool = True,
    supervisor: SigningKey | None = None,
) -> Record:
    """Begin a new run, such as a rollback or a second move.

    `at_receive` skips the source steps, for a crew whose source records are late or were never kept.
    If the rack has not left yet it joins the current run, so that late records still count.
    `keep_offer` leaves the last position's power and cooling in the plan, for scripts that rely on them.
    """
    with project.writing():
        newer_procedures.ensure(project, procedure and procedure.strip().lower(), supervisor)
        progress, project_state = project.progress(rack), project.state
        history, run = progress.history, progress.run
        if rack != PROGRAMME and not progress.plan.own:
            raise BadInput("There is no such rack. Add it to the plan first.")
        name = (procedure or progress.procedure.name or progress.plan.text("procedure")).strip().lower()
        if name not in project_state.procedure_ids or (name == PROGRAMME) != (rack == PROGRAMME):
            known = ", ".join(other for other in project_state.procedure_ids if other != PROGRAMME)
            raise BadInput(f"{progress.name} cannot follow a procedure called {name!r}. Known: {known}.")
        joins = (
            at_receive and bool(run.records) and not progress.dispatched and name == progress.procedure.name
        )
        procedure_id = run.records[0].data["procedure"] if joins else project_state.procedure_ids[name]
        steps = project_state.procedures[procedure_id]
        receive = steps.with_role("receive")
        if at_receive and not (receive and steps.source):
            raise Refused(f"{name} has no source site, so it begins at its first step.")
        endorser = None
        if (run.number or history.attempts) and not (joins and needs_no_supervisor(progress)):
            action = "skip the source steps of a rack under way" if joins else "begin a new run"
            endorser, reason = project.require(supervisor, action), line(reason, "The reason")
        elif at_receive:
            project.require_not_revoked()
        if run.number and not joins and steps.source and (moved := _moved_on(progress, keep_offer)):
            with telling(None):  # a new run says so itself
                edit(project, [Edit(rack, moved)], supervisor=endorser)
        begins_at = receive.id if at_receive and receive else None
        # A run that a revocation cancelled keeps its number, or its passes would count in this one.
        last = max((one.run for one in history.attempts.values()), default=0) if run.number else 0
        number = run.number if joins else max(run.number, last) + 1
        data = RunData(number=number, procedure=procedure_id, begins_at=begins_at)
        if reason:
            data["reason"] = reason
        return project.append(rack, RecordKind.RUN, data, endorser=endorser)


def _moved_on(progress: RackProgress, keep_offer: bool) -> dict[str, str | None]:
    """The plan edits that make this move's destination the next one's source. Later edits are kept."""
    placings = (step for step in progress.steps.values() if step.step.places_rack)
    placed = [
        attempt for step in placings for attempt in step.attempts if attempt.passed and not attempt.void
    ]
    if not placed:
        return {}
    now, then = progress.plan, progress.history.edits.at(placed[-1].seen)
    same = {name for name in FIGURES if now.text(name) == then.text(name)}
    figures = {name: then.text(f"new_{name}") or None for name in _PLACE if name in same}
    if "new_position" in same:
        old = (
            [f"new_{name}" for name in _PLACE] if keep_offer else [n for n in FIGURES if n.startswith("new_")]
        )
        figures |= dict.fromkeys(same.intersection(old))
    return figures
