"""A step of a procedure, its fields, and the kind of step that judges it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, Literal

from fieldkit.common.errors import BadInput
from fieldkit.common.registry import module_in, names_in
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Judgement

_PACKAGE = "fieldkit.rules.steps"
_EXTRAS = "fieldkit.rules.extras"

Hazard = Literal["energised", "pressurised"]
ENERGISED: Hazard = "energised"
PRESSURISED: Hazard = "pressurised"
FINAL = "final"  # a step option, not a field attribute, which release 0.1 would reject
PHOTO = "photo"  # likewise an option: a pass needs a photo
CABLES = "cables"  # in a step's `uses`: the whole cable list

# Pydantic's config for `readers.procedures`. A plain dict, since importing pydantic slows start-up.
_IN_FILES = {"extra": "forbid", "str_strip_whitespace": True, "str_max_length": 500}

# Readings in their stored form: decimals are text.
Readings = Mapping[str, Any]


@dataclass(frozen=True)
class Headline:
    """How to show a step kind's worst reading on page one of a sign-off."""

    order: int
    title: str
    limit: str  # the plan field that it is compared with
    unit: str
    # From an attempt's facts and its item's name: the value, and where it was found.
    read: Callable[[Mapping[str, Any], str], tuple[Decimal, str]]


@dataclass(frozen=True)
class Caveat:
    """How a pass was earned, if by a method that shows less than the step's headline."""

    flag: str  # beside the headline
    text: str  # among the checks not made


@dataclass(frozen=True)
class StepKind:
    """How one kind of step is judged. Each module in `rules.steps` defines one as `KIND`."""

    # (step, plan, item, readings). It uses nothing else, so any laptop can judge a record again.
    # Raises BadInput for readings that it cannot use.
    judge: Callable[["Step", RackPlan, str | None, Readings], Judgement]
    each: tuple[str, ...] = ("",)  # allowed values of the step's `each`; "" is once per rack
    uses: tuple[str, ...] = ()  # plan fields: stored with each attempt, and a change reopens the step
    needs: tuple[str, ...] = ()  # those of `uses` without which the step cannot be done
    cable_uses: tuple[str, ...] = ()  # fields of the item's cable, likewise
    uses_rack_type: bool = False  # it is also judged by plan fields that only a supervisor can change
    answers_used: tuple[str, ...] = ()  # readings copied from the answers of a step that it depends on
    # Evidence.
    measured: bool = False  # it needs readings; a confirmation cannot pass it
    instrument: str | None = None  # the type of registered instrument that a pass must name
    other_instruments: tuple[str, ...] = ()  # types that can stand in for it, under the same limit
    limit: Callable[[RackPlan], Decimal] | None = None  # what that instrument must resolve, in its own unit
    # From a pass's facts and that instrument's accuracy: why the true value may be over the limit, or "".
    # Where the register gives an accuracy, this decides whether the pass is marginal.
    close_to_limit: Callable[[RackPlan, Mapping[str, Any], Decimal], str] | None = None
    measurement: type[Measurement] = Measurement  # detects reused evidence
    # (history, step, attempt): why a pass does not hold beside the rack's other attempts of this kind.
    against: Callable[..., Iterable[str]] | None = None
    upgrade: Callable[[Readings], Readings] | None = None  # adds readings that release 0.1 did not store
    # Whether a fail is on one of the step's `final_answers`.
    fails_for_good: Callable[["Step", RackPlan, Readings], bool] = lambda step, plan, readings: True
    # Its role in a procedure.
    is_form: bool = False  # it has nothing but the step's own fields
    is_signature: bool = False
    identifies: bool = False  # a pass only says which rack this is, so it is not work on it
    tests_for_leaks: bool = False  # a reported leak fails it
    stops_coolant: bool = False
    of_destination: bool = False  # it checks the new position: stays open after dispatch, and blocks power-on
    # Reports.
    headline: Headline | None = None
    sample_unit: str = ""  # of readings taken over time
    unchecked: Callable[[Readings], Iterable[str]] = lambda readings: ()  # checks that a pass did not include
    caveat: Callable[[Mapping[str, Any]], Caveat | None] = lambda facts: None

    @property
    def instruments(self) -> tuple[str, ...]:
        return (self.instrument, *self.other_instruments) if self.instrument else ()


@dataclass(frozen=True)
class ExtraItem:
    """Evidence for a whole rack, which is one more item of an existing step, named after its module.

    It has attempts as any item has. Unless the plan requires it, it counts only while it passes or has a
    fail that no pass has answered. A module in `rules.extras` may define one as `ITEM`.
    """

    kind: StepKind  # it takes the place of the step's own for this item
    attaches_to: Callable[["Step"], bool]
    required: Callable[[RackPlan], bool]
    on_fail: str  # in place of the step's own advice


def step_kinds() -> dict[str, StepKind]:
    """Every step kind, by the name used in procedures."""
    return {name: step_kind(name) for name in names_in(_PACKAGE)}


@cache
def step_kind(name: str) -> StepKind:
    if name not in names_in(_PACKAGE):
        raise BadInput(f"{name!r} is not a kind of step. The kinds are {', '.join(names_in(_PACKAGE))}.")
    kind: StepKind = module_in(_PACKAGE, name).KIND
    return kind


