from fieldkit.actions.work import shift
from fieldkit.cli import access, console

_NOTES_SHOWN = 3


def command(*, to: str | None = None, note: str = "", by: str | None = None) -> None:
    """Show what is running, pressurised, energised, failed and open, and hand over to the next person.

    Parameters
    ----------
    to
        The person who takes over this laptop. Records then carry their name.
    note
        What the next shift should know. It syncs to every laptop.
    by
        The outgoing person, who writes the note. Else, whoever is at this laptop.
    """
    with access.opened(by) as project:
        shift.hand_over(project, to, note)
        notes, matters = shift.notes(project), shift.matters(project)
        rows = [(_word(one).upper(), one.rack.name, one.text) for one in matters]
        console.emit(
            {
                "person": project.person,
                "notes": [
                    {
                        "text": one.text,
                        "person": one.person,
                        "to": one.to or None,
                        "time": one.time.isoformat(),
                    }
                    for one in notes
                ],
                **{part: [_json(one) for one in matters if one.part == part] for part in shift.PARTS},
            },
            *(f"{one.heading}: {one.text}" for one in notes[:_NOTES_SHOWN]),
            *([""] if notes else ()),
            *(console.table(rows) or ["Nothing is running, pressurised, energised, failed or open."]),
            "That is what this laptop knows. Sync first, for the others' work.",
            *([f"Recording as {project.person}."] if to else ()),
        )


def _word(one: shift.Matter) -> str:
    return one.state if one.part == shift.FAILED else one.part.replace("_", " ")


def _json(one: shift.Matter) -> dict[str, object]:
    optional = {"step": one.step, "state": one.state, "person": one.person, "punch": one.punch}
    return {
        "rack": one.rack.name,
        "text": one.text,
        **{key: value or None for key, value in optional.items()},
    }
