"""One technician at one rack with one laptop, working honestly through entry points that 0.1 has too."""

from dataclasses import replace

from fieldkit.actions.scripted import record_step
from fieldkit.actions.work import corrections, signatures
from fieldkit.common.errors import FieldkitError
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.verdict import Verdict
from tests.careless import measuring
from tests.careless.truth import FORBID_POWER, STEP_OF
from tests.compat.evidence import SLOTS
from tests.compat.script import STEPS

SIGN, END = "sign-moved", "quarantine"
GAS = {"medium": "nitrogen"} | dict.fromkeys(
    ("regulator", "relief_device", "exclusion_zone", "ventilation"), "yes"
)
_SORT_AT = {step: sort for sort, step in STEP_OF.items()}


class Hands:
    def __init__(self, site, laptop, rack):
        self.site, self.truth, self.chance = site, site.truth, site.chance
        self.laptop, self.rack, self.id = laptop, rack, laptop.rack(rack)
        self.said = ""  # the product's last objection

    def __str__(self):
        return f"{self.rack}, {self.laptop.folder.name} laptop"

    @property
    def progress(self):
        return self.laptop.progress(self.id)

    def at(self, rack=None, *, other_laptop=False):
        others = [one for one in self.site.laptops.values() if one is not self.laptop]
        return Hands(self.site, others[0] if other_laptop else self.laptop, rack or self.rack)

    def say(self, text):
        self.site.say(f"  {self}: {text}")

    def tried(self, what, action, *arguments, **options):
        """The action's result, or None if it was refused. An empty `what` is told only then."""
        self.site.calendar.spend(minutes=1)
        try:
            result = action(self.laptop, *arguments, **options)
        except FieldkitError as refusal:
            self.said = str(refusal)
            self.say(f"{what or arguments[1]}: refused. {self.said}")
            return None
        if what:
            self.say(what)
        return True if result is None else result

    def record(self, step, answers, items=(), files=(), *, what="", again=False):
        done = self.tried(what, record_step, self.id, step, answers, items, files, again=again)
        made = done.attempts if done else []
        if what and made and all(attempt.passed for attempt in made):
            self.site.diary[-1] += f": {step} passes"
        for attempt in (attempt for attempt in made if not attempt.passed):
            self.said = " ".join(attempt.reasons)
            self.say(f"{step}: {attempt.verdict}. {self.said}")
        return made

    def give(self, taken, claim=None, *, step=None, what="", **answers):
        """Without a claim this is the honest first use of a measurement."""
        step, before = step or taken.step, set(self.progress.history.attempts)
        items = ["node-01"] if taken.form == "log" else []
        files = self.site.save(taken.files())
        what = what or (claim.name if claim else "")
        made = self.record(step, taken.answers | answers, items, files, what=what)
        for attempt in (attempt for attempt in made if attempt.id not in before):
            if claim:
                self.truth.claims[attempt.id] = claim
                continue
            self.site.world.used.append(replace(taken, record=attempt.id))
            if taken.bad and attempt.verdict is Verdict.FAIL:
                self.shows(self.truth.fault(_SORT_AT[step], taken.where), attempt.id)
        return made

    def shows(self, fault, record, name=""):
        shared = fault.where == "LINK-9" and "a shared trunk that failed at the other rack"
        fault.shown_by[record] = name or shared or f"a fail at {STEP_OF[fault.sort]}"

    def open_items(self, step):
        progress = self.progress
        cells = progress[step].cells.items()
        return [progress.plan.item_name(item) for item, cell in cells if cell.state is not State.PASSED]

    def do(self, step):
        """One step, with true answers and fresh measurements."""
        kind = self.progress[step].step.kind
        if step == SIGN:
            if self.tried("signs", signatures.sign, self.id, "moved", supervisor=self.site.supervisor):
                self.site.check(self.laptop, self.rack, "is signed", STEP_OF, waiting=True)
        elif kind == "fibre":
            for trunk in self.open_items(step):
                self.give(measuring.fibres(self.site, trunk, step))
        elif kind in ("hold", "coolant", "log"):
            self.give(self.measure(step))
        elif (made := self._answer(step)) and step == "pdu-on" and made[0].passed:
            self.say("powers the rack")
            self.site.check(self.laptop, self.rack, "is powered", (*FORBID_POWER, "shock"), waiting=True)

    def measure(self, step):
        if step == "pressure-hold":
            setups = self.progress["pressure-setup"].cells[None].current
            return measuring.hold(self.site, self.rack, gas=any(a.readings == GAS for a in setups))
        if step == "coolant-stable":
            return measuring.coolant(self.site, self.rack)
        return measuring.node(self.site, self.rack, step)

    def usual(self, step):
        slot = self.truth.fault("slot", self.rack)
        known = {"rack": self.rack, "slot": slot.detail if slot else SLOTS[self.rack]}
        words = STEPS.get(step, ("locked_out=yes", "vented=0"))
        return dict(word.format(**known).split("=") for word in words if "=" in word)

    def _answer(self, step):
        shock = step == "receive" and self.truth.fault("shock", self.rack)
        items = self.open_items(step) if self.progress[step].step.each else ()
        made = self.record(step, self.usual(step) | ({"shock": "tripped"} if shock else {}), items)
        for attempt in made if shock else ():
            self.shows(shock, attempt.id)
        return made

    def work(self, until=END):
        """Go on until that step is open. False if a step did not pass on the way."""
        for _ in range(100):
            progress = self.progress
            if progress.signature("moved") if until == END else not progress.obstacles(until):
                return True
            if progress.next is None or progress.next.id == END:
                return False
            step = progress.next.id
            if progress.dispatched and not progress["check-destination"].done:
                self.do("check-destination")  # 0.1 refuses this, and goes on
            self.do(step)
            if not self.progress[step].done:
                return False
        self.said = f"It goes round in circles, now at {step}."
        return False

    def reach(self, step):
        """As `work`, but on a rack that is further on: make it safe first, if the step needs that."""
        progress = self.progress
        if progress.hazards & set(progress[step].step.unsafe_while):
            self.do("make-safe")
        return self.work(step)

    def waive(self, step, reason):
        key = self.site.supervisor
        return self.tried(f"has {step} waived", corrections.waive, self.id, step, reason, supervisor=key)
