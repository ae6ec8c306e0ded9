"""Cabling as an item of the `fabric` step, judged from the links that a dump shows at the rack's ports."""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.measurement import WHOLE, Measurement
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import ExtraItem, Readings, Step, StepKind
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.steps import log
from fieldkit.rules.steps.log.inventory import inventory

if TYPE_CHECKING:
    from fieldkit.rules.cabling.verdict import CablingCheck

CABLING = "cabling"  # the item


class FabricDump(Measurement):
    """A dump, told from earlier ones by its text and its time. It may serve any number of racks."""

    noun = "dump of the fabric"
    advice = "Dump it again, with the collector or after `date`, and check the host's clock."

    def check(self) -> None:
        if any(type(time) is not int for time in self.times):
            raise ValueError("a time has the wrong form")

    @property
    def times(self) -> Sequence[int]:
        times: Sequence[int] = self.readings.get("times", ())
        return times

    def repeats(self, earlier: "FabricDump", *, after_trouble: bool) -> Collection[str]:
        # A practice clock starts again with the app.
        ordered = after_trouble and self.times and earlier.times and not self.readings.get("synthetic")
        older = ordered and min(self.times) < min(earlier.times)
        return (WHOLE,) if older or self.marks & earlier.marks else ()


def comparison(plan: RackPlan, readings: Readings) -> "CablingCheck":
    """Stored links, against this plan."""
    from fieldkit.rules.cabling.links import FabricLink
    from fieldkit.rules.cabling.verdict import CablingCheck

    try:
        links = [FabricLink.from_data(link) for link in readings["links"]]
        rates = {key: Decimal(rate) for key, rate in readings.get("gbps", {}).items()}
        doubts = list(map(str, readings.get("doubts", ())))
        return CablingCheck(links, plan.cables.values(), doubts, plan.number("port_gbps"), rates)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise BadInput("Cabling is judged from a dump of the fabric. Give one with file=.") from error


def _judge(step: Step, plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    found = comparison(plan, readings).judgement(readings.get("notes", ()), readings.get("unlisted", 0))
    facts = {**found.facts, **{name: readings[name] for name in ("tools", "synthetic") if readings.get(name)}}
    return Judgement(found.verdict, found.reasons, facts)


def _against(history: History, step: Step, dump: Attempt) -> Iterator[str]:
    """Its ports were named by the GUIDs in the nodes' logs and the catalogue, so it rests on those."""
    for name in (*history.procedure.before[step.id], step.id):
        for attempts in history.attempt_sets.get(name, {}).values():
            for one in attempts.attempts:
                since = one.void and dump.seen & one.bit and not dump.seen & history.dag.bit[one.void.id]
                if since and inventory(one.readings.get("outputs", [])).keys() & {"guids", "macs"}:
                    yield f"Its ports were named by a result of {name} that was voided. Give the dump again."


def _unchecked(readings: Readings) -> Iterator[str]:
    yield "Which labelled cable joins two ports: a dump shows only that they are joined."
    if any(not link[2] for link in readings["links"]):
        yield "The width and speed of links that only LLDP shows."


def _attaches_to(step: Step) -> bool:
    return step.rules is log.KIND and step.options.get("check", step.id) == "fabric"


def is_required(plan: RackPlan) -> bool:
    return plan.text("prove_cabling") == "yes" or "prove_cabling" in plan.conflicts


ITEM = ExtraItem(
    StepKind(judge=_judge, measured=True, measurement=FabricDump, against=_against, unchecked=_unchecked),
    _attaches_to,
    is_required,
    "Put those cables right, record each as plugged in again, then give a new dump and new node logs.",
)


def step_in(progress: RackProgress) -> Step | None:
    """The step that takes a dump, if the rack's procedure has one."""
    return next((step for step in progress.procedure.steps.values() if CABLING in step.extra_items), None)


def attempts_in(progress: RackProgress) -> Sequence[Attempt]:
    """This run's dumps and waivers, oldest first, whether or not they still count."""
    step = step_in(progress)
    return progress.history.attempts_at(step.id, CABLING).attempts if step else ()


def standing(progress: RackProgress) -> tuple[Verdict | None, str]:
    """Whether the cabling is proved now, and the words for that. The verdict is None with no evidence."""
    step, attempts = step_in(progress), [one for one in attempts_in(progress) if not one.void]
    cell = progress.steps[step.id].cells.get(CABLING) if step else None
    if cell and cell.waived:
        return None, "Cabling not proved: a supervisor waived it."
    if cell and cell.state is State.PASSED:
        facts = cell.sound[-1].facts
        apart = (
            f" Not in it: {counted(facts['not_judged'], 'copper cable')}." if facts.get("not_judged") else ""
        )
        return Verdict.PASS, f"Cabling proved by a dump of the fabric: {facts.get('summary')}.{apart}"
    if not attempts:
        return None, "Cabling not proved: no dump of the fabric was given."
    if attempts[-1].passed:
        return None, "Cabling not proved: something has changed since the last dump."
    said = attempts[-1].facts.get("summary") or attempts[-1].note.rstrip(".")
    return attempts[-1].verdict, f"Cabling not proved: {said}."


def in_brief(progress: RackProgress) -> str:
    step = step_in(progress)
    return standing(progress)[1] if step and progress.applies(step.id) else ""
