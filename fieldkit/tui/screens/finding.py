"""Finds the racks that hold a lot or a serial."""

from functools import partial

from fieldkit.tui.kit import Ask, MenuItem, Shell, counted, joined, toned


async def _find(app: Shell) -> None:
    from fieldkit.actions.outputs.finding import find

    asks = [Ask("typed", "Lot or serial")]
    typed = (await app.form("Find a lot or serial", asks, verb="Find", confirms=False))["typed"]
    found = await app.work("Reading racks", partial(find, app.project, typed))
    if not found:
        return await app.tell(f"{typed} is in no rack", "No record on this laptop names it.")
    choices = (
        (
            one.rack,
            one.rack_name,
            joined(one.part, "" if one.fitted else "taken out", toned("RECALLED" * one.recalled, "fail")),
        )
        for one in found
    )
    racks = counted(len({one.rack for one in found if one.fitted}), "rack")
    return app.open_rack(await app.pick(f"{typed} is in {racks}", choices))


MENU = [MenuItem("Find a lot or serial", _find, "Rack", "Every rack that holds it")]
