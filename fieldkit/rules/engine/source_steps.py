"""When a rack may begin at `receive` without a supervisor."""

from collections.abc import Iterable

from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.transit_sheet import sheet_in


def may_skip(project_state: ProjectState, dag: RecordDag, seen: Iterable[Record], run: int) -> bool:
    """Whether a technician who has `seen` these records of a rack may take this run to `receive`.

    Either nothing but its label was recorded, or a transit sheet shows that the source finished its work.
    """
    seen = list(seen)
    work = [record for record in seen if record.kind in (RecordKind.ATTEMPT, RecordKind.START)]
    runs = [record for record in seen if record.kind == RecordKind.RUN]
    procedures = filter(None, (project_state.procedures.get(one.data["procedure"]) for one in runs))
    scans = {step.id for one in procedures for step in one.steps.values() if step.identifies}
    if run == 1 and all(one.data["step"] in scans and _passed(one) for one in work):
        return True
    trust_store = project_state.trust_store
    if run > 1 and not any(one.data["number"] == run and trust_store.endorsed(one, dag) for one in runs):
        return False
    # A sheet adds nothing to a dispatch that is here: that one has been voided, or has failed since.
    vouched = any(
        sheet.run == run
        and sheet.key in trust_store.laptops
        and trust_store.active(sheet.key)
        and not any(one.id.startswith(sheet.dispatch) for one in work)
        for note in seen
        if (sheet := sheet_in(note))
    )
    voided = {one.data["attempt"] for one in seen if one.kind == RecordKind.VOID}
    standing = [one for one in work if one.data["run"] == run and not (_passed(one) and one.id in voided)]
    return vouched and not _in_trouble(dag, standing)


def _passed(record: Record) -> bool:
    return bool(record.data.get("verdict") == Verdict.PASS)


def _in_trouble(dag: RecordDag, work: list[Record]) -> bool:
    """Whether something did not pass and has no later pass. The sheet's laptop may not have known of it."""
    answered: dict[tuple[str, str | None], int] = {}
    for one in filter(_passed, work):
        place = one.data["step"], one.data["item"]
        answered[place] = answered.get(place, 0) | dag.seen[one.id]
    return any(
        not answered.get((one.data["step"], one.data["item"]), 0) & dag.bit[one.id]
        for one in work
        if one.kind == RecordKind.ATTEMPT and not _passed(one)
    )
