"""Creates a project on this laptop."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fieldkit.actions.project import key_files
from fieldkit.actions.project.details import cleaned
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.files import clear_away, flush_folder, rename
from fieldkit.readers.procedures import built_in_procedures, built_in_rack_types
from fieldkit.rules.engine.trust import founds, project_id
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.store.database import Database
from fieldkit.store.records import Records
from fieldkit.write_errors import not_saved


def found(
    folder: Path,
    name: str,
    supervisor: str,
    passphrase: str,
    *,
    practice: bool = False,
    details: Mapping[str, str] | None = None,
    clock: Clock | None = None,
) -> Workstation:
    """Create a new project, with the built-in procedures and rack types as its first records."""
    refuse_if_taken(folder)
    laptop, signer = SigningKey(), SigningKey()
    person = line(supervisor, "The supervisor's name")
    founding = {
        "name": line(name, "The project's name"),
        "supervisor": signer.public,
        "nonce": secrets.token_hex(16),
        "practice": practice,
    }
    contents: list[tuple[str, dict[str, Any]]] = [
        (RecordKind.FOUND, founding),
        *((RecordKind.PROCEDURE, procedure) for procedure in built_in_procedures()),
        *(
            (RecordKind.RACK_TYPE, {"name": key, "figures": figures})
            for key, figures in built_in_rack_types().items()
        ),
        *(
            (RecordKind.SETTING, {"name": key, "value": value})
            for key, value in cleaned(details or {}).items()
            if value
        ),
    ]
    records: list[Record] = []
    for kind, data in contents:
        records.append(
            Record.make(
                laptop,
                project=project_id(founding),
                rack=None,
                kind=kind,
                data=data,
                person=person,
                time=(clock or Clock()).now(),
                parents=[record.id for record in records[-1:]],
                endorser=signer,
            )
        )
    key_file = key_files.supervisor_key_path(folder, signer.public)
    with _only_with_a_project(folder, key_file):
        key_files.save_supervisor_key(key_file, signer, passphrase)
        return assemble(folder, laptop, records, clock=clock)


def assemble(
    folder: Path, laptop: SigningKey, records: Sequence[Record], *, clock: Clock | None = None
) -> Workstation:
    """Build a project's folder from checked records, including the founding one. Atomic."""
    refuse_if_taken(folder)
    founding = next(filter(founds, records), None)
    if founding is None:
        raise BadInput(
            "These records lack the project's founding record. Use an invitation or a synced place."
        )
    with _only_with_a_project(folder, folder / key_files.LAPTOP_KEY):
        key_files.save_laptop_key(folder, laptop)
        _make_database(folder, founding, records)
    return Workstation(folder, clock=clock)


def _make_database(folder: Path, founding: Record, records: Sequence[Record]) -> None:
    partial = folder / f"{DATABASE}-{secrets.token_hex(4)}.partial"
    try:
        database = Database(partial, create=True)
        try:
            with database.writing():
                Records(database).add([founding])
            merge(Workstation(folder, database=database), records)
        finally:
            database.close()
        refuse_if_taken(folder)
        rename(partial, folder / DATABASE)
        flush_folder(folder)
    except OSError as error:
        raise not_saved(f"Cannot make a project in {folder}", error) from error
    finally:
        clear_away(*folder.glob(f"{partial.stem}.*"))
    clear_away(*folder.glob(f"{DATABASE}-*.partial*"))  # an earlier try's, which a virus scanner still held


@contextmanager
def _only_with_a_project(folder: Path, key_file: Path) -> Iterator[None]:
    """If no project comes of it, take away a key and the folders that were made for it."""
    new = [path for path in (key_file, *key_file.parents) if not os.path.lexists(path)]
    try:
        yield
    finally:
        if new and not holds_project(folder):
            clear_away(key_file)
            for made in new[1:]:
                with suppress(OSError):
                    made.rmdir()


def refuse_if_taken(folder: Path) -> None:
    if holds_project(folder):
        raise Refused(f"{folder} already holds a project. Name another folder with --data.")
