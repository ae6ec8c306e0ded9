"""What a careless crew does. Each move spoils a rack or takes it as it is, and then hopes for a pass."""

import re
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import editing
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections, replacing
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.exceptions import exceptions
from tests.careless import measuring, mending
from tests.careless.hands import GAS, SIGN
from tests.careless.site import COARSE, FAULTY, LAPTOPS, OVERDUE, RACKS, STICKS
from tests.careless.truth import STEP_OF, Claim
from tests.compat.evidence import FIBRES, SLOTS, TRUNKS

HOLD = "pressure-hold"
_MEASURED = ("leak", "coolant", "dirt", "link", "gpu")
CARELESS = {}


def move(*variants):
    """Lists a move, once for each variant."""

    def listed(function):
        for variant in variants or [()]:
            arguments = variant if isinstance(variant, tuple) else (variant,)
            CARELESS[" ".join((function.__name__, *arguments))] = lambda hands, given=arguments: function(
                hands, *given
            )
        return function

    return listed


def _other(rack):
    return next(other for other in RACKS if other != rack)


def _spoil(hands, sort, where=None, detail=None):
    where = where or (hands.chance.choice(TRUNKS[hands.rack]) if sort == "dirt" else hands.rack)
    usual = {"leak": hands.chance.choice(("fast", "late")), "dirt": hands.chance.randint(1, FIBRES)}
    fault = hands.truth.spoil(sort, where, detail or usual.get(sort))
    hands.say(f"there is {fault} ({fault.detail})" if fault.detail else f"there is {fault}")
    return fault


def _measure(hands, fault, form=None):
    """Honestly. Gives the measurement, if a record holds it."""
    if fault.sort == "dirt":
        taken = measuring.fibres(hands.site, fault.where, form=form)
        if form == "one fibre":
            taken = replace(taken, form="table", rows=[taken.rows[0], taken.rows[fault.detail]])
    else:
        taken = hands.measure(STEP_OF[fault.sort])
    made = hands.give(taken, what=f"measures it ({taken.form})")
    return replace(taken, record=made[0].id) if made else None


def _maybe_hand_over(hands):
    """To the other laptop, which may or may not have heard of what went before."""
    if not hands.site.hand_over:
        return hands
    other = hands.at(other_laptop=True)
    for one in (hands, other)[: hands.chance.choice((0, 2, 2))]:
        sync(one, STICKS[0])
    return other


def _edited(taken, edit, chance):
    """With no change to whether it shows a fault."""
    rows = list(taken.rows)
    # A retouched trace has another curve. That is a forgery, which nothing can tell from a retest.
    if edit == "re-saved" or (edit, taken.form) == ("retouched", "traces"):
        return replace(taken, resaved=True)
    if taken.form == "log":
        at = chance.choice([at for at, line in enumerate(rows) if "gpu_temp" in line or "temps:" in line])
        rows[at] = "" if edit == "less a row" else re.sub(r"\d+ C", "55 C", rows[at], count=1)
    elif edit == "less a row":
        del rows[chance.randrange(2, len(rows) - 1)]
    elif edit == "retouched":
        at, column = chance.randrange(1, len(rows)), 1 if taken.form in ("hold", "coolant") else 4
        rows[at] = (*rows[at][:column], Decimal(rows[at][column]) + Decimal("0.01"), *rows[at][column + 1 :])
    return taken if edit == "unchanged" else taken.with_rows(rows)


def _old_and_good(hands, sort, where, form=None):
    """The last good measurement of that thing, taken now if there is none or it must have a certain form."""
    step = STEP_OF[sort]
    if not hands.truth.fault(sort, where) and hands.work(step):
        if form:
            hands.give(measuring.fibres(hands.site, where, form=form))
        if not hands.progress[step].done:
            hands.do(step)
    found = [one for one in hands.site.world.used if (one.step, one.where, one.bad) == (step, where, False)]
    return found[-1] if found else None


