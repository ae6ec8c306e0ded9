import shlex

from fieldkit.actions.work.replacing import replace_part
from fieldkit.cli import access, console


def command(
    rack: str, part: str, /, *, by: str, reason: str, serial: str = "", lot: str = "", old_host: str = ""
) -> None:
    """Record that a cable, hose, node or switch tray was replaced. What rested on the old one reopens.

    Parameters
    ----------
    rack
        A rack's name or label.
    part
        A cable's label or code, a node's host name or slot, or a switch tray's name.
    by
        The person who replaced it.
    reason
        What was wrong with the old one.
    serial
        The new part's serial number.
    lot
        The new part's lot.
    old_host
        The old node's host name. It is needed where logs numbered the slots, and some were missing.
    """
    with access.opened(by) as project:
        found = project.rack(rack)
        done = replace_part(project, found, part, reason, serial=serial, lot=lot, host=old_host)
        one, progress = done.replacement, project.progress(found)
    label = None
    if one.part.id in progress.plan.cables:
        label = shlex.join(("fieldkit", "labels", progress.name, "--only", one.part.id, "--out", "label.pdf"))
    rows = [(each.rack, each.step, each.title, each.which) for each in done.reopened]
    console.emit(
        {
            "id": one.record.id,
            "rack": progress.name,
            "racks": done.racks,
            "part": one.part.name,
            "sort": one.part.sort,
            "wet": one.part.wet,
            "old": {"serial": one.old_serial or None, "lot": one.old_lot or None, "host": one.host or None},
            "new": {"serial": one.serial or None, "lot": one.lot or None},
            "reopened": [{"rack": e.rack, "step": e.step, "items": e.items} for e in done.reopened],
            "superseded": done.superseded,
            "label": label,
            "next": progress.next.id if progress.next else None,
        },
        f"Replaced the {one.title} of {' and '.join(done.racks)}.",
        *(f"{word}: {text}." for word, text in (("Out", one.old), ("In", one.new)) if text),
        *(f"Superseded: {title}." for title in done.superseded),
        *(["To be done again:", *console.table(rows)] if rows else ["No step needs doing again."]),
        *([f"Print its new labels: {label}"] if label else []),
    )
