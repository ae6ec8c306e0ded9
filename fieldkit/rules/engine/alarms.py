"""The alarm for a rack that was powered on at one laptop and failed a leak test at another."""

from dataclasses import dataclass

from fieldkit.rules.engine.history import History
from fieldkit.rules.model.step import ENERGISED
from fieldkit.rules.model.verdict import Verdict


@dataclass(frozen=True)
class Alarm:
    rack: str
    name: str
    power: str  # the IDs of the two records
    fail: str
    text: str


def alarm_of(history: History) -> Alarm | None:
    """Return an alarm if the rack is powered and whoever powered it had not seen a failed leak test."""
    if ENERGISED not in history.hazards:
        return None
    dag, log = history.dag, history.hazard_log
    causes = log.causes.get(ENERGISED, 0)
    causes = log.not_ended(ENERGISED, causes) or causes
    # A later fail or deviation at the switch-on must not stand in for the pass that it is about.
    passes = [one.record for one in history.attempts.values() if one.passed and one.bit & causes]
    powers = dag.latest(passes) or dag.within(causes, history.records)
    fails = [
        attempt.record
        for attempt in history.attempts.values()
        if attempt.verdict is Verdict.FAIL
        and (step := history.step_of(attempt.record))
        and step.tests_for_leaks
    ]
    unseen = [(power, fail) for fail in dag.ordered(fails) for power in powers if not dag.saw(power, fail)]
    if not unseen:
        return None
    power, fail = unseen[-1]
    name, step = history.plan.name, fail.data["step"]
    if dag.saw(fail, power):
        what = f"{name} is powered on, and {fail.person} has since failed its {step}."
    else:
        what = (
            f"{power.person} powered on {name} while another laptop held a failed {step}, by {fail.person}."
        )
    if reason := next(iter(fail.data.get("reasons", ())), "").rstrip("."):
        what += f" {reason}."
    advice = "It may be leaking under power. Go to the rack and do make-safe now."
    return Alarm(history.rack, name, power.id, fail.id, f"{what} {advice}")
