"""Verifies a sign-off PDF or an as-built pack on its own, without a project."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from fieldkit.actions.verify import acceptances
from fieldkit.actions.verify.findings import Findings, check_fingerprints, trusted
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some
from fieldkit.files import MB, read_limited
from fieldkit.readers import pack_files
from fieldkit.readers.pack_files import PackFile, PackListing
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.false_passes import find_false_passes
from fieldkit.rules.signoff.findings import findings as rack_findings
from fieldkit.rules.signoff.review import for_review, tally, worst_readings
from fieldkit.rules.signoff.revisions import Revision, revisions
from fieldkit.rules.signoff.witnessing import REASON
from fieldkit.writers.asbuilt import manifest
from fieldkit.writers.asbuilt import records as records_file

MAX_PDF_BYTES = 100 * MB

_CLOCKS = "Times come from laptops' clocks. Nothing proves them."
_PRACTICE = "This is a PRACTICE project. Its readings may come from simulators."


def verify_pdf(path: Path, trust: Sequence[str] = ()) -> Findings:
    """Verify a sign-off's signature and its embedded records. `trust` lists trusted fingerprints."""
    check_fingerprints(trust)
    findings = Findings(path.name)
    revision = _check_pdf(read_limited(path, MAX_PDF_BYTES), findings)
    if revision:
        _check_trust(findings, "The signer", {revision.signer}, trust)
    elif "acceptance" in findings.facts:
        acceptances.check_trust(findings, trust)
    if revision or "acceptance" in findings.facts:
        findings.notes += [
            _CLOCKS,
            "Later records can supersede it. The crew's app says so when its QR is scanned.",
        ]
    return findings


def _check_trust(findings: Findings, who: str, keys: set[str], trust: Sequence[str]) -> None:
    strangers = sorted(fingerprint(key) for key in keys if not trusted(key, trust))
    findings.facts["trusted"] = bool(trust) and not strangers
    if not trust:
        findings.notes.append(
            "Identity is proved only with --trust: anyone can make a key. Ask the supervisor for their "
            f"fingerprint, and check again. This one's is {' and '.join(strangers)}."
        )
    elif strangers:
        findings.problems.append(
            f"{who} has the key {' and '.join(strangers)}, which is not the trusted one."
        )
    else:
        findings.checked.append(f"{who} has a trusted key.")


def _check_pdf(content: bytes, findings: Findings) -> Revision | None:
    """Check a sign-off PDF, and return its revision if it is valid. It takes an acceptance's PDF too."""
    from fieldkit.writers.pdf import pades

    opened = pades.open_signed(content)
    if opened.problem:
        findings.problems.append(opened.problem)
        return None
    findings.facts["fingerprint"] = fingerprint(opened.key)
    findings.checked.append(f"The signature covers the whole file. Its key is {fingerprint(opened.key)}.")
    if set(opened.files) != {records_file.NAME}:
        findings.problems.append(f"A sign-off has one attachment, {records_file.NAME}. This PDF does not.")
        return None
    progress = _check_records(opened.files[records_file.NAME], findings)
    if progress is None:
        return None
    if opened.reason.startswith(REASON):
        acceptances.check(opened, progress, findings)
        return None
    dag, project_state = progress.history.dag, progress.history.project_state
    # This PDF's own signature is the one that has every other record as an ancestor.
    last = (r for r in revisions(progress) if dag.rank(r.signature.record)[0] == len(dag.records) - 1)
    revision = next(last, None)
    if revision is None or revision.signer != opened.key:
        findings.problems.append("The records do not end in a signature by the key that signed the PDF.")
        return None
    if not opened.reason.endswith(ids.code(revision.id)):
        findings.problems.append(
            "The records are those of another sign-off than the one that the PDF was signed as."
        )
        return None
    findings.subject = f"{revision.title} ({ids.code(revision.id)})"
    if project_state.practice:
        findings.subject += ", PRACTICE"
    if revision.lapsed:
        findings.problems.append(f"Its own records do not support the signature. {revision.lapsed}")
        return None
    found, worst = for_review(progress), worst_readings(progress)
    shown = rack_findings(progress, found)
    signer = project_state.trust_store.supervisors[revision.signer].name
    findings.checked += [
        f"{signer}, a supervisor of {project_state.name}, "
        f"signed for {len(revision.signature.covers):,} results.",
        *map(str, worst),
        *acceptances.witnessed(progress),
        f"Exceptions: {tally(shown.standing) or 'none'}. Found and corrected: {len(shown.corrected)}.",
    ]
    if project_state.practice:
        findings.notes.append(_PRACTICE)
    findings.facts |= {
        "project": project_state.name,
        "practice": project_state.practice,
        "rack": revision.rack,
        "stage": revision.stage,
        "revision": revision.number,
        "code": ids.code(revision.id),
        "supersedes": revision.supersedes and ids.code(revision.supersedes.id),
        "signer": signer,
        "signed": revision.signature.record.time,
        "records": len(dag.records),
        "exceptions": len(found),
        "worst": {one.name: one.value for one in worst},
    }
    return revision


