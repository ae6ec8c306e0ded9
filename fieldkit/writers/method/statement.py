"""What a method statement says, apart from how it is drawn."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import groupby

from fieldkit.common.numbers import plain
from fieldkit.common.text import format_duration
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import Step, unique
from fieldkit.rules.records.ids import fold
from fieldkit.rules.signoff.wording import uncapitalised
from fieldkit.writers.pdf.canvas import Letterhead

STANDARD = {name: plain(value) for name, value in asdict(Limits()).items()}


@dataclass(frozen=True)
class MethodStatement:
    """A procedure with the limits that it would run under."""

    procedure: Procedure
    letterhead: Letterhead
    made: datetime
    project_state: ProjectState | None = None
    rack: RackPlan | None = None  # whose figures, cables and nodes are filled in
    rack_types: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {step: number for number, step in enumerate(self.procedure.steps, 1)}

    @cached_property
    def steps(self) -> list[Step]:
        return [step for step in self.procedure.steps.values() if self.applies(step.only)]

    @cached_property
    def used(self) -> tuple[str, ...]:
        """The plan values that its steps go by."""
        names = unique(*map(goes_by, self.steps))
        return tuple(name for name in FIGURES if name in names)

    @cached_property
    def every_limit(self) -> dict[str, dict[str, list[str]]]:
        """For each limit: its values, each with the rack types that have it."""
        types = {"": self.rack.figures} if self.rack else self.rack_types or {"": {}}
        found: dict[str, dict[str, list[str]]] = {}
        for name in (name for name, figure in FIGURES.items() if figure.guard is Guard.ALWAYS):
            for kind, figures in types.items():
                value = figures.get(name) or STANDARD.get(name) or next(iter(FIGURES[name].choices), "")
                found.setdefault(name, {}).setdefault(value, []).append(kind)
        return found

    @cached_property
    def limits(self) -> dict[str, dict[str, list[str]]]:
        return {name: values for name, values in self.every_limit.items() if name in self.used}

    @cached_property
    def known(self) -> dict[str, str]:
        """The values that hold for every rack that it is for."""
        agreed = {name: next(iter(values)) for name, values in self.limits.items() if len(values) == 1}
        agreed = {name: value for name, value in agreed.items() if value}
        return {**(self.rack.figures if self.rack else {}), **agreed}

    @cached_property
    def reference(self) -> str:
        """It changes with any step or limit, so an approval names what it was given for."""
        limits = {name: one if len(one) > 1 else list(one) for name, one in self.every_limit.items()}
        steps = [asdict(step) for step in self.procedure.steps.values()]
        text = json.dumps([self.procedure.title, steps, limits], sort_keys=True, default=str)
        digits = sha256(text.encode()).hexdigest().upper()
        return "-".join(digits[at : at + 4] for at in range(0, 16, 4))

    def applies(self, wanted: Mapping[str, str], unless: Mapping[str, str] | None = None) -> bool:
        """False only if this rack's plan rules it out."""
        if (plan := self.rack) is None:
            return True

        def holds(name: str, value: str) -> bool:
            return bool(plan.text(name)) if value == "*" else fold(plan.text(name)) == fold(value)

        return all(holds(*pair) for pair in wanted.items() if pair[0] in FIGURES) and not any(
            holds(*pair) for pair in (unless or {}).items() if pair[0] in FIGURES
        )

    def value(self, name: str) -> str:
        """A plan value with its unit, or else what it is called."""
        known = self.known.get(name)
        return amount(name, known) if known else f"the {uncapitalised(FIGURES[name].title)}"

    def named(self, steps: Iterable[str]) -> str:
        """Such as "steps 4, 7 to 9"."""
        numbers = sorted(self.numbers[step] for step in steps)
        return f"{'steps' if numbers[1:] else 'step'} {', '.join(_runs(numbers))}"

    @property
    def make_safe(self) -> Step | None:
        return self.procedure.with_role(MAKE_SAFE)


def goes_by(step: Step) -> tuple[str, ...]:
    """The plan values that a crew needs for this step."""
    later = [step.later["if"]] if step.later else []
    counts = ["nodes", "gpus"] if step.each == "node" else []
    method = ["fibre_method"] if "connector_db" in step.figures_used else []
    return unique(step.figures_used, step.only, later, counts, method)


def amount(name: str, value: str) -> str:
    """A plan value as it is read out."""
    unit = FIGURES[name].unit
    if unit == "s":
        return format_duration(Decimal(value))
    if name in ("breaker_share", "bandwidth_loss"):
        return f"{plain(Decimal(value) * 100)}%"
    return f"{value} {unit or ''}".strip()


def _runs(numbers: list[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        yield from [f"{run[0]} to {run[-1]}"] if run[2:] else run
