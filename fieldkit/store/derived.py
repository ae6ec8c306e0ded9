"""The derived tables. They change in the transaction that adds records, and can be rebuilt from them."""

import json
from collections.abc import Iterable, Iterator

from fieldkit.common.errors import Damaged
from fieldkit.rules.engine.calibration import lot_id, normal_id, serial_id
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.attempt import serials_in
from fieldkit.rules.model.photo import photos_in
from fieldkit.rules.model.record_schema import punch_change, understood
from fieldkit.rules.records.ids import fold, punch_id, signoff_id
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.store.database import Database
from fieldkit.store.many_keys import among

_DAY = "day:"
_PUNCH = "punch:"


def tags(record: Record) -> Iterator[str]:
    """The tags by which a record's rack can be found: day, cables, instruments, lots, photos, sign-off."""
    if record.rack is None or not understood(record):
        return
    data = record.data
    yield f"{_DAY}{record.time[:10]}"
    if (change := punch_change(record)) and change["action"] == "add":
        yield _PUNCH + punch_id(record.id)
    yield from (tag for photo in photos_in(data) for tag in photo.tags)
    if record.kind == RecordKind.PLAN:
        yield from (key for key, cable in data["cables"] if cable)
    elif record.kind == RecordKind.REPLACE:
        yield from (normal_id(lot_id(data[name])) for name in ("lot", "old_lot") if data[name])
        yield from (normal_id(serial_id(data[name])) for name in ("serial", "old_serial") if data[name])
    elif record.kind == RecordKind.ATTEMPT:
        yield from (normal_id(serial_id(serial)) for _, serial in serials_in(data.get("readings", {})))
        yield from (normal_id(used["id"]) for used in data.get("instruments", ()))
        yield from (normal_id(lot_id(lot)) for lot in data.get("lots", ()))
        if "covers" in data:
            yield signoff_id(record.id)


class Index:
    """The rack summaries and the tag index."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def mention(self, records: Iterable[Record]) -> None:
        if rows := list({(tag, record.rack) for record in records for tag in tags(record)}):
            self._db.sql("INSERT OR IGNORE INTO mention (tag, rack) VALUES (?, ?)", rows)

    def mentions(self, wanted: Iterable[str]) -> dict[str, list[str]]:
        """The racks that mention each tag."""
        found: dict[str, list[str]] = {}
        for tag, rack in among(self._db, "SELECT tag, rack FROM mention WHERE tag", wanted):
            found.setdefault(tag, []).append(rack)
        return found

    def days_after(self, day: str) -> set[str]:
        """The later days, as ISO dates, on which some rack has a record."""
        query = "SELECT DISTINCT tag FROM mention WHERE tag > ? AND tag < ?"
        return {row[0].removeprefix(_DAY) for row in self._db.sql(query, (_DAY + day, f"{_DAY}~"))}

    def with_punch_items(self, prefix: str = "") -> list[str]:
        """The racks that have a punch item whose ID begins with `prefix`."""
        query = "SELECT DISTINCT rack FROM mention WHERE tag >= ? AND tag < ?"
        return [row[0] for row in self._db.sql(query, (_PUNCH + prefix, f"{_PUNCH}{prefix}~"))]

    def summarise(self, summary: RackSummary) -> None:
        row = summary.id, fold(summary.name), json.dumps(summary.to_data())
        self._db.sql("INSERT OR REPLACE INTO summary (rack, name, data) VALUES (?, ?, ?)", row)

    def summaries(self, *, rack: str | None = None, name: str | None = None) -> list[RackSummary]:
        given = {"rack": rack, "name": name and fold(name).encode(errors="replace").decode()}
        wanted = {column: value for column, value in given.items() if value is not None}
        query = "SELECT rack, data FROM summary WHERE 1" + "".join(f" AND {column} = ?" for column in wanted)
        try:
            return [_summary(*row) for row in self._db.sql(query, (*wanted.values(),))]
        except (ValueError, TypeError) as error:
            raise Damaged(
                f"The list of racks in {self._db.path} is damaged. Run `fieldkit verify --rebuild`."
            ) from error

    def forget(self, rack: str) -> None:
        self._db.sql("DELETE FROM summary WHERE rack = ?", (rack,))

    def clear(self) -> None:
        self._db.sql("DELETE FROM summary")
        self._db.sql("DELETE FROM mention")


def _summary(rack: str, data: str) -> RackSummary:
    summary = RackSummary.from_data(json.loads(data))
    # One wrong bit in the ID would open an empty history under the rack's name.
    if summary.id != rack:
        raise ValueError(f"{summary.id!r} is filed under {rack!r}")
    return summary
