from fieldkit.actions.outputs.finding import Found, find
from fieldkit.cli import access, console
from fieldkit.common.text import counted


def command(lot_or_serial: str, /) -> None:
    """Find every rack that holds a lot or a serial, recalled or not.

    Parameters
    ----------
    lot_or_serial
        A lot of seals or parts, or the serial of a part, a node or a GPU. Case and punctuation do not count.
    """
    with access.opened() as project, console.counting("Reading racks") as report:
        found = find(project, lot_or_serial, report)
    racks = list(dict.fromkeys(one.rack_name for one in found if one.fitted))
    parts = [
        {
            "rack": one.rack_name,
            "part": one.part,
            "by": one.by,
            "fitted": one.fitted,
            "recalled": one.recalled,
        }
        for one in found
    ]
    console.emit(
        {"racks": racks, "parts": parts},
        f"{lot_or_serial} is in {counted(len(racks), 'rack') if racks else 'no rack'}.",
        *console.table(map(_row, found)),
    )


def _row(one: Found) -> tuple[str, ...]:
    return one.rack_name, one.part, one.by, "fitted" if one.fitted else "taken out", "RECALLED" * one.recalled