def _check_records(content: bytes, findings: Findings) -> RackProgress | None:
    try:
        progress = records_file.progress_of(records_file.decode(content))
    except BadInput as error:
        findings.problems.append(str(error))
        return None
    history = progress.history
    if history.unreadable:
        findings.problems.append(
            "Some records are from a newer release of fieldkit. Upgrade, and check again."
        )
        return None
    laptops = history.project_state.trust_store.laptops
    if stranger := next((one for one in history.dag.records.values() if one.key not in laptops), None):
        findings.problems.append(f"Record {stranger.id[:12]} is from a laptop that no supervisor invited.")
        return None
    findings.checked.append(f"All {len(history.dag.records):,} records are signed, and none is missing.")
    wrong, warnings = find_false_passes(progress)
    findings.problems += wrong
    findings.warnings += warnings
    if not wrong:
        findings.checked.append("The readings were judged again, and every pass follows from them.")
    return None if wrong else progress


def is_export(path: Path) -> bool:
    return (
        path.name == manifest.NAME or (path / manifest.NAME).exists() or (path / manifest.SIGNATURE).exists()
    )


def verify_export(path: Path, trust: Sequence[str] = (), report: Reporter = silent) -> Findings:
    """Verify an as-built pack's manifest, files, records and sign-offs. It is a folder or a zip."""
    check_fingerprints(trust)
    path = path.parent if path.name == manifest.NAME else path
    with pack_files.opened(path, manifest.NAME) as listing:
        return _check_export(listing, Findings(f"As-built pack {path}"), trust, report)


def _read_manifest(listing: PackListing) -> manifest.Manifest:
    present = listing.claim((manifest.NAME, manifest.SIGNATURE))
    for name in (manifest.NAME, manifest.SIGNATURE):
        if name not in present:
            raise BadInput(f"{name} is missing, so nothing in the pack can be trusted.")
    read = partial(present[manifest.NAME].chunks, manifest.MAX_BYTES)
    return manifest.Manifest(read, present[manifest.SIGNATURE].read(MB))


def _check_export(
    listing: PackListing, findings: Findings, trust: Sequence[str], report: Reporter
) -> Findings:
    try:
        whole = _read_manifest(listing)
    except BadInput as error:
        findings.problems.append(str(error))
        return findings
    listed = whole.head
    findings.subject = f"As-built pack of {listed.name}{', PRACTICE' if listed.practice else ''}"
    findings.facts |= {"project": listed.name, "racks": whole.rack_count, "files": whole.file_count}
    _check_files(listing, whole, findings, report)
    if findings.problems:
        return findings
    signers: set[str] = set()
    endorsers: set[str] = set()
    signed = 0
    for done, rack in enumerate(whole.racks()):
        report(done, whole.rack_count, "Checking records and sign-offs")
        own = Findings("")
        progress = _check_rack(listing.claim(rack.files), listed, rack, own)
        findings.problems += (f"{rack.name}: {problem}" for problem in own.problems)
        findings.warnings += (f"{rack.name}: {warning}" for warning in dict.fromkeys(own.warnings))
        if progress:
            current = [one for one in revisions(progress) if one.current]
            signed += bool(current)
            acceptances.report(progress, findings, trust)
            signers.update(one.signer for one in current)
            endorsers = _supervisors_who_signed(progress)
    findings.facts |= {"signed": signed, "fingerprints": sorted(map(fingerprint, signers or endorsers))}
    if findings.problems:
        return findings
    findings.checked += [
        f"The manifest is signed by a laptop of this project, {fingerprint(listed.key)}.",
        "Each rack's records and evidence are whole, and each pass follows from its readings.",
        f"{signed} of {whole.rack_count} racks have a current sign-off, and each PDF is sound.",
    ]
    # If no rack is signed off, a trusted supervisor's signature on any record is enough.
    keys = signers or {key for key in endorsers if trusted(key, trust)} or endorsers
    _check_trust(findings, "The supervisor", keys, trust)
    findings.notes += [_CLOCKS, "Records made after the export can supersede it."]
    if listed.practice:
        findings.notes.append(_PRACTICE)
    return findings


