"""Holds the records of many packs, to merge them rack by rack.

Crews work many racks at once, so a pack has a little of each, and every merge works out its racks afresh.
"""

from collections.abc import Iterable

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import sync_report
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import MB
from fieldkit.rules.records.record import Record

_MOST_BYTES = 40 * MB  # twenty whole racks and more. Kept as bytes, since parsed they take seven times that
_AT_ONCE = 500  # records, unless one rack has more


class Intake:
    """Takes records that have passed `Record.checked`. Those of racks are stored only by `flush`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._racks: dict[str, dict[str, tuple[bytes, bytes]]] = {}
        self._size = 0

    @property
    def full(self) -> bool:
        return self._size >= _MOST_BYTES

    def add(self, records: Iterable[Record]) -> int:
        """Project-wide records are merged at once, since they say whose count. Returns the number added."""
        wide = []
        for record in records:
            if record.rack is None:
                wide.append(record)
            else:
                self._racks.setdefault(record.rack, {})[record.id] = record.body, record.signature
                self._size += len(record.body)
        return sync_report.take_in(self._project, wide)

    def flush(self, report: Reporter = silent) -> Iterable[int]:
        """Merge all that is held. Yields the number of records added, after each commit."""
        racks, self._racks, self._size = self._racks, {}, 0
        total, records = len(racks), list[Record]()
        while racks:
            records += (Record.load(*signed) for signed in racks.pop(next(iter(racks))).values())
            if len(records) >= _AT_ONCE or not racks:
                yield sync_report.take_in(self._project, records)
                records = []
                report(total - len(racks), total)
