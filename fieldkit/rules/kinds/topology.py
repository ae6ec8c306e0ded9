"""The plan's list of feeds, lines and trunks, which the technician has compared with the rack."""

from fieldkit.rules.checks.topology import judge_topology
from fieldkit.rules.kinds import StepKind
from fieldkit.rules.procedure import CABLES

KIND = StepKind(
    judge=lambda step, plan, item, readings: judge_topology(plan), uses=(CABLES, "cooling"), measured=True
)
