"""What a header leaves open, and the values under it settle."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fieldkit.readers.plans.columns import BY_ID, PlanColumns, PlanTable
from fieldkit.readers.plans.header_synonyms import key
from fieldkit.readers.tables import Row
from fieldkit.rules.plan_import.cabling import kind_in

_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BY_UUID = (
    "This Nautobot export gives each cable's ends as UUIDs. Look them up in its interface export, "
    "and add the columns from_device, from_port, to_device and to_port."
)
_NUMBERED = re.compile(r"(?i)(?<!mpo)(?<!mtp)[-_ #]\d+$|\d{3}$")  # a name, such as TRUNK-7


def settled(layout: PlanColumns, rows: Sequence[Row]) -> PlanColumns:
    """Correct a header's reading from its rows."""
    if layout.fault == BY_ID and rows and any(map(_UUID.fullmatch, rows[0].cells)):
        return replace(layout, fault=_BY_UUID)
    columns = layout.columns.get(PlanTable.CABLES, {})
    label = columns.get("label")
    # In an A/Z cutsheet, the column Cable can say what the cable is, and not what it is called.
    if (
        label
        and key(layout.titles[label.at]) == "cable"
        and label.at not in layout.mapped
        and "medium" not in columns
        and any(column.parts for column in columns.values())
    ):
        values = [row.cell(label.at) for row in rows if row.cell(label.at)]
        media = sum(bool(kind_in(value)) and not _NUMBERED.search(value) for value in values)
        if 2 * media >= len(values) or 2 * len(set(values)) < len(values):
            renamed = {"medium" if name == "label" else name: column for name, column in columns.items()}
            every = {**layout.columns, PlanTable.CABLES: renamed}
            return replace(layout, columns=every, recent=(*layout.recent, label.at))
    return layout
