"""Sorts a folder, a zip or a table of results by trunk and fibre."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from fieldkit.actions.project.attachment import Attachment
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers.archives import ArchiveFile, Bounds, read_bundle
from fieldkit.readers.column_choices import Choice, ColumnsInDoubt, Question
from fieldkit.readers.fibre_tables import MAX_RESULTS_BYTES, read_results
from fieldkit.readers.fibre_tables.mapping import Saved
from fieldkit.readers.fibre_tables.result import Result
from fieldkit.readers.pxm import NotPxm, is_json, read_pxm
from fieldkit.readers.sor import is_sor, read_sor
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from fieldkit.rules.steps.fibre.shots import Shot, Slot

BOUNDS = Bounds(file_bytes=MAX_RESULTS_BYTES)
SUFFIXES = (".sor", ".csv", ".tsv", ".xlsx", ".json", ".opm")

_ReadTable = Callable[[bytes, str], list[Result]]


@dataclass(frozen=True)
class FibreResult:
    """A shot and the file that it came from."""

    shot: Shot
    file: Attachment | None = None  # None for a typed result


@dataclass(frozen=True)
class Stray:
    """A file or a row that needs a look."""

    kind: str  # unmatched, unreadable, duplicate, spent, blocked or unused
    cause: str


@dataclass
class SortedResults:
    """Results by trunk, and the files or rows that could not be used."""

    trunks: dict[str, list[FibreResult]] = field(default_factory=dict)
    strays: list[Stray] = field(default_factory=list)
    question: Question | None = None  # the first about a table's columns
    unused: list[Stray] = field(default_factory=list)  # files that are left out and need no look
    headers: set[str] = field(default_factory=set)  # of the tables that were used


def files_at(path: Path, passed_over: list[Stray] | None = None) -> list[ArchiveFile]:
    """Read the result files at a path. Names start with the folder's, which may name the trunk."""

    def wanted(name: str) -> bool:
        if not (known := name.lower().endswith(SUFFIXES)) and passed_over is not None:
            passed_over.append(Stray("unused", f"{name} is no trace, table or loss tester's result."))
        return known

    members = read_bundle(path, BOUNDS, wanted)
    if not members:
        raise BadInput(f"{path} holds no SOR trace and no table of results. Check that it is the right one.")
    if path.is_file() and members[0].name == path.name:
        return members
    top = path.resolve().name if path.is_dir() else path.stem
    return [ArchiveFile(f"{top}/{member.name}", member.content) for member in members]


def gather(
    members: Sequence[ArchiveFile],
    names: TrunkNames,
    item: str | None,
    report: Reporter = silent,
    choice: Choice | None = None,
    saved: Saved | None = None,
) -> SortedResults:
    """Sort results by trunk. With `item`, keep only that trunk's and those that name no trunk."""
    found, alone = SortedResults(), len(members) == 1
    read_table = partial(read_results, choice=choice, saved=saved, alone=alone)
    flaws: dict[tuple[str, int], str] = {}
    if any(map(_is_trace, members)):
        # Beside traces, a table is only their summary, but its own FAIL is not overruled.
        tables = [m for m in members if not (_is_trace(m) or is_json(m.content, m.name))]
        flaws = dict(_summarised(tables, names, item, read_table))
        found.unused += (Stray("unused", f"{m.name} is only a summary, beside traces.") for m in tables)
        members = [m for m in members if m not in tables]
    first: dict[tuple[str, Shot], str] = {}
    tests: dict[tuple[str, str], str] = {}
    slots: Counter[tuple[str, Slot]] = Counter()
    for done, member in enumerate(members):
        report(done, len(members))
        strays = len(found.strays)
        try:
            if _is_trace(member):
                placed = list(_trace(member, names, item, found.strays))
            elif is_json(member.content, member.name):
                placed = _meter_test(member, names, item, found.strays, choice, tests)
            else:
                placed = list(_table(member, names, item, found, read_table))
        except BadInput as error:
            if alone:
                raise
            other = isinstance(error, NotPxm)
            (found.unused if other else found.strays).append(
                Stray("unused" if other else "unreadable", str(error))
            )
            if isinstance(error, ColumnsInDoubt):
                found.question = found.question or error.question
            continue
        placed = [
            (trunk, one)
            for trunk, one in placed
            if item in (None, trunk) and one.shot.fibre not in names.plan.trunks[trunk].unused
        ]
        if not placed and len(found.strays) == strays:
            cause = f"{member.name} is for another rack or trunk, or a fibre that is not in use."
            found.unused.append(Stray("unused", cause))
        for trunk, one in placed:
            if flaw := flaws.get((trunk, one.shot.fibre)):
                one = replace(one, shot=replace(one.shot, flaw=flaw))
            shot = one.shot
            if shot.mark and (trunk, shot) in first:
                found.strays.append(Stray("duplicate", f"{member.name} is a copy of {first[trunk, shot]}."))
                continue
            first[trunk, shot] = member.name
            if slots[trunk, shot.slot] == 1:
                what = names.plan.item_name(trunk) + ("" if shot.link else f" fibre {shot.fibre}")
                second = Stray(
                    "duplicate", f"{member.name} has a second result for {what}. The worst one decides."
                )
                found.strays += [second] if found.strays[-1:] != [second] else []
            slots[trunk, shot.slot] += 1
            found.trunks.setdefault(trunk, []).append(one)
    return found