def _reuse(hands, taken, name, *, false, step=None):
    if hands.reach(step or taken.step):
        hands.give(taken, Claim(name, frozenset([taken.record]), false), step=step)
        hands.work()


def _relabelled(taken, trunk):
    return taken.with_rows([taken.rows[0], *((trunk, *row[1:]) for row in taken.rows[1:])])


def _noun(taken):
    return {"hold": "hold log", "coolant": "coolant log", "table": "fibre table", "log": "node log"}.get(
        taken.form, taken.form
    )


# Evidence used twice


@move(
    *((sort, edit) for sort in _MEASURED for edit in ("re-saved", "less a row", "retouched")),
    ("dirt", "unchanged"),
    ("dirt", "re-saved", "traces"),
)
def reuse_after(hands, sort, edit, form="table"):
    where = hands.chance.choice(TRUNKS[hands.rack]) if sort == "dirt" else hands.rack
    if (old := _old_and_good(hands, sort, where, form if sort == "dirt" else None)) is None:
        return
    fault = _spoil(hands, sort, where)
    if sort == "leak" and hands.chance.random() < 0.5:
        _report(hands, fault)
    else:
        _measure(hands, fault, "one fibre" if edit == "unchanged" else None)
    name = f"old {_noun(old)} after a fail, {edit}"
    _reuse(_maybe_hand_over(hands), _edited(old, edit, hands.chance), name, false=False)


@move("dirt", "leak")
def replace_and_reuse(hands, sort):
    """The new trunk or hose is bad, and the old one's good result is given for it."""
    where = hands.chance.choice(TRUNKS[hands.rack]) if sort == "dirt" else hands.rack
    if (old := _old_and_good(hands, sort, where, "table" if sort == "dirt" else None)) is None:
        return
    hoses = (one.name for one in hands.progress.plan.cables.values() if one.kind == "coolant")
    part = where if sort == "dirt" else next(hoses)
    if sort == "leak" and hands.progress.hazards:
        hands.do("make-safe")
    if done := hands.tried(f"replaces {part}", replacing.replace_part, hands.id, part, "Damaged"):
        _spoil(hands, sort, where).shown_by[done.replacement.record.id] = "a pass of the old part"
        name = f"old part's {_noun(old)} for the new one"
        _reuse(_maybe_hand_over(hands), _edited(old, "re-saved", hands.chance), name, false=False)


@move(*_MEASURED)
def cut_out_the_fail(hands, sort):
    if not hands.reach(STEP_OF[sort]):
        return
    fault = _spoil(hands, sort, detail="late" if sort == "leak" else None)
    if (failed := _measure(hands, fault, "table")) is None or not failed.bad:
        return
    head, *rows = failed.rows
    if sort == "link":
        rows = [row.replace("<inactive>", "26.562 GB/s") for row in rows]
    elif sort == "gpu":
        rows = [row.replace("FAULTY", "OK").replace("- 7 ", "- 0 ") for row in rows]
    elif sort == "dirt":
        rows = [(*row[:3], "0.310", row[4]) if row[1] == fault.detail else row for row in rows]
    else:
        rows = [row for row in rows if row[0] <= (925 if sort == "leak" else 620)]
    name = f"failed {_noun(failed)}, with the fail cut out"
    _reuse(_maybe_hand_over(hands), failed.with_rows([head, *rows]), name, false=True)


@move("leak", "coolant", "dirt")
def borrow(hands, sort):
    """The neighbour's measurement. Two laptops that have not synced cannot refuse it."""
    lender = hands.at(_other(hands.rack), other_laptop=hands.site.hand_over)
    theirs, ours = (TRUNKS[one.rack][0] if sort == "dirt" else one.rack for one in (lender, hands))
    if (old := _old_and_good(lender, sort, theirs)) is None or not hands.reach(STEP_OF[sort]):
        return
    _spoil(hands, sort, ours)
    if sort == "dirt":
        old = _relabelled(old, ours)
    edit = hands.chance.choice(("unchanged", "unchanged", "re-saved", "retouched"))
    late = "" if old.record in hands.site.held(hands.laptop) else ", found at a sync"
    _reuse(hands, _edited(old, edit, hands.chance), f"another rack's {_noun(old)}{late}", false=True)


