"""The lines of script.txt, and a clock that lets a move take days."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from fieldkit.common.clock import Clock

_LINES = Path(__file__).with_name("script.txt").read_text(encoding="utf-8").splitlines()
STEPS = {step: words for step, *words in (line.split() for line in _LINES if not line.startswith("#"))}


class Calendar:
    """The time on every laptop, node and instrument. It begins a month ago, and moves only when told to."""

    def __init__(self):
        self.now = datetime.now(UTC).replace(hour=6, minute=0, second=0, microsecond=0) - timedelta(30)

    def spend(self, **span):
        """Gives when that span began."""
        began, self.now = self.now, self.now + timedelta(**span)
        return began

    @contextmanager
    def in_force(self):
        with mock.patch.object(Clock, "now", lambda _: self.now):
            yield self