def _supervisors_who_signed(progress: RackProgress) -> set[str]:
    """The supervisors who endorsed a record. Being listed is not enough: anyone can list a key."""
    history = progress.history
    trust_store, dag = history.project_state.trust_store, history.dag
    return {r.endorser for r in dag.records.values() if r.endorser and trust_store.endorsed(r, dag)}


def _altered(listing: PackListing, files: Mapping[str, str]) -> Iterator[str]:
    present = listing.claim(files)
    for name, sha256 in files.items():
        if name not in present:
            yield f"{name} is missing."
        elif present[name].sha256() != sha256:
            yield f"{name} was changed or swapped after the export."


def _check_files(
    listing: PackListing, whole: manifest.Manifest, findings: Findings, report: Reporter
) -> None:
    strays, altered = [], list(_altered(listing, whole.head.summaries))
    for done, rack in enumerate(whole.racks()):
        report(done, whole.rack_count, "Checking files")
        altered += _altered(listing, rack.files)
    for name in listing.unclaimed():
        if manifest.is_litter(name):
            strays.append(name)
        elif name.startswith("../"):
            findings.problems.append(f"{name[3:]} is in the zip, but outside the pack. Zip the pack alone.")
        else:
            findings.problems.append(f"{name} is not in the manifest. It was added after the export.")
    findings.facts["stray"] = strays = [name.removeprefix("../") for name in strays]
    if strays:
        findings.notes.append(
            "Not part of the pack, and not checked. File managers and office programs leave such files: "
            f"{some(strays, 20)}."
        )
    findings.problems += altered
    if not findings.problems:
        others = "" if strays else ", and there are no others"
        findings.checked.append(f"All {whole.file_count:,} files match the manifest{others}.")


def _check_rack(
    present: Mapping[str, PackFile], listed: manifest.Head, rack: manifest.Rack, findings: Findings
) -> RackProgress | None:
    inside = {sha256: name for name, sha256 in rack.files.items()}
    records = f"{rack.folder}/{records_file.NAME}"
    if len(present) < len(rack.files):
        findings.problems.append("Some of its files were removed during this check.")
        return None
    if records not in rack.files:
        findings.problems.append("Its records are missing.")
        return None
    progress = _check_records(present[records].read(records_file.MAX_BYTES), findings)
    if progress is None:
        return None
    history, project_state = progress.history, progress.history.project_state
    claimed = rack.id, rack.name, listed.project, listed.name, listed.practice
    actual = progress.rack, progress.name, project_state.id, project_state.name, project_state.practice
    if actual != claimed:
        findings.problems.append("Its records are those of another rack or project.")
    trust_store = project_state.trust_store
    if listed.key not in trust_store.laptops or not trust_store.active(listed.key):
        findings.problems.append("The manifest is not signed by a laptop of its project.")
    for record in history.records:
        findings.problems += (
            f"The attachment {file['name']} is missing, or is not the one that its record names."
            for file in record.files
            if file["sha256"] not in inside
        )
    for revision in revisions(progress):
        name = inside.get(revision.document["sha256"]) if revision.document else None
        if name is None:
            if revision.current:
                findings.problems.append(f"{revision.title} has no PDF.")
            continue
        proved = _check_pdf(present[name].read(MAX_PDF_BYTES), findings)
        if (proved and proved.id != revision.id) or "acceptance" in findings.facts:
            findings.problems.append(f"{name} is not the PDF of {revision.title}.")
        if not revision.current and f"/{manifest.SUPERSEDED}/" not in name:
            findings.problems.append(f"{name} is filed as current. {revision.lapsed}")
    acceptances.check_in_pack(
        progress,
        rack.folder,
        inside,
        lambda name, own: _check_pdf(present[name].read(MAX_PDF_BYTES), own),
        findings,
    )
    return progress
