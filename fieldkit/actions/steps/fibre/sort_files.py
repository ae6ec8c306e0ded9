"""Sorts a folder, a zip or a table of results by trunk and fibre."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldkit.actions.project.attachment import Attachment
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers.archives import ArchiveFile, Bounds, read_bundle
from fieldkit.readers.column_choices import Choice, ColumnsInDoubt, Question
from fieldkit.readers.fibre_tables import MAX_RESULTS_BYTES, Result, read_results
from fieldkit.readers.sor import is_sor, read_sor
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from fieldkit.rules.steps.fibre.shots import Shot, Slot

BOUNDS = Bounds(file_bytes=MAX_RESULTS_BYTES)
SUFFIXES = (".sor", ".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class FibreResult:
    """A shot and the file that it came from."""

    shot: Shot
    file: Attachment | None = None  # None for a typed result


@dataclass(frozen=True)
class Stray:
    """A file or a row that needs a look."""

    kind: str  # unmatched, unreadable, duplicate, spent or blocked
    cause: str


@dataclass
class SortedResults:
    """Results by trunk, and the files or rows that could not be used."""

    trunks: dict[str, list[FibreResult]] = field(default_factory=dict)
    strays: list[Stray] = field(default_factory=list)
    question: Question | None = None  # the first about a table's columns


def files_at(path: Path) -> list[ArchiveFile]:
    """Read the result files at a path. Names start with the folder's, which may name the trunk."""
    members = read_bundle(path, BOUNDS, lambda name: name.lower().endswith(SUFFIXES))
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
) -> SortedResults:
    """Sort results by trunk. With `item`, keep only that trunk's and those that name no trunk."""
    traces = [m for m in members if _is_trace(m)]
    found = SortedResults()
    first: dict[tuple[str, Shot], str] = {}
    slots: Counter[tuple[str, Slot]] = Counter()
    # Beside traces, a table is only their summary, but its own FAIL is not overruled.
    flaws = dict(_summarised([m for m in members if not _is_trace(m)], names, item, choice)) if traces else {}
    for done, member in enumerate(traces or members):
        report(done, len(traces or members))
        try:
            placed = list(
                _trace(member, names, item, found.strays)
                if traces
                else _table(member, names, item, found, choice)
            )
        except BadInput as error:
            if len(members) == 1:
                raise
            found.strays.append(Stray("unreadable", str(error)))
            if isinstance(error, ColumnsInDoubt):
                found.question = found.question or error.question
            continue
        for trunk, one in placed:
            if flaw := flaws.get((trunk, one.shot.fibre)):
                one = replace(one, shot=replace(one.shot, flaw=flaw))
            shot = one.shot
            if shot.mark and (trunk, shot) in first:
                found.strays.append(Stray("duplicate", f"{member.name} is a copy of {first[trunk, shot]}."))
            elif item in (None, trunk) and shot.fibre not in names.plan.trunks[trunk].unused:
                first[trunk, shot] = member.name
                if slots[trunk, shot.slot] == 1:
                    fibre = f"{names.plan.item_name(trunk)} fibre {shot.fibre}"
                    cause = f"{member.name} has a second result for {fibre}. The worst one decides."
                    found.strays.append(Stray("duplicate", cause))
                slots[trunk, shot.slot] += 1
                found.trunks.setdefault(trunk, []).append(one)
    return found


def _is_trace(member: ArchiveFile) -> bool:
    return member.name.lower().endswith(".sor") or is_sor(member.content)


def _summarised(
    tables: Sequence[ArchiveFile], names: TrunkNames, item: str | None, choice: Choice | None
) -> Iterator[tuple[tuple[str, int], str]]:
    """The trunks and fibres for which these tables report a fail or an error, each with its flaw."""
    for table in tables:
        results = []
        with suppress(BadInput):
            results = read_results(table.content, table.name, choice)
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


def _table(
    member: ArchiveFile, names: TrunkNames, item: str | None, found: SortedResults, choice: Choice | None
) -> Iterator[tuple[str, FibreResult]]:
    digest = hashlib.sha256(member.content).hexdigest()
    files: dict[str, Attachment] = {}
    for result in read_results(member.content, member.name, choice):
        if not _is_of(result, names):
            continue
        found.question = found.question or result.question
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
    fibre = names.checked(trunk, result.fibre)
    shot = Shot(fibre, result.nm or planned[0], result.end, losses=result.losses, serial=result.serial)
    return trunk, replace(shot, flaw=result.error or result.doubt, stated=result.stated, taken=result.taken)
