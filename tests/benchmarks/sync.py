"""A hundred new records, out of one laptop and into another, beside the same in a project of one rack."""

from contextlib import ExitStack

from fieldkit.actions.sync import sync_report, syncing
from fieldkit.actions.work import corrections
from fieldkit.store.intervals import IntervalSet
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.opening import open_place
from tests.benchmarks.projects import opened
from tests.benchmarks.timing import ratio, seconds

ROUNDS = 15


def withhold_attachments(project, stick, *, withheld=True):
    """Note the stick as holding them all, so that a sync carries records alone."""
    shelf, places = RemoteLayout(open_place(str(stick))), project.store.places
    held = places.holdings(shelf.identity() or shelf.start())
    held.files = IntervalSet().gaps(project.store.attachments.last_seq() * withheld)
    places.save(held)


def _laptops(projects, racks, stack):
    """Two that have each read the whole stick: the second is a copy of the first."""
    first, stick = projects.copy(racks), str(projects.scratch / f"stick-{racks}")
    with opened(first) as project:
        withhold_attachments(project, stick)
        assert syncing.sync(project, stick).sent == project.version
    second = projects.copy_of(first)
    return stack.enter_context(opened(first)), stack.enter_context(opened(second)), stick


def _round(first, second, stick):
    def carry():
        assert syncing.sync(first, stick).sent == syncing.sync(second, stick).received == 100
        sync_report.acknowledge(second, sync_report.pending(second))

    rack = first.racks()[-1].id
    with first.writing():
        for number in range(100):
            corrections.note(first, rack, f"Note {number}")
    return seconds(carry)


def hundred_records(projects):
    with ExitStack() as stack:
        fleets = [_laptops(projects, racks, stack) for racks in (projects.large, 1)]
        large, small = zip(*([_round(*fleet) for fleet in fleets] for _ in range(ROUNDS)), strict=True)
    yield ratio("Syncing 100 new records, ten times", large, small, "one rack", 2)
