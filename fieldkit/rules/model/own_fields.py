"""The user's own fields: columns of a plan that are kept and shown, and that no step reads."""

from collections.abc import Iterable, Mapping

MAX_COLUMNS = 50  # of one table
MAX_NAME = 80
MAX_VALUE = 1_000

OF_RACK = "rack"  # the other owners are "cable:ID" and "device:NAME"

# What a NetBox export says that the plan does not keep as written. The as-built pack gives it back.
NETBOX_ID, NETBOX_NAME, NETBOX_ROLE = "NetBox ID", "NetBox name", "NetBox role"
NETBOX_PLACE = ("NetBox site", "NetBox location")
NETBOX_NEW_PLACE = ("NetBox new site", "NetBox new location")

Fields = Mapping[str, str]  # values by name, in the order of their columns
FieldEdits = dict[str, str | None]  # None removes a value


def together(values: Iterable[str | None]) -> str | None:
    """One value that shows each of several, where rows or laptops disagree. None if all are empty."""
    return " | ".join(dict.fromkeys(filter(None, values))) or None


def merged(first: FieldEdits, second: FieldEdits) -> FieldEdits:
    """The fields of two rows for one thing."""
    both = {name: together((first.get(name), second.get(name))) for name in first | second}
    return {name: value and value[:MAX_VALUE] for name, value in both.items()}


def field_called(fields: Fields, *names: str) -> str:
    """The value of the first of these fields that is there, whatever its case, spaces and underscores."""
    plain = {_plain(name): value for name, value in fields.items()}
    return next((plain[key] for key in map(_plain, names) if key in plain), "")


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def in_words(fields: Fields) -> str:
    """Fields on one line, such as "Colour: blue · Feed: A"."""
    return " · ".join(f"{name}: {value}" for name, value in fields.items())