@dataclass(frozen=True)
class Field:
    """One answer that a step asks for. Conditions and bounds name plan values or earlier fields.

    In a condition, "*" stands for any value.
    """

    __pydantic_config__ = _IN_FILES

    name: str
    title: str
    type: Literal["text", "number", "choice", "yes"] = "text"  # yes: a statement that must be true
    unit: str = ""
    choices: tuple[str, ...] = ()
    fails_on: tuple[str, ...] = ()
    optional: bool = False
    when: Mapping[str, str] = field(default_factory=dict)
    unless: Mapping[str, str] = field(default_factory=dict)
    # Each bound is a product, such as "10 * diameter_mm".
    min: str = ""
    max: str = ""
    above: str = ""
    below: str = ""
    equals: str = ""
    same_as: str = ""  # an earlier step, whose answer of the same name this one must match
    instrument: str = ""  # the answer is the serial number of a registered instrument of this type
    lot: bool = False  # the answer is a lot that can be recalled
    leak: bool = False  # a "no" is a leak, so it fails the pressure hold too

    @property
    def terms(self) -> list[str]:
        bounds = "*".join((self.min, self.max, self.above, self.below, self.equals)).split("*")
        return [*self.when, *self.unless, *filter(None, map(str.strip, bounds))]


@dataclass(frozen=True)
class Step:
    """One step of a procedure. Its attributes are the keys of a procedure file."""

    __pydantic_config__ = _IN_FILES

    id: str
    title: str
    phase: str
    instruction: str
    reason: str
    on_fail: str
    kind: str = "form"
    after: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()
    safety: bool = False  # cannot be waived, and its fails cannot be voided
    work: bool = False  # physical work: repeating it reopens the steps that depend on it
    each: Literal["", "cable", "trunk", "node"] = ""
    only: Mapping[str, str] = field(default_factory=dict)
    fields: tuple[Field, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    uses: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    cable_uses: tuple[str, ...] = ()
    rework: str = ""  # where to go back to after a fail
    role: str = ""  # dispatch, receive, make-safe, or a signature's stage
    makes: tuple[Hazard, ...] = ()
    ends: tuple[Hazard, ...] = ()
    unsafe_while: tuple[Hazard, ...] = ()
    reopens: tuple[str, ...] = ()
    later: Mapping[str, str] = field(
        default_factory=dict
    )  # `if` this plan value is yes, move `after` that step

    @cached_property
    def rules(self) -> StepKind | None:
        """The step's kind, or None if it comes from a newer release."""
        try:
            return step_kind(self.kind)
        except BadInput:
            return None

    @cached_property
    def extra_items(self) -> dict[str, ExtraItem]:
        """The extra items that attach to this step, by name."""
        every = {name: getattr(module_in(_EXTRAS, name), "ITEM", None) for name in names_in(_EXTRAS)}
        return {name: one for name, one in every.items() if one and one.attaches_to(self)}

    def advice_for(self, failed: Iterable[str | None]) -> str:
        """What to do about these failed items. A fault of the whole rack comes first."""
        extras = self.extra_items
        return next((extras[item].on_fail for item in failed if item and item in extras), self.on_fail)

    def rules_for(self, item: str | None) -> StepKind | None:
        """What judges this item: its own rules if it is an extra one, or else the step's kind."""
        return self.extra_items[item].kind if item and item in self.extra_items else self.rules

    @cached_property
    def figures_needed(self) -> tuple[str, ...]:
        return unique(self.needs, self.rules.needs if self.rules else ())

    @cached_property
    def figures_used(self) -> tuple[str, ...]:
        own = {answer.name for answer in self.fields}
        terms = (term for answer in self.fields for term in answer.terms)
        named = (term for term in terms if term in FIGURES and term not in own)
        return unique(self.uses, self.figures_needed, self.rules.uses if self.rules else (), named)

    @cached_property
    def cable_fields_used(self) -> tuple[str, ...]:
        return unique(self.cable_uses, self.rules.cable_uses if self.rules else ())

    @cached_property
    def is_signature(self) -> bool:
        return bool(self.rules and self.rules.is_signature)

    @property
    def tests_for_leaks(self) -> bool:
        return bool(self.rules and self.rules.tests_for_leaks)

    @property
    def needs_photo(self) -> bool:
        return self.options.get(PHOTO) is True

    @property
    def identifies(self) -> bool:
        return bool(self.rules and self.rules.identifies)

    @property
    def is_form(self) -> bool:
        return bool(self.rules and self.rules.is_form)

    @cached_property
    def final_answers(self) -> tuple[str, ...]:
        """The fields whose fail no retest can clear; only a supervisor can."""
        if self.role == "receive":  # transit damage cannot be retested
            return tuple(answer.name for answer in self.fields)
        return tuple(self.options.get(FINAL, ()))

    @cached_property
    def places_rack(self) -> bool:
        return any(answer.equals == "new_position" for answer in self.fields)

    @cached_property
    def labels_cables(self) -> bool:
        return self.id == "label-cables" and self.each == "cable"

    def shares_items_with(self, other: "Step") -> bool:
        return bool(self.each and other.each) and (self.each == "node") == (other.each == "node")


def unique(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))
