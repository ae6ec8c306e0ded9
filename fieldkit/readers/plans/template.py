"""Writes the plan template, empty or filled with a project's plan for revision."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from io import BytesIO

from fieldkit.file_marks import seal_zip
from fieldkit.readers.plans.header_synonyms import OWN, OWN_PREFIX, word
from fieldkit.readers.plans.schedule_columns import is_schedule
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.own_fields import Fields
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.schedule import SCHEDULE
from fieldkit.rules.plan_import.columns import CABLE_COLUMNS, cells_of
from fieldkit.rules.records.ids import code, fold

_PLANNED = dict(
    zip(
        SCHEDULE.values(),
        ("The day that work begins, as YYYY-MM-DD", "The day that it is to be signed", "Who moves it"),
        strict=True,
    )
)
_USUAL = (
    *("type", "wave", "site", "position", "cdu", "new_site", "new_position", "new_cdu"),
    *("weight_kg", "lifter_kg"),
    *("operating_bar", "ceiling_bar", "flow_min_lpm", "flow_max_lpm", "power_kw", "volts", "phases", "amps"),
    *("cords", "new_volts", "new_phases", "new_amps", "new_feeds", "new_circuits", "new_cooling_kw"),
)
RACK_COLUMNS = {"rack": "The rack's name"} | {
    name: FIGURES[name].title for name in (*_USUAL, *FIGURES) if name != "name"
}
DEVICE_COLUMNS = {
    "device": "Its name, as the cable list gives it",
    "rack": "The rack that it is in",
    "unit": "Rack unit",
    "role": "node, for a GPU server",
    "model": "Model",
    "serial": "Serial number",
    "bmc_address": "Its BMC's Redfish address",
    "detectors": "How many leak detectors its BMC must show",
    "bmc_slot": "The slot that its BMC must report",
}
_ALL = {
    "racks": RACK_COLUMNS,
    "devices": DEVICE_COLUMNS,
    "cables": CABLE_COLUMNS | {"code": "Leave as it is"},
}
SHEETS = {
    "racks": ("rack", *_USUAL, *_PLANNED),
    "devices": tuple(DEVICE_COLUMNS)[:6],
    "cables": tuple(CABLE_COLUMNS),
}

Rows = Sequence[Mapping[str, str]]


def empty_csv(sheet: str) -> bytes:
    """Return one empty sheet of the template as CSV."""
    return f"{','.join(SHEETS[sheet])}\r\n".encode("utf-8-sig")


def workbook(plans: Iterable[RackPlan] = ()) -> bytes:
    """Return the template as xlsx, filled with these plans."""
    from xlsxwriter import Workbook

    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bg_color": "#1F2A37", "font_color": "#FFFFFF"})
        text = book.add_format({"num_format": "@"})  # so that a port typed as 1/3 does not become a date
        for name, rows in _rows(list(plans)).items():
            used = {column: None for row in rows for column, cell in row.items() if cell}
            columns = [column for column in _ALL[name] if column in SHEETS[name] or column in used]
            given = {fold(column.replace("_", " ")) for column in used}
            planned = _marked(_PLANNED) if name == "racks" else {}
            planned = {one: hint for one, hint in planned.items() if one in used or fold(one) not in given}
            columns += [column for column in {**planned, **used} if column.startswith(OWN_PREFIX)]
            sheet = book.add_worksheet(name.title())
            sheet.freeze_panes(1, 1)
            for at, column in enumerate(columns):
                cells = [row.get(column, "") for row in rows]
                sheet.set_column(at, at, min(max(10, *map(len, (column, *cells))) + 2, 40), text)
                sheet.write_string(0, at, _heading(column, name), heading)
                sheet.write_comment(0, at, (_ALL[name] | planned).get(column, "Your own field"))
                for place, cell in enumerate(cells, 1):
                    if cell.startswith("<r>") and cell.endswith("</r>"):
                        # XlsxWriter takes such a string for its own markup, and writes it unescaped.
                        sheet.write_rich_string(place, at, cell[0], cell[1], cell[2:], text)
                    elif cell:
                        sheet.write_string(place, at, cell, text)
    return seal_zip(file.getvalue())


def _heading(column: str, sheet: str) -> str:
    """An own field's heading keeps its mark only where it would be read as something else."""
    name = column.removeprefix(OWN_PREFIX)
    spare = (OWN, "id", "inventory_sign", "device_sign", *(() if sheet == "cables" else ("feed",)))
    plain = name[:1].isalpha() and (not (found := word(name)) or found.meaning in spare)
    return (
        name if plain and (name in SCHEDULE.values() or sheet != "racks" or not is_schedule(name)) else column
    )


def _marked(fields: Fields) -> dict[str, str]:
    return {OWN_PREFIX + name: value for name, value in fields.items()}


def _rows(plans: Sequence[RackPlan]) -> dict[str, Rows]:
    cables = {key: (cable, plan.fields_of(cable)) for plan in plans for key, cable in plan.cables.items()}
    return {
        "racks": [
            {**plan.own, "rack": plan.name, **_marked(plan.fields_of())}
            for plan in plans
            if plan.id != UNPLACED
        ],
        "devices": [
            {
                **asdict(device),
                "device": device.name,
                "rack": plan.text("name"),
                **_marked(plan.fields_of(device)),
            }
            for plan in plans
            for device in plan.devices.values()
        ],
        "cables": [
            {**cells_of(cable), "code": code(key), **_marked(own)} for key, (cable, own) in cables.items()
        ],
    }
