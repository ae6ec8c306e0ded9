from fieldkit.actions.work import corrections
from fieldkit.actions.work.attempts import item_called
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput


def command(
    rack: str, step: str, /, *, reason: str = "", item: str | None = None, no_items: bool = False
) -> None:
    """Waive a step that is not safety-critical. It needs a supervisor.

    Parameters
    ----------
    rack
        A rack's name or label.
    step
        The step's ID.
    reason
        Why it is waived. The sign-off prints this.
    item
        One cable or node. Without it, every item that is not passed.
    no_items
        Declare instead that the rack has none of the cables or nodes that the step is done for.
    """
    with access.opened() as project:
        rack_id = project.rack(rack)
        if no_items:
            access.supervised(
                project, lambda key: corrections.declare_none(project, rack_id, step, supervisor=key)
            )
        elif not reason:
            raise BadInput("A waiver needs a reason. Give one with --reason.")
        else:
            one = item_called(project.progress(rack_id), step, item) if item else None
            access.supervised(
                project,
                lambda key: corrections.waive(project, rack_id, step, reason, item=one, supervisor=key),
            )
        progress = project.progress(rack_id)
        now = progress[step]
        console.emit(
            {"rack": progress.name, "step": now.id, "state": now.state, "waived": now.waived},
            f"{now.id} on {progress.name} is {now.word}.",
        )
