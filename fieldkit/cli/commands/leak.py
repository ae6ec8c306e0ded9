from fieldkit.actions.work.attempts import report_leak
from fieldkit.cli import access, console
from fieldkit.rules.engine.advice import urgent


def command(rack: str, where: str = "", /, *, by: str) -> int:
    """Report a leak. It fails the rack's pressure hold, even after sign-off.

    Parameters
    ----------
    rack
        A rack's name or label.
    where
        Where it leaks.
    by
        The person who found it.
    """
    with access.opened(by) as project:
        rack_id = project.rack(rack)
        attempt = report_leak(project, rack_id, where)
        progress = project.progress(rack_id)
        hazards, first = sorted(progress.hazards), urgent(progress)
        console.emit(
            {"rack": progress.name, "step": attempt.step, "verdict": attempt.verdict, "hazards": hazards},
            *first,
            f"{attempt.step} on {progress.name} is failed.",
            *([f"The rack is {' and '.join(hazards)}. Make it safe now."] if hazards and not first else ()),
        )
        return console.EXIT[attempt.verdict]
