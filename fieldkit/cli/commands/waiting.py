from fieldkit.actions.work import waiting
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.rules.engine.other_racks import gist_of, is_fail


def command(rack: str | None = None, /, *, set_aside: bool = False, reason: str = "") -> None:
    """List the records that wait for earlier ones, and so block a rack's safety steps and signatures.

    Parameters
    ----------
    rack
        A rack's name or label. Else, every rack.
    set_aside
        Go on without them, since the earlier ones will never come. A supervisor signs, the sign-off says so,
        and each fail among them needs a retest.
    reason
        Why they will never come.
    """
    if set_aside and not rack:
        raise BadInput("Records are set aside for one rack at a time. Name it.")
    with access.opened() as project:
        racks = [project.progress(project.rack(rack))] if rack else waiting.held_up(project)
        if set_aside:
            access.supervised(
                project, lambda key: waiting.set_aside(project, racks[0].rack, reason, supervisor=key)
            )
        found = [
            {
                "rack": progress.name,
                "id": record.id,
                "what": gist_of(record),
                "fail": is_fail(record),
                "person": record.person,
                "time": record.time,
            }
            for progress in racks
            for record in progress.awaited
        ]
        rows = [
            (one["rack"], str(one["time"])[:16].replace("T", " "), one["person"], one["what"])
            for one in found
        ]
        if set_aside:
            following = project.progress(racks[0].rack).next
            last = f"Set aside {counted(len(found), 'record')}." + (
                f" Next: {following.id}." if following else ""
            )
        elif found:
            last = (
                "Sync with the laptop that wrote them. If it is lost: waiting RACK --set-aside --reason TEXT."
            )
        else:
            last = "No records wait."
        console.emit(
            {"records": found, "set_aside": set_aside},
            *(console.table([("RACK", "WHEN (UTC)", "BY", "WHAT"), *rows]) if rows else ()),
            last,
        )
