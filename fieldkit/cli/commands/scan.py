from fieldkit.actions.steps.shared import cable_scans
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.rules.engine.cable_scans import Demand
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.signoff.cable_checks import CableChecks, cable_checks


def command(
    rack: str | None = None,
    step: str | None = None,
    /,
    *codes: str,
    by: str | None = None,
    again: bool = False,
    demand: Demand | None = None,
) -> int:
    """Record cables as they are unplugged or plugged in, and check each against its port.

    Parameters
    ----------
    rack
        A rack's name or label. With no codes, show what has been scanned.
    step
        The step that unplugs or connects them.
    codes
        Labels as scanned, or names. A port is checked against the cable after it.
    by
        The person who scanned them.
    again
        The work was done again, so these are no repeated scans.
    demand
        Set what every rack must have scanned before such a step passes. It takes a supervisor.
    """
    if demand and rack:
        raise BadInput("--demand is for the whole project. Give it with no rack.")
    if codes and not by:
        raise BadInput("Say who scanned them: --by PERSON.")
    with access.opened(by) as project:
        if demand:
            access.supervised(project, lambda key: cable_scans.set_demand(project, demand, supervisor=key))
        demanded = cable_scans.demand_of(project)
        if rack is None:
            console.emit({"demand": demanded}, f"Scans demanded: {demanded}.")
            return 0
        rack_id = project.rack(rack)
        done = cable_scans.scan_all(project, rack_id, step, codes, again=again) if step else []
        progress = project.progress(rack_id)
        checks = cable_checks(progress, [progress[step]] if step else None)
        scans = [
            {"cable": one.cable.name, "port": one.port and str(one.port), "wrong": one.wrong or None}
            for one in done
        ]
        steps = [one.to_data() | {"state": progress[one.step.id].state, "left": _left(one)} for one in checks]
        console.emit(
            {"rack": progress.name, "demand": demanded, "scans": scans, "steps": steps},
            *(str(one) for one in done if one.port or one.repeated or one.wrong),
            *(_table(progress, checks) if checks else ["The plan has no cables to scan here."]),
        )
        return int(any(one.wrong for one in done))


def _left(checks: CableChecks) -> list[str]:
    return [one.cable.name for one in checks.cables if one.misplaced or not (one.scanned or one.stays)]


def _table(progress: RackProgress, checks: list[CableChecks]) -> list[str]:
    rows = [
        (
            one.step.id,
            progress[one.step.id].word,
            "{scanned}/{cables}".format(**one.counts),
            "{ports_checked}/{ports}".format(**one.counts) if one.does.connects else "",
            some(_left(one), 3) if _left(one) else "",
        )
        for one in checks
    ]
    return list(console.table([("STEP", "STATE", "SCANNED", "PORTS", "TO SCAN"), *rows]))
