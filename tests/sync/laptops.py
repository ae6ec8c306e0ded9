"""Laptops that meet only through invitations and places."""

import os
from datetime import timedelta
from pathlib import Path

from fieldkit.actions.sync import membership, sync_report, syncing
from fieldkit.actions.sync.sync_report_text import account
from fieldkit.common.clock import Clock
from fieldkit.sync.layout import NOTICE
from tests.support import all_records, supervisor

# Set by hand for a long run: this many fleets, more attachments, and a kill at every point.
RUNS = int(os.environ.get("FIELDKIT_SYNC_RUNS", "0"))


class WrongClock(Clock):
    def __init__(self, **off):
        super().__init__()
        self.off = timedelta(**off)

    def now(self):
        return super().now() + self.off


def invited(project, folder, person="Deputy", clock=None):
    card = Path(f"{folder}.invite")
    membership.invite(project, card, supervisor=supervisor(project))
    return membership.join(folder, card, person, clock=clock)


def ids(project):
    return {record.id for record in all_records(project)}


def meet(place, *laptops):
    """Until each has what all the others have."""
    return [syncing.sync(laptop, str(place)) for laptop in (*laptops, *laptops[:-1])]


def told(project, *outcomes):
    """The report as a person reads it."""
    arrived = sync_report.pending(project)
    sync_report.acknowledge(project, arrived)
    return "\n".join(text for _, text in account(outcomes, arrived))


def packs_in(place):
    packs = (path for path in Path(place).rglob("*.pack") if path.parent.name != NOTICE)
    return sorted(packs, key=lambda path: path.name)


def bundles_in(place):
    return sorted(Path(place).rglob("*.bundle"), key=lambda path: path.name)


def holding(place, content):
    """The latest bundle with these bytes in it."""
    return [path for path in bundles_in(place) if content in path.read_bytes()][-1]
