"""Which record has seen which. Order comes from parents, never from clocks."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

from fieldkit.rules.records.record import Record


class RecordDag:
    """Records and their ancestry. A set of records is a mask: an integer with one bit per record."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records: dict[str, Record] = {}
        self.bit: dict[str, int] = {}
        self.seen: dict[str, int] = {}
        self._heads: dict[bool, set[str]] = {True: set(), False: set()}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        """Add a record whose parents have been added."""
        seen = 0
        for parent in record.parents:
            seen |= self.seen[parent] | self.bit[parent]
        self.bit[record.id] = 1 << len(self.records)
        self.seen[record.id] = seen
        self.records[record.id] = record
        heads = self._heads[record.rack is None]
        heads.difference_update(record.parents)
        heads.add(record.id)

    @property
    def heads(self) -> set[str]:
        """The latest records of the rack and of the project: the parents of the next one."""
        return self._heads[True] | self._heads[False]

    @property
    def rack_heads(self) -> set[str]:
        return self._heads[False]

    def saw(self, later: Record, earlier: Record) -> bool:
        return bool(self.seen[later.id] & self.bit[earlier.id])

    def mask(self, records: Iterable[Record]) -> int:
        mask = 0
        for record in records:
            mask |= self.bit[record.id]
        return mask

    def reach(self, ids: Iterable[str]) -> int:
        """The mask of these records and their ancestors. Unknown IDs are skipped."""
        mask = 0
        for record_id in ids:
            if record_id in self.bit:
                mask |= self.bit[record_id] | self.seen[record_id]
        return mask

    def rank(self, record: Record) -> tuple[int, str]:
        """A sort key that puts parents first, the same way on every laptop."""
        return self.seen[record.id].bit_count(), record.id

    def ordered(self, records: Iterable[Record]) -> list[Record]:
        return sorted(records, key=self.rank)

    def within(self, mask: int, records: Iterable[Record]) -> list[Record]:
        return [record for record in records if mask & self.bit[record.id]]

    def latest(self, records: Iterable[Record]) -> list[Record]:
        """Keep the records that none of the others has seen."""
        records = list(records)
        if len(records) < 2:
            return records
        seen = 0
        for record in records:
            seen |= self.seen[record.id]
        return self.ordered(record for record in records if not seen & self.bit[record.id])


def parents_first(records: Iterable[Record]) -> list[Record]:
    by_id = {record.id: record for record in records}
    parents = {key: [parent for parent in record.parents if parent in by_id] for key, record in by_id.items()}
    return [by_id[key] for key in TopologicalSorter(parents).static_order()]