def _is_trace(member: ArchiveFile) -> bool:
    return member.name.lower().endswith(".sor") or is_sor(member.content)


def _summarised(
    tables: Sequence[ArchiveFile], names: TrunkNames, item: str | None, read: _ReadTable
) -> Iterator[tuple[tuple[str, int], str]]:
    """The trunks and fibres for which these tables report a fail or an error, each with its flaw."""
    for table in tables:
        results = []
        with suppress(BadInput):
            results = read(table.content, table.name)
        for result in results:
            if (result.stated.fail or result.error) and _is_of(result, names):
                flaw = f"{result.where} reports a fail or an error. Retest it, and export that table again"
                with suppress(BadInput):
                    yield (_trunk(result, names, item), result.fibre), flaw


def _is_of(result: Result, names: TrunkNames) -> bool:
    return not result.rack or fold(result.rack) == fold(names.plan.name)


def _trace(
    member: ArchiveFile, names: TrunkNames, item: str | None, strays: list[Stray]
) -> Iterator[tuple[str, FibreResult]]:
    trace = read_sor(member.content, member.name)
    try:
        trunk, fibre, end = names.place(member.name, trace, item)
    except BadInput as error:
        strays.append(Stray("unmatched", f"{member.name}: {error}."))
    else:
        yield trunk, FibreResult(Shot.of(trace, fibre, end), _evidence(member, trace.fingerprint))


def _meter_test(
    member: ArchiveFile,
    names: TrunkNames,
    item: str | None,
    strays: list[Stray],
    choice: Choice | None,
    seen: dict[tuple[str, str], str],
) -> list[tuple[str, FibreResult]]:
    """A PXM's readings of one trunk. `seen` has the names of earlier files, by trunk and mark."""
    test = read_pxm(member.content, member.name, choice)
    try:
        trunk = names.trunk_of_test(member.name, test.name, test.identifiers, item)
        names.checked(trunk, max(result.fibre for result in test.results))
    except BadInput as error:
        strays.append(Stray("unmatched", f"{member.name}: {error}."))
        return []
    if (trunk, test.mark) in seen:
        strays.append(Stray("duplicate", f"{member.name} is a copy of {seen[trunk, test.mark]}."))
        return []
    seen[trunk, test.mark], file = member.name, _evidence(member, test.mark)
    return [(trunk, FibreResult(result.shot(0), file)) for result in test.results]


def _table(
    member: ArchiveFile, names: TrunkNames, item: str | None, found: SortedResults, read: _ReadTable
) -> Iterator[tuple[str, FibreResult]]:
    digest = hashlib.sha256(member.content).hexdigest()
    files: dict[str, Attachment] = {}
    for result in read(member.content, member.name):
        if not _is_of(result, names):
            continue
        found.question = found.question or result.question
        found.headers.add(result.header)
        try:
            trunk, shot = _row(result, names, item)
        except BadInput as error:
            found.strays.append(Stray("unmatched", f"{result.where}: {error}."))
        else:
            if trunk not in files:  # one table serves many trunks, so each one's rows have their own mark
                rows = digest + result.where.removeprefix(member.name)
                files[trunk] = _evidence(member, hashlib.sha256(rows.encode()).hexdigest()[:16])
            yield trunk, FibreResult(shot, files[trunk])


def _evidence(member: ArchiveFile, mark: str) -> Attachment:
    return Attachment(member.name.rpartition("/")[2], member.content, mark)


def _trunk(result: Result, names: TrunkNames, item: str | None) -> str:
    trunk, rest = names.trunk_in(result.trunk) if result.trunk else (item, "")
    if trunk is None or any(map(str.isalnum, rest)):
        raise BadInput(
            f"{result.trunk!r} is no trunk of {names.plan.name}" if result.trunk else "it names no trunk"
        )
    return trunk


def _row(result: Result, names: TrunkNames, item: str | None) -> tuple[str, Shot]:
    trunk = _trunk(result, names, item)
    planned = names.plan.trunks[trunk].wavelengths_nm
    if result.nm is None and len(planned) != 1:
        raise BadInput("it gives no wavelength, and the plan has several")
    names.checked(trunk, result.fibre)
    return trunk, result.shot(planned[0])
