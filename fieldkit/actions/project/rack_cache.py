"""LRU cache of rack histories and their progress. The caller holds the database's lock."""

from collections import OrderedDict

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherRacks
from fieldkit.rules.engine.progress import RackProgress

MOST_RACKS = 8
_MOST_BYTES = 6_500_000  # of record bodies: about four finished racks, and seven times that once parsed


class RackCache:
    def __init__(self) -> None:
        self._histories: OrderedDict[str, History] = OrderedDict()
        self._progress: dict[str, tuple[int, RackProgress]] = {}

    def __contains__(self, rack: str) -> bool:
        return rack in self._histories

    def racks(self) -> set[str]:
        return set(self._histories)

    def history(self, rack: str) -> History | None:
        if rack in self._histories:
            self._histories.move_to_end(rack)
        return self._histories.get(rack)

    def progress(self, history: History, other_racks: OtherRacks) -> RackProgress:
        count, progress = self._progress.get(history.rack, (0, None))
        same = progress and progress.history is history and progress.other_racks is other_racks
        if progress is None or not same or count != len(history.records):
            progress = RackProgress(history, progress, other_racks)
            self._progress[history.rack] = len(history.records), progress
        return progress

    def keep(self, history: History) -> None:
        """Add a history, evicting the least recently used ones that are over the limits."""
        self._histories.pop(history.rack, None)
        self._histories[history.rack] = history
        size = 0
        for place, kept in enumerate(reversed(list(self._histories.values()))):
            size += sum(len(record.body) for record in kept.records)
            if place >= MOST_RACKS or (place and size > _MOST_BYTES):
                self.forget(kept.rack)

    def clear(self) -> None:
        self._histories.clear()
        self._progress.clear()

    def forget(self, rack: str) -> None:
        self._histories.pop(rack, None)
        self._progress.pop(rack, None)
