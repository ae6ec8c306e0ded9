"""Verifies a sync pack, an invitation or a whole remote."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

from fieldkit.actions.sync.merge import classify
from fieldkit.actions.verify import place_files
from fieldkit.actions.verify.findings import Findings, check_fingerprints, check_founder
from fieldkit.actions.verify.record_spool import RecordSpool
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import read_limited
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.trust import founds
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.false_passes import find_false_passes
from fieldkit.sync import invitation, pack
from fieldkit.sync.layout import NOTICE, RemoteLayout
from fieldkit.sync.opening import open_place
from fieldkit.sync.pack import BadPack
from fieldkit.write_errors import not_saved


def verify_path(path: Path, trust: Sequence[str] = (), report: Reporter = silent) -> Findings:
    """Verify a sign-off, as-built pack, sync pack, invitation or remote. Needs no project."""
    from fieldkit.actions.verify import documents

    check_fingerprints(trust)
    if not path.exists():
        raise BadInput(f"{path} does not exist. Check the name.")
    if documents.is_export(path):
        return documents.verify_export(path, trust, report)
    if path.is_dir():
        layout = RemoteLayout(open_place(str(path)))
        try:
            with TemporaryFile() as scratch:
                return _verify_place(layout, scratch, trust, report)
        except OSError as error:
            raise not_saved(f"Cannot write a temporary file in {gettempdir()}", error) from error
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if path.suffix.lower() == ".pack" or start.startswith(b"\x1f\x8b"):
        return _verify_pack(path, trust)
    zipped = start.startswith(b"PK")  # a zip can have a PDF among its first bytes
    if not zipped and (path.suffix.lower() == ".pdf" or b"%PDF" in start):
        return documents.verify_pdf(path, trust)
    if invitation.is_one(path):
        invite_file = invitation.Invitation(path)
        findings = Findings(f"Invitation to {invite_file.header.name}")
        _check_few(
            findings, [record for read in invite_file.packs() for record in read.records], trust, whole=True
        )
        return findings
    if zipped:
        return documents.verify_export(path, trust, report)
    raise BadInput(f"{path} is no sign-off PDF, as-built pack, sync pack or invitation. Name one of those.")


def _check_passes(findings: Findings, progress: RackProgress) -> None:
    problems, warnings = find_false_passes(progress)
    findings.problems += (f"{progress.name}: {problem}" for problem in problems)
    findings.warnings += (f"{progress.name}: {warning}" for warning in warnings)


def _verify_pack(path: Path, trust: Sequence[str]) -> Findings:
    findings = Findings(f"Pack {path.name}")
    if path.parent.name == NOTICE:
        findings.notes.append("It is the notice to release 0.1 that this place has bundles. Sync ignores it.")
        return findings
    name = path.name if pack.digest_in(path.name) else None
    try:
        read = pack.decode(read_limited(path, pack.MAX_BYTES), name)
    except BadPack as error:
        findings.problems.append(f"It {error}")
        return findings
    if name is None:
        findings.notes.append("Its name holds no SHA-256, so a pack with whole records left out would pass.")
    _check_few(findings, read.records, trust, whole=False)
    return findings


def _verify_place(
    layout: RemoteLayout, scratch: IO[bytes], trust: Sequence[str], report: Reporter
) -> Findings:
    entries, address = layout.packs(), layout.place.address
    if not entries:
        raise BadInput(
            f"{address} is no as-built pack and no sync place. For a project's folder, use --data."
        )
    findings, bad, replaced = Findings(f"Sync place {address}"), dict[str, BadPack](), set[str]()
    projects: dict[str, RecordSpool] = {}
    named: dict[str, dict[str, str]] = {}  # by project: the name of each attachment
    for done, entry in enumerate(entries):
        report(done, len(entries), "Checking packs")
        try:
            read = layout.read(entry)
        except BadPack as error:
            bad[entry.name] = error
            continue
        replaced.update(read.header.replaces)
        projects.setdefault(read.header.project, RecordSpool(scratch)).add(read.records)
        files = (file for record in read.records for file in record.files)
        named.setdefault(read.header.project, {}).update((file["sha256"], file["name"]) for file in files)
    for name, fault in bad.items():
        if pack.digest_in(name) in replaced:
            findings.notes.append(f"{name} {fault} A later pack says that its records were written again.")
        else:
            findings.problems.append(f"{name} {fault}")
    largest = max(projects, key=lambda project: len(projects[project]), default="")
    if len(projects) > 1:
        findings.notes.append(f"It holds {len(projects)} projects. The largest was checked.")
    _check_together(findings, projects.pop(largest, RecordSpool(scratch)), trust, report, whole=True)
    place_files.check(findings, layout, named.get(largest, {}), report)
    return findings


def _check_few(findings: Findings, records: Iterable[Record], trust: Sequence[str], *, whole: bool) -> None:
    (spool := RecordSpool(BytesIO())).add(records)
    _check_together(findings, spool, trust, silent, whole=whole)


def _check_together(
    findings: Findings, spool: RecordSpool, trust: Sequence[str], report: Reporter, *, whole: bool
) -> None:
    """Check a set of records against each other. With `whole`, every parent must be among them."""
    findings.facts["records"] = len(spool)
    findings.checked.append(f"Records, each with its hash and its signatures: {len(spool):,}.")
    wide = spool.of(None)
    founding = next(filter(founds, wide), None)
    if founding is None:
        text = "It lacks the founding record, so it cannot show whose project this is or who was invited."
        (findings.problems if whole or trust else findings.notes).append(text)
        return
    refused, waiting = list[str](), 0

    def accepted(project_state: ProjectState, records: list[Record]) -> list[Record]:
        nonlocal waiting
        # A parent in another rack is known, so that its child is refused and does not merely wait.
        racks = ((key, spool.rack_of.get(key), one.rack) for one in records for key in one.parents)
        here = {key: rack for key, rack, own in racks if rack not in (None, own)}
        merged = classify(project_state, records, dict.fromkeys(project_state.dag.records) | here)
        refused.extend(f"Record {record.id[:12]} is refused: {reason}." for record, reason in merged.refused)
        waiting += len(merged.waiting)
        return merged.accepted

    wide.remove(founding)
    project_state = ProjectState([founding, *accepted(ProjectState([founding]), wide)])
    for done, rack in enumerate(racks := spool.racks):
        report(done, len(racks), "Judging racks")
        if own := accepted(project_state, spool.of(rack)):
            _check_passes(findings, RackProgress(History(rack, project_state, own)))
    findings.problems += refused
    if waiting:
        text = f"Records that name a parent which is not here: {waiting:,}."
        (findings.problems if whole else findings.notes).append(text)
    elif not refused:
        findings.checked.append("Each has its parents, and comes from an invited laptop.")
    check_founder(findings, project_state.trust_store, trust)
