"""Step kinds. Each is one module here, with a `KIND` that judges an attempt's stored readings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from fieldkit.rules.errors import BadInput
from fieldkit.rules.measurements import Measurement
from fieldkit.rules.modules import module_in, names_in
from fieldkit.rules.plan import RackPlan
from fieldkit.rules.verdict import Judgement

if TYPE_CHECKING:
    from fieldkit.rules.procedure import Step

# As they read back from a record: decimals are text.
Readings = Mapping[str, Any]


@dataclass(frozen=True)
class StepKind:
    # (step, plan, item, readings). It sees nothing else, so `verify` can judge a record again.
    # Raises BadInput for readings that it cannot use.
    judge: Callable[["Step", RackPlan, str | None, Readings], Judgement]
    uses: tuple[str, ...] = ()  # figures: stored with each attempt, and a change reopens the step
    needs: tuple[str, ...] = ()  # those of `uses` without which the step cannot be done
    cable_uses: tuple[str, ...] = ()  # fields of the item's cable, likewise
    measured: bool = False  # a tick cannot pass it
    instrument: str | None = None  # the sort of registered instrument that a pass must name
    limit: Callable[[RackPlan], Decimal] | None = None  # what that instrument must resolve, in its own unit
    measurement: type[Measurement] = Measurement  # tells its evidence from any other
    answers_used: tuple[str, ...] = ()  # readings that come from the answers of a step that it rests on
    of_destination: bool = False  # it judges the new position: it stays open after dispatch, and gates power
    upgrade: Callable[[Readings], Readings] | None = None  # adds what release 0.1 did not store of a file
    # The checks that a pass with these readings could not include, each in a few words.
    unchecked: Callable[[Readings], Iterable[str]] = lambda readings: ()


@cache
def step_kind(name: str) -> StepKind:
    if name not in names_in(__name__):
        raise BadInput(f"{name!r} is not a kind of step that this release knows.")
    kind: StepKind = module_in(__name__, name).KIND
    return kind