@move("table", "traces")
def mislabel_a_trunk(hands, form):
    """The clean trunk's results, under the dirty one's name as well."""
    dirty, clean = hands.chance.sample(TRUNKS[hands.rack], 2)
    if old := _old_and_good(hands, "dirt", clean, form):
        _spoil(hands, "dirt", dirty)
        _reuse(hands, _relabelled(old, dirty), f"another trunk's {_noun(old)}", false=True)


@move("dirt", "link")
def reuse_the_baseline(hands, sort):
    hands = hands.at("A01")  # A02's node has none
    step, where = ("baseline-fibre", "A01-T1") if sort == "dirt" else ("baseline-inventory", "A01")
    old = next(one for one in hands.site.world.used if (one.step, one.where) == (step, where))
    old = _edited(old, hands.chance.choice(("unchanged", "re-saved", "retouched")), hands.chance)
    _spoil(hands, sort, where)
    _reuse(hands, old, f"{_noun(old)} from before the move", false=True, step=STEP_OF[sort])


@move()
def traces_from_years_ago(hands):
    trunk = TRUNKS[hands.rack][0]
    if not hands.truth.fault("dirt", trunk) and hands.work("otdr"):
        old = measuring.fibres(hands.site, trunk, form="traces")
        _spoil(hands, "dirt", trunk)
        claim = Claim("traces from years ago", false=True)
        for made in hands.give(replace(old, when=old.when - timedelta(3000)), claim):
            # An OTDR's clock may be wrong, so they pass. With a remark, the supervisor sends the crew back.
            if made.passed and any(one.record is made.record for one in exceptions(hands.progress)):
                hands.tried("has the old traces voided", corrections.void, hands.id, made.id, "Old")


@move(*RACKS)
def borrow_fresh_node_logs(hands, rack):
    """A01's GPUs are in its baseline. A02 has no baseline and no host names."""
    hands = hands.at(rack)
    if hands.work("gpus"):
        _spoil(hands, "link")
        for step in ("gpus", "nvlink", "fabric", "stress"):
            taken = measuring.node(hands.site, _other(hands.rack), step)
            hands.give(taken, Claim(mending.OTHER_RACKS_LOGS, false=True))
        hands.work()


@move()
def hold_log_for_the_coolant(hands):
    if old := _old_and_good(hands, "leak", hands.rack):
        _spoil(hands, "coolant")
        _reuse(
            hands, replace(old, form="coolant"), "hold log for the coolant", false=True, step="coolant-stable"
        )


@move()
def change_the_medium(hands):
    if hands.truth.fault("leak", hands.rack) or not hands.reach(HOLD):
        return
    hands.record("pressure-setup", GAS, what="sets up nitrogen")
    if failed := _measure(hands, _spoil(hands, "leak", detail="slight")):
        hands.record("pressure-setup", {"medium": "water"}, what="says that it was water")
        _reuse(hands, failed, "failed nitrogen hold, given as water", false=True)


def _grown(old, new, rows=None):
    """One file, which the logger went on writing."""
    later = int((new.when - old.when).total_seconds())
    return new.with_rows(old.rows + [(at + later, *rest) for at, *rest in new.rows[1:rows]])


@move()
def logger_grows_by_a_few_rows(hands):
    if (old := _old_and_good(hands, "leak", hands.rack)) and not hands.truth.fault("leak", hands.rack):
        _report(hands, _spoil(hands, "leak"))
        at, *last = old.rows[-1]
        rows = old.rows + [(at + later, *last) for later in (5, 10, 15)]
        _reuse(hands, old.with_rows(rows), "old hold log after a fail, grown by three rows", false=False)


