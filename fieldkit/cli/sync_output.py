"""Prints the sync report, for commands that receive records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from fieldkit.actions.sync import sync_report, syncing
from fieldkit.actions.sync.run import SyncOutcome
from fieldkit.actions.sync.sync_report_text import account
from fieldkit.actions.work import request_queue
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import console
from fieldkit.common.text import some


def print_sync(
    project: Workstation, outcomes: Sequence[SyncOutcome], facts: Mapping[str, object], *after: str
) -> int:
    """Print what a merge did, and return the exit status."""
    with console.counting("Reading") as report:
        arrived = sync_report.pending(project, report)
    told = asdict(arrived)
    del told["upto"]
    console.emit(
        {
            **facts,
            "received": sum(outcome.received for outcome in outcomes),
            "sent": sum(outcome.sent for outcome in outcomes),
            "places": [asdict(outcome) for outcome in outcomes],
            "arrived": told,
            "only_here": syncing.only_here(project).records,
            "only_on_laptop": syncing.only_on_laptop(project).records,
        },
        *(text for _, text in account(outcomes, arrived)),
        *_requests(project),
        *after,
    )
    sync_report.acknowledge(project, arrived)
    if any(outcome.error for outcome in outcomes):
        return 2
    return int(bool(arrived.alarms) or any(not bad.mended for outcome in outcomes for bad in outcome.refused))


def _requests(project: Workstation) -> Iterator[str]:
    queue = request_queue.queue(project)
    if waiting := [queued.request.id for queued in queue if not (queued.own or queued.approval)]:
        yield f"Waiting for a supervisor: {some(waiting)}. See `fieldkit requests`."
    if approved := [queued.request.id for queued in queue if queued.redeemable]:
        yield f"Approved: {some(approved)}. To record that: fieldkit redeem"
