from collections import Counter
from dataclasses import asdict

from fieldkit.actions.instruments import readiness
from fieldkit.actions.plans import editing
from fieldkit.actions.verify import disk_space
from fieldkit.cli import access, console
from fieldkit.common.text import counted, some
from fieldkit.rules.plan_import.preflight import EIGHT_FIBRES, Level, eight_fibre_findings, preflight, verdict

_CABLES = (
    "Feeds and coolant lines are cables of kind power and coolant. Import them with their lengths, "
    "or fill the gaps at the rack's map-topology step."
)
_FIX = "`fieldkit preflight --fix` marks fibres 5-8 unused. Once work has begun, it takes a supervisor."


def command(*racks: str, fix: bool = False, by: str | None = None) -> int:
    """Check the whole plan before the truck leaves. It records nothing without --fix.

    Exit status: 0 everything fits, 1 something cannot work as planned, 3 figures are missing.

    Parameters
    ----------
    racks
        Show only what concerns these racks.
    fix
        First mark fibres 5 to 8 unused where the medium, such as DR4 or SR4, uses eight of twelve.
    by
        The person who makes that change.
    """
    with access.opened(by) as project:
        chosen, fixed = editing.racks_chosen(project, racks, None), 0
        names = {project.plan(rack).name for rack in chosen}
        if fix:
            fixed = access.supervised(
                project, lambda key: editing.use_eight_fibres(project, chosen, supervisor=key)
            )
        with console.counting("Reading racks") as report:
            plans = editing.whole_plan(project, report)
        disk = disk_space.estimate(project, plans)
        tools = readiness.findings(project, (plan for plan in plans if not names or plan.id in chosen))
    findings = preflight(plans)
    if names:  # count only the trunks that --fix would change
        findings = [one for one in findings if names.intersection(one.racks) and one.check != EIGHT_FIBRES]
        findings += eight_fibre_findings(plan for plan in plans if plan.id in chosen)
    findings += tools + disk.findings
    outcome, counts = verdict(findings), Counter(one.level for one in findings)
    checked = len(names) or len(plans) - 1
    console.emit(
        {"verdict": outcome, "racks": checked, "findings": [asdict(one) for one in findings]}
        | {"disk": asdict(disk)}
        | ({"fixed": fixed} if fix else {}),
        *([f"Marked fibres 5-8 unused on {counted(fixed, 'trunk')}."] if fix else []),
        *console.table((one.level.upper(), some(one.racks, 3), one.message) for one in findings),
        *([_CABLES] if any(one.check == "cables" and one.level is Level.MISSING for one in findings) else []),
        *([_FIX] if any(one.check == EIGHT_FIBRES for one in findings) else []),
        *([] if disk.short else [disk.text]),
        f"{outcome.upper()}. Racks: {checked:,}. "
        + " ".join(f"{level.title()}: {counts[level]:,}." for level in Level),
    )
    return console.EXIT[outcome]
