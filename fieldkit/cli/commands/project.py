from fieldkit.actions.project import details
from fieldkit.cli import access, console
from fieldkit.common.text import local_time


def command(*, customer: str | None = None, order: str | None = None, zone: str | None = None) -> None:
    """Show the project's customer, order and time zone, or set them as a supervisor.

    Parameters
    ----------
    customer
        The company that the work is for. "" removes it.
    order
        Its order or change number. "" removes it.
    zone
        The time zone of the PDFs, such as Europe/Oslo.
    """
    given = {"customer": customer, "order": order, "zone": zone}
    with access.opened() as project:
        if details.changes(project, given):
            access.supervised(project, lambda key: details.change(project, given, supervisor=key))
        state, now = project.state, project.clock.now()
    shown = {"name": state.name, "customer": state.customer, "order": state.order, "zone": str(state.zone)}
    rows = [(name, value or "(none)") for name, value in shown.items()]
    console.emit(shown, *console.table([*rows, ("time", local_time(now, state.zone))]))
