"""Recognises a NetBox export, whose IDs let the as-built pack update NetBox instead of adding to it."""

import re

from fieldkit.readers.plans.columns import PlanColumns, PlanTable
from fieldkit.readers.plans.header_synonyms import key, word
from fieldkit.rules.model.own_fields import NETBOX_NAME, NETBOX_NEW_PLACE, NETBOX_PLACE, NETBOX_ROLE

_TERMINATION = re.compile(
    r"(termination|abschlusspunkt|terminaison|terminacion|terminacao|本端|終端)a|sideaname"
)
_STATUS = frozenset(map(key, ("status", "statut", "estado", "状态", "ステータス")))
_SIGNS = frozenset(("inventory_sign", "rack_sign", "u_height", "device_sign", "role"))
_COPIED = {
    PlanTable.RACKS: dict(
        zip(
            (NETBOX_NAME, *NETBOX_PLACE, *NETBOX_NEW_PLACE),
            ("rack", "site", "room", "new_site", "new_room"),
            strict=True,
        )
    ),
    PlanTable.DEVICES: {NETBOX_ROLE: "role"},
}


def id_column(layout: PlanColumns) -> int | None:
    """Where NetBox's own IDs are. Any other sheet's ID would overwrite unrelated objects in NetBox."""
    keys = [key(title) for title in layout.titles]
    if keys.count("id") != 1 or keys.index("id") in layout.mapped:
        return None
    if layout.table is PlanTable.CABLES:
        ours = any(map(_TERMINATION.fullmatch, keys))
    else:
        meanings = {found.meaning for found in map(word, layout.titles) if found}
        named = layout.table in _COPIED and {"name", "site"} <= meanings
        ours = named and bool(_STATUS.intersection(keys)) and bool(_SIGNS & meanings)
    return keys.index("id") if ours else None


def copied_columns(layout: PlanColumns) -> dict[str, int]:
    """The columns that the plan joins or renames, by the own field that keeps each as NetBox spells it."""
    columns = layout.columns[layout.table]
    return {own: columns[name].at for own, name in _COPIED.get(layout.table, {}).items() if name in columns}
