"""Finds recorded passes that their evidence does not support, for `verify`."""

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import RULES, judge_stored, rules_of
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.reuse import Use, used_elsewhere
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt


def find_false_passes(progress: RackProgress) -> tuple[list[str], list[str]]:
    """Return problems and warnings. A false pass that a retest has replaced is only a warning."""
    history, problems, warnings = progress.history, list[str](), list[str]()
    for attempt in history.attempts.values():
        if attempt.overruled and not attempt.void:
            text = f"A pass of {_name(history, attempt)} does not follow from its readings."
            why = " ".join(attempt.overruled.reasons)
            if _passed_under_its_rules(history, attempt):
                warnings.append(f"{_name(history, attempt)} passed by older rules, and does not today. {why}")
            elif attempt in history.attempts_at(attempt.step, attempt.item).current:
                problems.append(f"{text} {why}")
            else:
                warnings.append(f"{text} {why} It is ignored, and a later attempt replaces it.")
    return problems + _shared(progress), warnings + _by_todays_rules(progress)


def _name(history: History, attempt: Attempt) -> str:
    return " for ".join(filter(None, (attempt.step, history.plan.item_name(attempt.item))))


def _passed_under_its_rules(history: History, attempt: Attempt) -> bool:
    step, data = history.step_of(attempt.record), attempt.data
    if step is None or rules_of(data) >= RULES or attempt.readings.get("synthetic"):
        return False
    return judge_stored(step, history.edits.at(attempt.seen), data, rules_of(data)).passed


def _shared(progress: RackProgress) -> list[str]:
    """Find evidence used for two racks, which laptops that had not synced could not refuse."""
    history, other_racks, found = progress.history, progress.other_racks, []
    for step in progress.steps.values() if other_racks.attempts else ():
        for cell in step.cells.values() if not step.frozen else ():
            for attempt in cell.current if cell.state is State.STALE else ():
                if (own := attempt.measurement) and not history.recalled(attempt):
                    use = Use(history, step.step, cell.item, own, attempt)
                    uses = used_elsewhere(use, other_racks.sharing(own))
                    found += [f"{_name(history, attempt)} is reopened. {why}" for _, why in uses][:1]
    return found


def _by_todays_rules(progress: RackProgress) -> list[str]:
    """For a rack signed off under older rules, list the steps that would not pass today."""
    history = progress.history
    if history.rules >= RULES:
        return []
    again = History(
        history.rack, history.project_state, history.records, unproved=history.unproved, rules=RULES
    )
    today = RackProgress(again, None, progress.other_racks)
    lapsed = {step.id for step in today.steps.values() if not step.done and progress.steps[step.id].done}
    return [
        f"{step.id} passed by older rules, and would not today. {step.why}".strip()
        for step in today.steps.values()
        if step.id in lapsed
        and lapsed.isdisjoint((*today.procedure.rests[step.id], *today.procedure.gates[step.id]))
    ]