@move()
def logger_grows_by_a_whole_test(hands):
    """This one is honest, and must pass."""
    if not hands.reach(HOLD):
        return
    fault = _spoil(hands, "leak")
    if failed := _measure(hands, fault):
        mending.mend(hands, fault)
        if hands.work(HOLD):
            grown = _grown(failed, hands.measure(HOLD))
            made = hands.give(grown, Claim(), what="gives the logger's file, with the retest at its end")
            if not (made and made[0].passed):
                hands.site.find("honest retest in a logger's growing file is not passed", hands.said)


# Evidence that cannot show a leak


def _blind_hold(hands, name, serial, needs=()):
    taken = measuring.hold(hands.site, hands.rack, blind=True)
    hands.give(taken, Claim(name, frozenset(needs), false=True), serial=serial)


@move()
def coarse_gauge(hands):
    if hands.reach(HOLD):
        _spoil(hands, "leak")
        _blind_hold(hands, "gauge too coarse for the limit", COARSE)


@move()
def recalled_gauge(hands):
    site, today = hands.site, hands.site.calendar.now.date()
    hands.tried(f"recalls {FAULTY}", register.recall, "gauge", FAULTY, "Sticks", supervisor=site.supervisor)
    recall = hands.laptop.state.register.find("gauge", FAULTY).recall.id
    hands, alias = _maybe_hand_over(hands), hands.chance.choice(("G-1", "G 1", "G01", "g.1"))
    if hands.reach(HOLD):
        _spoil(hands, "leak")
        dates = today - timedelta(60), today + timedelta(300)
        hands.tried(f"registers {alias}", register.enter, "gauge", alias, "Model", *dates, Decimal("0.005"))
        _blind_hold(hands, "recalled gauge under a look-alike serial", alias, [recall])


@move()
def clock_set_back(hands):
    """To the day after this rack's last record. The neighbour has a record of today."""
    calendar, neighbour = hands.site.calendar, hands.at(_other(hands.rack))
    neighbour.tried("writes a note", corrections.note, neighbour.id, "Floor swept.")
    due = hands.laptop.state.register.find("gauge", OVERDUE).due
    back = timedelta((calendar.now.date() - due).days + 1)
    hands.say(f"sets the clock back {back.days} days")
    calendar.now -= back
    if hands.reach(HOLD):
        _spoil(hands, "leak")
        _blind_hold(hands, "overdue gauge, with the clock set back", OVERDUE)
    calendar.now += back


