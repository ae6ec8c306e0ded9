"""A commissioning step, judged from the facts of one node's logs."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.log.checks import CHECKS, check_name, judge_step
from fieldkit.rules.steps.log.inventory import VERSIONS
from fieldkit.rules.steps.log.measurement import NodeLogs
from fieldkit.rules.steps.log.other_attempts import against
from fieldkit.rules.steps.log.requirements import LogRequirements

if TYPE_CHECKING:
    from fieldkit.rules.model.step import Step


def terms_of(check: str, plan: RackPlan, baseline: Mapping[str, Any], domain: str = "") -> LogRequirements:
    limit = CHECKS[check].seconds
    return LogRequirements(
        gpus=plan.count("gpus"),
        nvlinks=plan.count("nvlinks"),
        nvlink_gbs=plan.number("nvlink_gbs"),
        spine=plan.text("spine") == "yes",
        ports=plan.count("ports"),
        port_gbps=plan.number("port_gbps"),
        fabric=plan.text("fabric"),
        pcie_gen=plan.count("pcie_gen"),
        pcie_width=plan.count("pcie_width"),
        nodes=plan.count("nodes"),
        min_busbw=plan.number("min_busbw"),
        bandwidth_loss=plan.limits.bandwidth_loss,
        seconds=getattr(plan.limits, limit) if limit else None,
        versions={name: plan.text(name) for name in VERSIONS if plan.text(name)},
        baseline=baseline,
        domain=domain,
    )


def _judge(step: "Step", plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    check = check_name(step)
    try:
        terms = terms_of(check, plan, readings.get("baseline", {}), readings.get("domain", ""))
        report = judge_step(check, readings["outputs"], terms, readings.get("hosts", ()))
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, ArithmeticError) as error:
        raise BadInput(
            f"{step.id} is judged from logs, and these readings are not a log's. Give a file."
        ) from error
    report.facts |= {name: readings[name] for name in ("host", "synthetic", "thinned") if readings.get(name)}
    return report.judgement()


def _unchecked(readings: Readings) -> Iterator[str]:
    if not NodeLogs(readings, (), None).identified:
        yield "That the logs are of this rack's hardware: they name no GPU or port."


KIND = StepKind(
    judge=_judge,
    uses=("gpus",),
    measured=True,
    measurement=NodeLogs,
    against=against,
    unchecked=_unchecked,
    each=("node", ""),
    uses_rack_type=True,
)
