from fieldkit.actions.work.runs import begin_run
from fieldkit.cli import access, console


def command(
    rack: str, /, *, by: str, reason: str = "", at_receive: bool = False, procedure: str | None = None
) -> None:
    """Begin a run: a rollback, a second move, or one that starts at the dock.

    Parameters
    ----------
    rack
        A rack's name or label.
    by
        The person who begins it. Once a rack has more than a scan of its label, this needs a supervisor.
    reason
        Why. Needed once a rack is under way.
    at_receive
        Begin at `receive`, since the source records are late or were never kept. The sign-off says so.
    procedure
        The procedure to follow, if not the rack's present one.
    """
    with access.opened(by) as project:
        rack_id = project.rack(rack)
        access.supervised(
            project,
            lambda key: begin_run(
                project, rack_id, procedure=procedure, at_receive=at_receive, reason=reason, supervisor=key
            ),
        )
        progress = project.progress(rack_id)
        following = progress.next and progress.next.id
        unplaced = progress.procedure.source and not progress.plan.text("new_position")
        advice = "Give its new position, with the power and cooling there: `fieldkit rack set`."
        console.emit(
            {
                "rack": progress.name,
                "run": progress.run.number,
                "procedure": progress.procedure.name,
                "next": following,
            },
            f"{progress.name} is in run {progress.run.number}. Next: {following}.",
            *([advice] if unplaced else ()),
        )
