"""Checks a node's pass against the attempts that it had not seen: another laptop's, or later ones.

Logs are compared with the baseline and with the other nodes as they are given. This repeats those checks.
"""

from collections.abc import Iterator

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import UNUSABLE, judge_stored
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import host_of
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.baseline import BASELINES, baseline, baseline_attempts, gpus_of, spare_attempts
from fieldkit.rules.steps.log.checks import CHECKS, check_name, running
from fieldkit.rules.steps.log.measurement import NodeLogs


def against(history: History, step: Step, attempt: Attempt) -> Iterator[str]:
    """Yield the reasons why this pass no longer holds."""
    if attempt.measurement is None:
        return
    check = check_name(step)
    if attempt.item and check not in BASELINES and history.edits.mask & ~attempt.seen:
        yield from _by_the_plan(history, attempt)
    if CHECKS[check].compares:
        yield from _by_the_baseline(history, step, attempt)
    if attempt.item:
        yield from _by_the_other_nodes(history, attempt)
    if attempt.item and check == "gpus":
        yield from _by_the_other_spares(history, attempt)
    if attempt.item and check not in ("gpus", *BASELINES):
        yield from _by_the_gpus(history, attempt)


def _by_the_plan(history: History, attempt: Attempt) -> Iterator[str]:
    host = str(attempt.readings.get("host", ""))
    slots = [slot for slot, node in history.plan.nodes.items() if host and fold(host_of(node)) == fold(host)]
    if slots and attempt.item not in slots:
        yield f"Its log is of {host}, which the plan now has in another slot."


def _by_the_baseline(history: History, step: Step, attempt: Attempt) -> Iterator[str]:
    taken = baseline_attempts(history)
    records = [record for one in taken for record in (one.record, one.void) if record]
    if all(one.counts for one in taken) and not history.dag.mask(records) & ~attempt.seen:
        return
    try:
        now = baseline(history, check_name(step), NodeLogs(attempt.readings, (), attempt.item))
    except UNUSABLE:
        yield "The node's baseline cannot be read. Void it."
        return
    data = {**attempt.data, "readings": {**attempt.readings, "baseline": now}}
    if not (judgement := judge_stored(step, history.plan, data)).passed:
        yield f"The baseline has arrived or changed since. {judgement.reasons[0].rstrip('.')}."


def _by_the_other_nodes(history: History, attempt: Attempt) -> Iterator[str]:
    assert attempt.measurement
    domain = attempt.readings.get("domain")
    for slot, node in history.plan.nodes.items():
        for other in history.attempts_at(attempt.step, slot).current if slot != attempt.item else ():
            if other.bit & attempt.seen or not (other.passed and other.measurement):
                continue
            if attempt.measurement.hardware & other.measurement.hardware:
                yield f"Its log is of the same node as that of {node.name}. Give each node's own."
            elif domain and (theirs := other.readings.get("domain", domain)) != domain:
                yield f"It is in NVLink domain {domain}, and {node.name} in {theirs}. Check the partition."


def _by_the_other_spares(history: History, attempt: Attempt) -> Iterator[str]:
    current = history.attempts_at(attempt.step, attempt.item).current
    rivals = [one for one in current if one.passed and _gpus(one) != _gpus(attempt)]
    spares = spare_attempts(history, NodeLogs(attempt.readings, (), attempt.item)) if rivals else []
    if attempt in spares and any(one in spares for one in rivals):
        yield "Another laptop passed other GPUs for the same replacement. Collect this node's logs again."


def _by_the_gpus(history: History, attempt: Attempt) -> Iterator[str]:
    steps, before = history.procedure.steps, history.procedure.before[attempt.step]
    for step in running((steps[one] for one in before), "gpus"):
        for other in history.attempts_at(step.id, attempt.item).current:
            if (
                other.passed
                and not other.bit & attempt.seen
                and _gpus(other)
                and _gpus(attempt) - _gpus(other)
            ):
                yield f'Its log shows other GPUs than "{step.title}" does now. Give this node\'s own.'


def _gpus(attempt: Attempt) -> set[str]:
    return gpus_of(attempt.measurement)
