"""A procedure: its steps, their order and their dependencies."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.step import ENERGISED, Field, Step, unique

NO_PROCEDURE = "The project lacks the procedure that this rack names. Load it, or correct the rack's plan."


def _tuples(data: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}


class Procedure:
    """A checked list of steps. `before` and `rests` give each one's predecessors and dependencies."""

    def __init__(self, name: str, title: str, steps: Iterable[Step]) -> None:
        self.name, self.title = name, title
        self.steps: dict[str, Step] = {}
        for step in steps:
            if step.id in self.steps:
                raise BadInput(f"step {step.id}: this ID is used twice. Rename one.")
            if not isinstance(step.kind, str):
                raise BadInput(f"step {step.id}, kind: it must be text.")
            self.steps[step.id] = step
        self._check_references()
        self.before = self._closure({step.id: step.after for step in self.steps.values()})
        self._check_order()
        self.reopeners = {
            step_id: tuple(step.id for step in self.steps.values() if step_id in step.reopens)
            for step_id in self.steps
        }
        self._energising = {step.id for step in self.steps.values() if ENERGISED in step.makes}
        dispatch = self.with_role("dispatch")
        self.source = frozenset((*self.before[dispatch.id], dispatch.id) if dispatch else ())
        self._arranged: dict[tuple[str, ...], Procedure] = {(): self}

    # These three load every kind of step, which the rack list does not need, so they wait to be used.

    @cached_property
    def rests(self) -> dict[str, tuple[str, ...]]:
        return self._closure({step.id: self._rests_on(step) for step in self.steps.values()})

    @cached_property
    def itemwise(self) -> dict[str, frozenset[str]]:
        return {step.id: self._itemwise(step) for step in self.steps.values()}

    @cached_property
    def gates(self) -> dict[str, tuple[str, ...]]:
        """For each step that switches power on, the destination checks that it needs."""
        checks = {step.id for step in self.steps.values() if step.rules and step.rules.of_destination}
        return {
            step_id: tuple(other for other in before if step_id in self._energising and other in checks)
            for step_id, before in self.before.items()
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Procedure":
        steps = (
            Step(**_tuples({**step, "fields": [Field(**_tuples(one)) for one in step.get("fields", ())]}))
            for step in data["steps"]
        )
        return cls(data["name"], data["title"], steps)

    def step(self, step_id: str) -> Step:
        wanted = step_id.strip().lower()
        if not self.steps:
            raise BadInput(NO_PROCEDURE)
        if wanted not in self.steps:
            raise BadInput(f"{self.name} has no step {step_id!r}. Its steps: {', '.join(self.steps)}.")
        return self.steps[wanted]

    def with_role(self, role: str) -> Step | None:
        return next((step for step in self.steps.values() if step.role == role), None)

    @property
    def installs(self) -> bool:
        """Whether it is for a new rack. Having no dispatch does not show that: a short move has none."""
        catalogues = any(step.options.get("check") == "catalogue" for step in self.steps.values())
        return not self.source and (catalogues or "install" in self.name)

    def out_of_scope(self, stage: str) -> str:
        """What the signature for this stage does not vouch for, in the procedure's own words."""
        step = self.with_role(stage)
        return str(step.options.get("out_of_scope", ""))[:500] if step else ""

    def arranged(self, figures: Mapping[str, str]) -> "Procedure":
        """The procedure reordered for one rack: some makers want the cooling stopped last."""
        moved = tuple(s.id for s in self.steps.values() if s.later and figures.get(s.later["if"]) == "yes")
        if moved not in self._arranged:
            steps = list(self.steps.values())
            for step_id in moved:
                steps = _postponed(steps, step_id)
            self._arranged[moved] = Procedure(self.name, self.title, steps)
        return self._arranged[moved]

    def _rests_on(self, step: Step) -> tuple[str, ...]:
        return self.before[step.id] if step.is_signature else step.rests_on

    def _itemwise(self, step: Step) -> frozenset[str]:
        """The steps that it depends on item by item, with no whole-rack step in between."""
        rests = [self.steps[other] for other in self.rests[step.id]]
        wholly = {far for near in rests if not step.shares_items_with(near) for far in self.rests[near.id]}
        return frozenset(o.id for o in rests if step.shares_items_with(o) and o.id not in wholly)

    def _check_references(self) -> None:
        for step in self.steps.values():
            later = [step.later["after"]] if step.later else []
            edges = {"after": step.after, "rests_on": step.rests_on, "reopens": step.reopens, "later": later}
            edges["rework"] = [step.rework] if step.rework else []
            edges["same_as"] = [answer.same_as for answer in step.fields if answer.same_as]
            for key, others in edges.items():
                for other in others:
                    if other not in self.steps:
                        raise BadInput(f"step {step.id}, {key}: there is no step {other!r}.")

    def _closure(self, edges: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
        reach: dict[str, set[str]] = {}
        try:
            for step_id in TopologicalSorter(edges).static_order():
                reach[step_id] = {far for near in edges[step_id] for far in (near, *reach[near])}
        except CycleError as error:
            raise BadInput(
                f"steps {' > '.join(error.args[1])} form a cycle. Remove one dependency."
            ) from None
        return {step_id: tuple(other for other in self.steps if other in reach[step_id]) for step_id in edges}

    def _check_order(self) -> None:
        above: set[str] = set()
        for step in self.steps.values():
            for other in step.after:
                if other not in above:
                    raise BadInput(f"step {step.id}, after: {other} is written below it. Move it above.")
            for other in step.rests_on:
                if other not in self.before[step.id]:
                    raise BadInput(
                        f"step {step.id}, rests_on: it does not come after {other}. Add it to `after`."
                    )
            above.add(step.id)


def _postponed(steps: list[Step], step_id: str) -> list[Step]:
    moved = next(step for step in steps if step.id == step_id)
    anchor = moved.later["after"]
    swaps = {step_id: moved.after, anchor: (step_id,)}
    result = []
    for step in steps:
        if step is not moved:
            result.append(replace(step, after=unique(*(swaps.get(other, (other,)) for other in step.after))))
        if step.id == anchor:
            result.append(replace(moved, after=(anchor,), later={}))
    return result
