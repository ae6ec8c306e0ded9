from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter

from fieldkit.actions.sync import syncing
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.cli.sync_output import print_sync
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted, utc


def command(
    place: str | None = None,
    /,
    *,
    rack: tuple[str, ...] = (),
    loose: tuple[str, ...] = (),
    attachments: Literal["all", "mine"] | None = None,
    thorough: bool = False,
    list_: Annotated[bool, Parameter(name="--list")] = False,
    forget: bool = False,
    own_disk: bool = False,
) -> int:
    """Exchange records with a USB stick, a network share or an S3 bucket.

    Parameters
    ----------
    place
        A folder, or s3://BUCKET/PREFIX. It is remembered. With none, every remembered place in reach.
    rack
        Fetch this rack's attachments, whatever --attachments says. May be repeated.
    loose
        Write this rack's attachments a file each too, for a laptop on release 0.1. May be repeated.
    attachments
        From now on take all attachments, or only those of racks that this laptop has worked on.
    thorough
        Read and check the whole place again, and mend what this laptop can.
    list_
        List the remembered places, and sync with none.
    forget
        Stop syncing with PLACE. Nothing in it is removed.
    own_disk
        Sync with PLACE although it was on another disk, and is on this laptop's own now.
    """
    if own_disk and place is None:
        raise BadInput("Name the place: fieldkit sync PLACE --own-disk.")
    if loose and place is None:
        raise BadInput("Name the place: fieldkit sync PLACE --loose RACK.")
    with access.opened() as project:
        if forget:
            if place is None:
                raise BadInput("Name the place to forget: fieldkit sync PLACE --forget.")
            syncing.forget(project, place)
        if attachments:
            syncing.take_everything(project, attachments == "all")
        if forget or list_:
            return _list(project)
        racks = [project.rack(typed) for typed in rack]
        absent: list[str] = []
        with console.counting("Syncing") as report:
            if place is not None:
                outcomes = [
                    syncing.sync(
                        project,
                        place,
                        anyway=own_disk,
                        racks=racks,
                        loose_racks=[project.rack(typed) for typed in loose],
                        thorough=thorough,
                        report=report,
                    )
                ]
            else:
                outcomes, absent = syncing.sync_remembered(
                    project, racks=racks, thorough=thorough, report=report
                )
        if not outcomes:
            raise BadInput(" ".join(absent) or "No place is remembered yet. Name one: fieldkit sync PLACE.")
        return print_sync(project, outcomes, {"out_of_reach": absent}, *absent)


def _list(project: Workstation) -> int:
    places, alone = syncing.remembered(project), syncing.only_on_laptop(project)
    taken = "all" if syncing.takes_everything(project) else "mine"
    rows = [
        (
            p.address,
            utc(p.synced) if p.synced else "never",
            p.lacks,
            "this laptop's own disk" if p.own_disk else "",
        )
        for p in places
    ]
    here = f"{counted(alone.records, 'record')} and {counted(alone.files, 'attachment')}"
    since = f", since {utc(alone.since)}" if alone.since else ""
    console.emit(
        {
            "places": [asdict(place) for place in places],
            "only_here": syncing.only_here(project).records,
            "only_on_laptop": alone.records,
            "attachments": taken,
        },
        *(
            console.table([("PLACE", "LAST SYNC", "RECORDS TO SEND", ""), *rows])
            if rows
            else ["No place is remembered."]
        ),
        f"Only on this laptop: {here}{since}.",
    )
    return 0
