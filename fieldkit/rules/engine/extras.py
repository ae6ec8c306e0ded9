"""Extra evidence: what a plan can demand of an existing step, whatever the step's kind.

A plug-in in `rules.extras` keeps its evidence among an attempt's readings, under "@" and its own name.
Its module may define any of these:

- `judge(step, plan, readings)`: a `Judgement`, or None where it has no say. A fact "leak" reports one.
- `against(history, step, readings, seen, when)`: why a pass that has seen the mask `seen` does not hold.
- `files(step, readings)`: names, contents and marks to attach to the attempt.
- `unchecked(step, readings)`: the checks that a pass did not include.
- `exceptions(progress)`: for the supervisor to review, each as its sort, step and text.
- `in_brief(progress)`: a line for page one of the sign-off, or "".
"""

from collections.abc import Iterator
from typing import Any

from fieldkit.common.registry import hooks_in
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step
from fieldkit.rules.model.verdict import Judgement, Verdict

_PACKAGE = "fieldkit.rules.extras"
MARK = "@"
LEAK = "leak"


def extras_in(readings: Readings) -> dict[str, Any]:
    return {name: value for name, value in readings.items() if is_extra(name, value)}


def is_extra(name: str, value: object) -> bool:
    """Typed answers are text, so none can pass for evidence."""
    return name.startswith(MARK) and name != "@earlier" and isinstance(value, dict)


def from_extras(hook: str, *arguments: object) -> Iterator[Any]:
    """Everything that the plug-ins yield from one of their functions."""
    for function in hooks_in(_PACKAGE, hook):
        yield from function(*arguments)


def lines_in_brief(progress: object) -> list[str]:
    return [line for function in hooks_in(_PACKAGE, "in_brief") if (line := function(progress))]


def with_extras(own: Judgement, step: Step, plan: RackPlan, readings: Readings) -> Judgement:
    """Add each plug-in's verdict to the step's own. The worst counts, and its reasons lead."""
    for judge in hooks_in(_PACKAGE, "judge"):
        if extra := judge(step, plan, readings):
            verdict = Verdict.worst((own.verdict, extra.verdict))
            first, second = (own, extra) if own.verdict is verdict else (extra, own)
            marginal = verdict is Verdict.PASS and (own.marginal or extra.marginal)
            own = Judgement(verdict, first.reasons + second.reasons, {**extra.facts, **own.facts}, marginal)
    return own
