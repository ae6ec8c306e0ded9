"""The schema's version and triggers. `tables.py` has its tables."""

FIRST_VERSION, VERSION = 1, 2
ADDED_SINCE_FIRST = ("entry", "entry_tag", "link", "unproved")

APPEND_ONLY = [
    f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} "
    f"BEGIN SELECT RAISE(ABORT, 'a stored {table} never changes'); END"
    for table in ("record", "attachment")
    for change in ("UPDATE", "DELETE")
]
