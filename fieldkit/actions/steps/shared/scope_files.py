"""Finds the trunk, end and verdict of each microscope picture, report and table row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from fieldkit.actions.project.attachment import MAX_FILE_BYTES, Attachment
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers import scope_reports as reports
from fieldkit.readers.archives import ArchiveFile, Bounds, read_bundle
from fieldkit.readers.scope_reports import Statement
from fieldkit.rules.engine.end_faces import BOTH, FAIL, PASS, UNCLEAR, EndFace
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.file_names import TrunkNames

_BOUNDS = Bounds(file_bytes=MAX_FILE_BYTES)


@dataclass(frozen=True)
class ScopeResult:
    """An end face, with its file and its trunk."""

    trunk: str  # empty if nothing names one
    face: EndFace
    file: Attachment
    where: str  # the file's path, or the table's row

    def stated(self, trunk: str = "", end: str = "", verdict: str = "", serial: str = "") -> "ScopeResult":
        """Fill in what a person says of it. That never overrules a FAIL, or the file's own trunk or end."""
        face = replace(self.face, end=self.face.end or end, serial=self.face.serial or serial)
        if verdict and face.verdict not in (FAIL, verdict):
            face = replace(face, verdict=verdict, by="person")
        return replace(self, trunk=self.trunk or trunk, face=face)


@dataclass
class ScopeFiles:
    """The results found at some paths, and a sentence for each file or row that cannot be used."""

    results: list[ScopeResult] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    bundled: bool = False  # some came from a folder or an archive
    foreign: bool = False  # some verdict belongs to another rack, or to two trunks


def read_scope_files(paths: Sequence[Path], names: TrunkNames, report: Reporter = silent) -> ScopeFiles:
    """Read files, folders and archives. A folder's name can give the trunk, the end or the verdict."""
    found, members = ScopeFiles(), list[ArchiveFile]()
    for path in paths:
        inside = read_bundle(path, _BOUNDS)
        single = path.is_file() and [member.name for member in inside] == [path.name]
        top = path.resolve().parent.name if single else path.resolve().name if path.is_dir() else path.stem
        found.bundled |= not single
        members += (ArchiveFile(f"{top}/{member.name}", member.content) for member in inside)
    for done, member in enumerate(members):
        report(done, len(members))
        try:
            found.results += list(_results(member, names, found))
        except BadInput as error:
            text = str(error).rstrip(".")
            found.left_out.append(f"{text}." if member.name in text else f"{member.name}: {text}.")
            found.foreign |= bool(reports.verdict_in_name(PurePosixPath(member.name).stem))
    found.results = _with_their_pictures(found.results)
    return found


def _results(member: ArchiveFile, names: TrunkNames, found: ScopeFiles) -> Iterator[ScopeResult]:
    path = PurePosixPath(member.name)
    if not member.content:
        raise BadInput("it is empty. Copy it again")
    file, suffix = Attachment(path.name, member.content), path.suffix.lower()
    rows = reports.read_table(member.content, member.name) if suffix in reports.TABLES else []
    for part in path.parts if rows else ():
        names.trunk_in(part)  # refuses a table that is named for another rack
    for row in rows:
        try:
            yield _of_row(row, file, names)
        except BadInput as error:
            found.left_out.append(f"{row.where}: {error}.")
            found.foreign = True
    if rows:
        return
    trunk, end, verdict = _named(path, names)
    is_text = suffix in (*reports.TEXTS, ".csv", ".tsv")
    statements = reports.read_report(member.content, member.name) if is_text else [Statement()]
    for said in statements:
        inside = names.trunk_in(said.trunk)[0] or ""
        if (
            len(statements) == 1
            and trunk
            and said.trunk
            and inside != trunk
            and (inside or said.verdict != FAIL)
        ):
            found.foreign = True
            raise BadInput(f"it is named for {names.plan.item_name(trunk)} but says {said.trunk[:40]} inside")
        if said.trunk and not (inside or trunk):
            found.foreign = True
            raise BadInput(f"{said.trunk[:40]!r} is no trunk of {names.plan.name}")
        # A name's FAIL sums up a report on both ends.
        summed = len(statements) > 1 and verdict in (one.verdict for one in statements)
        clash = end and said.end and said.end not in end and len(statements) == 1
        own = reports.agreed((said.verdict, "" if summed else verdict, UNCLEAR if clash else ""))
        by = "report" if own == said.verdict else "name"
        face = EndFace("" if clash else said.end or end, own, by if own else "", file.name, file.sha256)
        yield ScopeResult(inside or trunk, face, file, member.name)


