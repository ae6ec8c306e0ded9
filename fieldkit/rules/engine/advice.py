"""What to do after a fail. Under power, a leak's cause can wait."""

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.step import ENERGISED, Step

MAKE_IT_SAFE = (
    "Make it safe now: the rack is ENERGISED. Halt the hosts, lock it out and close its coolant branch."
)


def _finds_leaks(step: Step) -> bool:
    return step.tests_for_leaks or any(field.leak for field in step.fields)


def _leaks_under_power(progress: RackProgress) -> bool:
    """Whether the rack is energised, and its leak test has a current fail."""
    return ENERGISED in progress.hazards and any(
        one.step.tests_for_leaks and one.state in (State.FAILED, State.CONFLICT)
        for one in progress.steps.values()
    )


def urgent(progress: RackProgress, step: Step | None = None) -> list[str]:
    """The line that goes before all else about the rack, or about this step of it, if there is one."""
    return [MAKE_IT_SAFE] if (step is None or _finds_leaks(step)) and _leaks_under_power(progress) else []
