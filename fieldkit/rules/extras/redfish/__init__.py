"""The trays' own leak detectors as evidence for `servers-on`, and a CDU's values for the coolant steps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from fieldkit.common.text import counted
from fieldkit.rules.engine.extras import LEAK
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import FIRST_RULES, UNUSABLE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.extras.redfish import baseline
from fieldkit.rules.extras.redfish.cdu_watch import judge_samples
from fieldkit.rules.extras.redfish.evidence import (
    KEY,
    SENSOR,
    SERVERS_ON,
    answers_read,
    cdu_answers,
    trays_in,
)
from fieldkit.rules.extras.redfish.replies import unpacked_json
from fieldkit.rules.extras.redfish.verdict import (
    addressed,
    cdu_of,
    connector_of,
    coolant_of,
    disputed,
    judge_rack,
    leaks_in,
)
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.bmc import BMC_FIELDS
from fieldkit.rules.model.measurement import digest
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step
from fieldkit.rules.model.verdict import Judgement

FRESH = timedelta(minutes=5)
_UNREAD = "The plan gives BMC addresses, so the trays' leak detectors must be read."
_AS_BEFORE = "Put it back, or record its replacement with `fieldkit replace`."


def judge(step: Step, plan: RackPlan, readings: Readings) -> Judgement | None:
    if step.id != SERVERS_ON:
        return _from_cdu(step, plan, readings) if KEY in readings else None
    if not addressed(plan):
        return Judgement.of(doubts=doubts) if (doubts := disputed(plan)) else None
    if KEY not in readings:
        return Judgement.of(doubts=[_UNREAD])
    return judge_rack(plan, trays_in(readings[KEY])).doubted(disputed(plan))


def _from_cdu(step: Step, plan: RackPlan, readings: Readings) -> Judgement:
    trays, names = trays_in(readings[KEY]), answers_read(readings)
    if leak := leaks_in(plan, trays):
        return Judgement.of(fails=[f"A leak or a faulty sensor: {leak}"], facts={LEAK: leak})
    read = cdu_answers(step, plan, trays)
    wrong = [n for n in names if n not in read or Decimal(read[n]) != Decimal(readings.get(n, "NaN"))]
    warnings = [f"The CDU: {warning}" for tray in trays.values() for warning in tray.warnings]
    doubts = [f"{name} is not what the CDU's reply says." for name in wrong]
    if SENSOR in readings[KEY]:
        if not (watched := judge_samples(plan, readings)).passed:
            return watched.doubted(doubts)
        names = [*names, "the supply temperature and the flow throughout"]
    return Judgement.of(
        doubts=doubts,
        notes=[*([f"Read from the CDU: {', '.join(names)}."] if names else []), *warnings],
        marginal=bool(warnings),
    )


def against(history: History, step: Step, readings: Readings, seen: int, when: datetime) -> list[str]:
    if step.id != SERVERS_ON and KEY not in readings:
        return []
    try:
        return list(_lapsed(history, step, readings, seen, when))
    except UNUSABLE as error:
        return [f"Its reading of the BMCs cannot be judged: {error}"]


def _lapsed(history: History, step: Step, readings: Readings, seen: int, when: datetime) -> Iterator[str]:
    plan = history.plan
    if step.id == SERVERS_ON:
        changed = plan.conflicts or addressed(plan) != addressed(history.edits.at(seen))
        if changed and (now := judge(step, plan, readings)) and not now.passed:
            yield f"It does not pass under the plan as it is now. {now.reasons[0]}"
        if not addressed(plan) or KEY not in readings:
            return
        yield from (f"{why} {_AS_BEFORE}" for _, why in baseline.changes(history, trays_in(readings[KEY])))
    elif history.rules > FIRST_RULES and (key := cdu_of(plan)):
        then = history.edits.at(seen)
        read = cdu_of(then) or key  # it may have been renamed since
        cdu, was, tray = plan.devices[key], then.devices.get(read), trays_in(readings[KEY]).get(read)
        same = was and tray and coolant_of(cdu, tray) and connector_of(cdu, tray) == connector_of(was, tray)
        if cdu != was and not same:
            yield "It was read from another CDU or connector than the plan now gives. Read it again."
    # A reading names the records that it came after, so it serves once, whatever the clock says.
    after = history.dag.reach(one for one in readings[KEY]["after"] if one in history.dag.records)
    steps = (step.id, *history.procedure.rests[step.id])
    earlier = (one for name in steps for one in history.attempts_at(name, None).attempts)
    age = abs(when - datetime.fromisoformat(readings[KEY]["time"]))
    if any(one.bit & seen & ~after for one in earlier):
        yield "The BMCs were read before the latest work on this rack. Read them again."
    elif age > FRESH and not history.project_state.practice:  # whose clock runs fast
        yield "The reading of the BMCs was over 5 minutes old. Read them again."


def files(step: Step, readings: Readings) -> Iterator[tuple[str, bytes, str]]:
    if step.id == SERVERS_ON and trays_in(readings.get(KEY)):
        # Dry trays may reply just as before, so a reading is known by when it was made.
        mark = digest([readings[KEY]["time"], readings[KEY]["after"]])
        yield "redfish.json", unpacked_json(readings[KEY]["replies"]), f"redfish:{mark}"


def unchecked(step: Step, readings: Readings) -> Iterator[str]:
    if step.id == SERVERS_ON and trays_in(readings.get(KEY)):
        yield "Leaks outside the trays: the rack's own ropes and spot sensors do not report to the BMCs."


def standing(progress: RackProgress) -> Attempt | None:
    """The pass of `servers-on` that holds on a reading of the trays, if there is one."""
    passes = progress[SERVERS_ON].valid_passes if SERVERS_ON in progress.steps else ()
    read = [one for one in passes if one.source != Source.WAIVER and KEY in one.readings]
    return read[-1] if read and addressed(progress.plan) else None


def in_brief(progress: RackProgress) -> str:
    if attempt := standing(progress):
        trays = trays_in(attempt.readings[KEY])
        said = f"Trays at power-up: {judge_rack(progress.plan, trays).facts['summary']}."
        off = sum(tray.cuts_power is False for tray in trays.values())
        return f"{said} Power-off on a leak is disabled on {counted(off, 'tray')}." if off else said
    wanted = SERVERS_ON in progress.steps and (addressed(progress.plan) or any(exceptions(progress)))
    return "The trays' leak detectors were not shown to be dry." if wanted else ""


def exceptions(progress: RackProgress) -> Iterator[tuple[str, str, str]]:
    """Changes to the plan that took a check away, or that followed a reading which did not pass."""
    history, now = progress.history, progress.plan.devices
    if SERVERS_ON not in progress.steps:
        return
    troubles = [one for one in history.attempts.values() if one.run == history.run.number and not one.passed]
    after_reading = [history.edits.at(one.seen) for one in troubles if KEY in one.readings]
    found = {}
    for plan in (history.first_plan, *(history.edits.at(one.seen) for one in troubles)):
        titles = {"detectors": BMC_FIELDS["detectors"], "bmc_slot": BMC_FIELDS["bmc_slot"]}
        if any(plan is one for one in after_reading):
            titles |= {"serial": "Serial", "bmc_address": BMC_FIELDS["bmc_address"]}
        for key, was in addressed(plan).items():
            if key not in now or not now[key].bmc_address:
                found[key, ""] = f"{was.name} no longer has a BMC address, so its detectors were not judged."
                continue
            for name, title in titles.items():
                if (old := getattr(was, name)) not in ("", new := getattr(now[key], name)):
                    found[key, name] = f"{title} of {was.name} changed from {old} to {new or 'nothing'}."
    yield from (("replanned", SERVERS_ON, text) for text in found.values())
