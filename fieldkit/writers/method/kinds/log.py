"""The log step on paper."""

from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.log import commands
from fieldkit.rules.steps.log.checks import CHECKS
from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper
from fieldkit.writers.method.statement import MethodStatement


def _limit(statement: MethodStatement, step: Step) -> str:
    if (check := step.options.get("check")) not in CHECKS:
        return ""
    if {CHECKS[check].seconds, "bandwidth_loss"} & (statement.limits.keys() - statement.known.keys()):
        return "As under Limits, for the rack's type."
    text = commands.limit_text(check, RackPlan("", statement.known))
    return text and f"{text}."


def _command(statement: MethodStatement, step: Step) -> str:
    """Empty where it would depend on the rack's hosts or type, and those are not known."""
    check, rack = step.options.get("check"), statement.rack
    if check not in CHECKS or (check == "nccl" and not rack):
        return ""
    if CHECKS[check].seconds in statement.limits.keys() - statement.known.keys():
        return ""
    plan = rack or RackPlan("", statement.known)
    first = commands.commands(check, plan, [node.name for node in plan.nodes.values()])[0]
    return f"{first.where}: {first.line}"


ON_PAPER = OnPaper([Blank("Logs saved in")], limit=_limit, command=_command)