def _named(path: PurePosixPath, names: TrunkNames) -> tuple[str, str, str]:
    """The trunk, end and verdict in a file's name and its folders' names."""
    trunk, rest = names.trunk_in(path.stem)
    trunks, ends = {trunk}, {reports.end_in_name(path.stem, rest)}
    verdicts = {reports.verdict_in_name(_without(trunk, path.stem, names))}
    for folder in path.parent.parts:
        trunk, rest = names.trunk_in(folder)
        trunks.add(trunk)
        # Other folders' names, such as "Hall A first pass", say nothing of one end face.
        words = reports.words_of(rest)
        if trunk or re.fullmatch(r"(?:(?:end|side|[ab]|pass(?:ed)?|fail(?:s|ed)?|ok|nok)\b ?)+", words):
            ends.add(reports.end_in_name(rest, rest))
            verdicts.add(reports.verdict_in_name(rest))
    named = sorted(filter(None, trunks))
    if named[1:]:
        raise BadInput(f"its name and folders name {' and '.join(map(names.plan.item_name, named))}")
    ends.discard("")
    verdict = reports.agreed((*verdicts, UNCLEAR if len(ends) > 1 and PASS in verdicts else ""))
    return "".join(named), "".join(ends) if len(ends) == 1 else "", verdict


def _without(trunk: str | None, stem: str, names: TrunkNames) -> str:
    """A name without the trunk's label, which could hold a word such as OK."""
    return f" {reports.words_of(stem)} ".replace(f" {reports.words_of(names.plan.item_name(trunk))} ", " ")


def _of_row(row: Statement, file: Attachment, names: TrunkNames) -> ScopeResult:
    if row.rack and fold(row.rack) != fold(names.plan.name) and not row.trunk:
        raise BadInput(f"it is for rack {row.rack[:40]}")
    picture = PurePosixPath(row.file.replace("\\", "/"))
    trunk, rest = names.trunk_in(row.trunk or picture.stem)
    end = row.end or (reports.end_called(rest) if row.trunk else reports.end_in_name(picture.stem, rest))
    if trunk is None or (row.trunk and reports.words_of(rest) and not reports.end_called(rest)):
        raise BadInput(f"{(row.trunk or row.file)[:40]!r} is no trunk of {names.plan.name}")
    cable = names.plan.trunks[trunk]
    if row.rack and fold(row.rack) not in map(fold, (names.plan.name, cable.a.rack, cable.b.rack)):
        raise BadInput(f"it is for rack {row.rack[:40]}")
    # One table serves many trunks, so it is another piece of evidence for each.
    own = replace(file, mark=f"{file.sha256[:16]}-{trunk}")
    face = EndFace(end, row.verdict, "table", picture.name or file.name, file.sha256, row.row, row.serial)
    return ScopeResult(trunk, face, own, row.where)


def _with_their_pictures(results: list[ScopeResult]) -> list[ScopeResult]:
    """Give a picture the trunk, end and verdict of the table row that names it, and drop that row."""
    pictures: dict[str, list[int]] = {}
    for at, one in enumerate(results):
        if not one.face.row:
            pictures.setdefault(fold(one.file.name), []).append(at)
    joined, used = list[ScopeResult](), set[int]()
    for row in (one for one in results if one.face.row):
        fitting = [at for at in pictures.get(fold(row.face.file), ()) if results[at].trunk in ("", row.trunk)]
        if len(fitting) != 1:
            other = len(pictures.get(fold(row.face.file), ())) > len(fitting) == 0  # another trunk's picture
            verdict = reports.agreed((row.face.verdict, UNCLEAR if other else ""))
            joined.append(replace(row, face=replace(row.face, verdict=verdict)))
            continue
        used.add(fitting[0])
        picture = results[fitting[0]]
        clash = picture.face.end not in ("", BOTH) and row.face.end not in ("", picture.face.end)
        verdict = reports.agreed((picture.face.verdict, row.face.verdict, UNCLEAR if clash else ""))
        end = row.face.end or picture.face.end
        face = replace(picture.face, end=end, verdict=verdict, by="table", serial=row.face.serial)
        joined.append(replace(picture, trunk=row.trunk, face=face))
        joined.append(replace(row, face=replace(row.face, verdict="", file=row.file.name)))  # keeps the table
    return [*joined, *(one for at, one in enumerate(results) if not one.face.row and at not in used)]
