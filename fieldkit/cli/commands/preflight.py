from collections import Counter
from dataclasses import asdict

from fieldkit.actions.plans import editing
from fieldkit.cli import access, console
from fieldkit.common.text import some
from fieldkit.rules.plan_import.preflight import Level, preflight, verdict

_CABLES = (
    "Feeds and coolant lines are cables of kind power and coolant. Import them with their lengths, "
    "or fill the gaps at the rack's map-topology step."
)


def command(*racks: str) -> int:
    """Check the whole plan before the truck leaves. It records nothing.

    Exit status: 0 everything fits, 1 something cannot work as planned, 3 figures are missing.

    Parameters
    ----------
    racks
        Show only what concerns these racks.
    """
    with access.opened() as project, console.counting("Reading racks") as report:
        names = {project.plan(project.rack(rack)).name for rack in racks}
        plans = editing.whole_plan(project, report)
    findings = [one for one in preflight(plans) if not names or names.intersection(one.racks)]
    outcome, counts = verdict(findings), Counter(one.level for one in findings)
    checked = len(names) or len(plans) - 1
    console.emit(
        {"verdict": outcome, "racks": checked, "findings": [asdict(one) for one in findings]},
        *console.table((one.level.upper(), some(one.racks, 2), one.message) for one in findings),
        *([_CABLES] if any(one.check == "cables" and one.level is Level.MISSING for one in findings) else []),
        f"{outcome.upper()}. Racks: {checked:,}. "
        + " ".join(f"{level.title()}: {counts[level]:,}." for level in Level),
    )
    return console.EXIT[outcome]