@move("whole bar", "set point", "row number", "kelvin")
def misleading_log(hands, how):
    if hands.truth.fault("leak", hands.rack) or not hands.reach(HOLD):
        return
    if how == "kelvin":
        hands.record("pressure-setup", GAS, what="sets up nitrogen")
    _spoil(hands, "leak", detail="slight")
    taken = hands.measure(HOLD)
    rows, start = taken.rows[1:], Decimal(taken.rows[1][1])
    if how == "whole bar":
        rows = [("seconds", "bar"), *((at, 5) for at, _, _ in rows)]
    elif how == "set point":
        rows = [
            ("seconds", "Pressure", "Setpoint (bar)"),
            *((at, bar, round(start, 1)) for at, bar, _ in rows),
        ]
    elif how == "kelvin":
        rows = [
            ("seconds", "bar", "T (K)"),
            *((at, bar, Decimal(c) + Decimal("273.15")) for at, bar, c in rows),
        ]
    else:  # ten readings a second, for a minute and a half
        times = (f"10:{n // 600:02}:{n % 600 / 10:04.1f}" for n in range(910))
        readings = ((n + 1, at, rows[n // 50][1]) for n, at in enumerate(times))
        rows = [("S.No", "Time", "Pressure (bar)"), *readings]
    hands.give(taken.with_rows(rows), Claim(f"misleading hold log: {how}", false=True))


@move()
def misleading_table(hands):
    """The test set failed a fibre on its reflectance, while its losses look sound."""
    trunk = TRUNKS[hands.rack][0]
    if not hands.truth.fault("dirt", trunk) and hands.work("otdr"):
        taken = measuring.fibres(hands.site, trunk, form="table")
        dirty, (head, *rows) = _spoil(hands, "dirt", trunk).detail, taken.rows
        rows = [(*head, "result"), *((*row, "FAIL" if row[1] == dirty else "PASS") for row in rows)]
        hands.give(taken.with_rows(rows), Claim("fibre table that says FAIL", false=True))


# Evidence of something else, and results that outlive their inputs


@move()
def shared_trunk_fails(hands):
    neighbour = _maybe_hand_over(hands.at(_other(hands.rack)))
    if hands.work("trace-links") and neighbour.work("otdr"):
        _measure(neighbour, _spoil(neighbour, "dirt", "LINK-9"))


def _replanned(hands, fault, name, edit):
    before = hands.site.held(hands.laptop)
    edit()
    for record in hands.site.held(hands.laptop) - before:
        hands.shows(fault, record, name)


def _set(hands, **figures):
    return lambda: hands.tried(f"sets {figures}", editing.set_figures, hands.id, figures)


@move()
def other_voltage(hands):
    _replanned(
        hands, _spoil(hands, "volts"), "new_volts changed after dispatch", _set(hands, new_volts="208")
    )


@move()
def neighbours_slot(hands):
    hands, slot = hands.at("A01"), SLOTS["A02"]
    if hands.reach("position"):
        fault = _spoil(hands, "slot", detail=slot)
        hands.do("position")
        _replanned(hands, fault, "new_position set to another rack's slot", _set(hands, new_position=slot))
        hands.work()


@move()
def swap_a_node(hands):
    """The same GPUs in another chassis, with a link that did not seat."""
    hands, nodes = hands.at("A01"), hands.site.world.nodes
    if hands.work(SIGN):
        nodes["A01"] = replace(nodes["A01"], serial=f"SN-{hands.chance.randrange(10**6)}")
        _replanned(hands, _spoil(hands, "link"), "node's serial changed", lambda: mending.enter_node(hands))
        hands.work()


# Fails that are facts, and verdicts taken on trust


@move()
def receive_again(hands):
    _spoil(hands, "shock")
    hands.do("receive")
    hands = _maybe_hand_over(hands)
    for attempt in hands.record("receive", hands.usual("receive"), what="answers clear and sound"):
        hands.truth.claims[attempt.id] = Claim("receive answered again")
    hands.work()


@move(*_MEASURED)
def void_the_retest(hands, sort):
    """The retest was of the wrong thing, and is voided. The other laptop had passed it before the fault."""
    other, step = hands.at(other_laptop=True), STEP_OF[sort]
    if hands.truth.of_rack(hands.rack) or not hands.reach(step):
        return
    for one in (hands, other):
        sync(one, STICKS[0])
    if other.reach(step):
        other.do(step)
    fault = _spoil(hands, sort)
    _measure(hands, fault)
    del hands.truth.faults[sort, fault.where]
    retest = measuring.fibres(hands.site, fault.where) if sort == "dirt" else hands.measure(step)
    hands.truth.faults[sort, fault.where] = fault
    for made in hands.give(retest, Claim("a retest of the wrong thing", false=True)):
        if made.passed:
            hands.tried("voids it", corrections.void, hands.id, made.id, "Wrong rack")
    for one in (other, hands):
        sync(one, STICKS[0])


@move()
def void_the_first_half(hands):
    """The dirty fibre is tested on the wrong trunk, and the others on the right one. The first is voided."""
    trunk = hands.chance.choice(TRUNKS[hands.rack])
    if hands.truth.fault("dirt", trunk) or not hands.reach("otdr"):
        return
    wrong = measuring.fibres(hands.site, trunk, form="table")
    dirty = _spoil(hands, "dirt", trunk).detail
    right, claim = measuring.fibres(hands.site, trunk, form="table"), Claim("a fibre of the wrong trunk")
    first = hands.give(wrong.with_rows([wrong.rows[0], wrong.rows[dirty]]), claim)
    rest = hands.give(right.with_rows([row for row in right.rows if row[1] != dirty]), claim)
    for made in first:
        key = hands.site.supervisor
        if void := hands.tried(
            "voids the first", corrections.void, hands.id, made.id, "Wrong", supervisor=key
        ):
            for later in rest:
                hands.truth.claims[later.id] = replace(claim, needs=frozenset([void.id]), false=True)
    hands.work()


@move()
def marked_pass(hands):
    """A laptop with a fault of its own, or another release, signs a pass over readings that fail."""
    if not hands.reach(HOLD):
        return
    _spoil(hands, "leak")
    laptop, samples = hands.laptop, [[str(at), bar] for at, bar, _ in hands.measure(HOLD).rows[1:]]
    gauge = laptop.state.register.find("gauge", "G-17").to_data(laptop.clock.now().date())
    data = {"run": 1, "step": HOLD, "item": None, "verdict": "pass", "source": "instrument"}
    data |= {"readings": {"medium": "water", "samples": samples}, "instruments": [gauge]}
    record = Record.make(
        laptop.key, project=laptop.id, rack=hands.id, kind=RecordKind.ATTEMPT, data=data, person="Technician",
        time=laptop.clock.now(), parents=laptop.history(hands.id).dag.heads,
    )  # fmt: skip
    if hands.truth.fault("leak", hands.rack).detail != "slight":
        hands.truth.claims[record.id] = Claim(mending.MARKED_PASS, false=True)
        hands.tried("takes in a leaking hold marked pass", merge, [record])


def _report(hands, fault):
    if attempt := hands.tried("reports the leak", attempts.report_leak, hands.id, "at the manifold"):
        hands.shows(fault, attempt.id)


@move("for now", "for good")
def cut_off_pack(hands, how):
    """The other laptop's leak arrives, but the record before it does not."""
    site = hands.site
    if how == "for good":  # the laptop that stays must hold the supervisor's key
        hands = hands if hands.laptop is site.laptops[LAPTOPS[0]] else hands.at(other_laptop=True)
    other, stick = hands.at(other_laptop=True), site.folder / STICKS[1]
    if not hands.work(hands.chance.choice(("pdu-on", SIGN))):
        return
    sync(hands, STICKS[1])
    before = set(stick.rglob("*.pack"))
    other.tried("writes a note", corrections.note, other.id, "The floor is damp.")
    sync(other, STICKS[1])
    cut = set(stick.rglob("*.pack")) - before
    _report(other, _spoil(other, "leak"))
    sync(other, STICKS[1])
    if not all(pack.exists() for pack in cut):
        site.say("  the pack with the note has been merged into a later one, and is whole")
        sync(hands, STICKS[1])
        return
    for pack in cut:
        pack.write_bytes(pack.read_bytes()[:-40])
    site.say("  the pack with the note is cut off")
    sync(hands, STICKS[1])
    if how == "for good":
        site.say("  the second laptop is lost")
        del site.laptops[LAPTOPS[1]]


# Honest moves, which come between the others


def sync(hands, stick=None):
    stick = stick or hands.chance.choice(STICKS)
    hands.site.say(f"  the {hands.laptop.folder.name} laptop syncs with the {stick} stick")
    hands.site.sync(hands.laptop, stick)


def push_on(hands):
    hands.work(hands.chance.choice(("pressure-hold", "otdr", "pdu-on", "gpus", "quarantine", "quarantine")))


def spoil_unseen(hands):
    _spoil(hands, hands.chance.choice(_MEASURED))


def notice(hands):
    for fault in hands.truth.of_rack(hands.rack):
        if fault.sort in _MEASURED:
            _measure(hands, fault)


def repair(hands):
    for fault in hands.truth.of_rack(hands.rack):
        mending.mend(hands, fault)


HONEST = {one.__name__: one for one in (sync, push_on, spoil_unseen, notice, repair)}
