"""What the dock checks a rack against: its dispatch record or, until that arrives, its transit sheet."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import FIRST_RULES
from fieldkit.rules.engine.punch import BLOCKING, change_of
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.transit_sheet import OpenItem, TransitSheet


class Dispatched(NamedTuple):
    """The answers given at dispatch, and the sheet that they come from if the record is not here."""

    answers: Mapping[str, str]
    sheet: TransitSheet | None = None


def read_in_run(history: History) -> list[tuple[Record, TransitSheet]]:
    """The sheets of the current run, each with the note that records its reading."""
    return [(note, sheet) for note, sheet in history.sheets if sheet.run == history.run.number]


def doubt(history: History, sheet: TransitSheet) -> str:
    """Why the sheet's signature proves nothing here. Empty if a laptop of this project signed it."""
    trust_store = history.project_state.trust_store
    if sheet.key not in trust_store.laptops:
        return "signed by a laptop that is not known here"
    return "" if trust_store.active(sheet.key) else "signed by a laptop that is revoked"


def record_of(history: History, sheet: TransitSheet) -> Attempt | None:
    """The dispatch that a sheet was printed from, if it has arrived."""
    return next((one for key, one in history.attempts.items() if key.startswith(sheet.dispatch)), None)


def stands(history: History, dispatch: Attempt) -> bool:
    current = history.attempts_for("dispatch").current
    return dispatch in current and all(one.passed for one in current)


def dispatched(history: History) -> Dispatched | None:
    """The latest that this laptop knows of the dispatch. Only a later, proved sheet outranks a record."""
    here = history.attempts_for("dispatch")
    passes = [one for one in here.current if one.passed]
    sheets = [
        sheet
        for _, sheet in read_in_run(history)
        if not record_of(history, sheet)
        and (not passes or (sheet.number > len(here.attempts) and not doubt(history, sheet)))
    ]
    if sheets:
        best = max(sheets, key=lambda sheet: (not doubt(history, sheet), sheet.number))
        return Dispatched(best.answers, best)
    return Dispatched(passes[-1].readings) if passes else None


def expected(history: History, step: Step) -> dict[str, str]:
    """The answers at dispatch that this step's must match, such as the seal number."""
    dispatch = history.procedure.with_role("dispatch")
    names = [field.name for field in step.fields if dispatch and field.same_as == dispatch.id]
    known = dispatched(history) if names else None
    return {name: known.answers[name] for name in names if name in known.answers} if known else {}


def awaited_punch(history: History) -> list[OpenItem]:
    """The punch items that sheets list, and that this laptop has neither received nor raised again."""
    sheets = history.sheets if history.rules > FIRST_RULES else read_in_run(history)
    listed = [(note, item) for note, sheet in sheets for item in sheet.punch]
    # Two laptops may each have read the sheet. Raising an item after either reading is enough.
    raised = {(item.id, item.latest) for note, item in listed if _raised_again(history, note, item)}
    found = {
        item.id: item
        for _, item in listed
        if not any(one.id.startswith(item.latest) for one in history.records)
        and (item.id, item.latest) not in raised
    }
    return list(found.values())


def punch_counts(history: History) -> dict[str, int]:
    """How many items of each grade are not closed, with those that are only on a sheet."""
    grades = {item.id: item.grade for item in history.punch.outstanding}
    for item in awaited_punch(history):
        grades[item.id] = min(item.grade, grades.get(item.id, item.grade))
    return dict(Counter(grades.values()))


def _raised_again(history: History, note: Record, item: OpenItem) -> bool:
    words = fold(item.text.removesuffix("…"))
    return any(
        history.dag.saw(own.raised, note)
        and change_of(own.raised)["grade"] <= item.grade
        and fold(own.text).startswith(words)
        for own in history.punch.items
    )


def blockers(history: History) -> list[str]:
    """Why the rack cannot be signed: an A on its sheet blocks, though its records are still on the way."""
    return [
        f'Its transit sheet lists punch item {item.id}, grade A: "{item.text}". Sync with the source. '
        "If its records never come, raise it here as an A in the same words, and settle that."
        for item in awaited_punch(history)
        if item.grade == BLOCKING
    ][:1]


def disagreements(history: History) -> Iterator[tuple[str, Record | None]]:
    """What a supervisor must know about the sheets that were read."""
    dispatch, receive = (history.procedure.with_role(role) for role in ("dispatch", "receive"))
    if not (dispatch and receive):
        return
    here, latest = history.attempts_for("dispatch"), dispatched(history)
    titles = {field.name: field.title for field in dispatch.fields}
    for note, sheet in read_in_run(history):
        own = record_of(history, sheet)
        if (why := doubt(history, sheet)) and not own:
            yield f"The transit sheet is not proved: it was {why}.", note
        if own and not stands(history, own):
            yield "The transit sheet was out of date: its dispatch was voided, failed or done again.", note
        for attempt in here.current if own or not (latest and latest.sheet is sheet) else ():
            for name, said in sheet.answers.items():
                if attempt.passed and fold(was := str(attempt.readings.get(name, ""))) != fold(said):
                    title = titles.get(name, name)
                    yield f"{title} is {said} on the transit sheet, but {was or 'blank'} at dispatch.", note
    # A sheet may be read after the rack was received.
    wanted = expected(history, receive) if latest and latest.sheet else {}
    for attempt in history.attempts_for("receive").current:
        for field in receive.fields:
            read, said = attempt.readings.get(field.name), wanted.get(field.name, "")
            if attempt.passed and read and said and fold(read) != fold(said):
                yield f"{field.title} is {read}, but is {said} on the transit sheet.", attempt.record
    for item in awaited_punch(history):
        yield f"Punch item {item.id} ({item.grade}) is only on the transit sheet: {item.text}", None
    if latest and latest.sheet and (more := latest.sheet.more_punch):
        yield f"The transit sheet's code had no room for {more} more open punch items.", None
