"""Reviews a rack, signs it off, and stores and saves its sign-off PDF."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.plans.editing import racks_of_wave
from fieldkit.actions.project import saving
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import signatures
from fieldkit.actions.work.blocks import refuse
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some
from fieldkit.files import safe_name
from fieldkit.rules.engine.extras import lines_in_brief
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records import ids
from fieldkit.rules.records.kinds import DocumentData, RecordKind
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.signoff.cable_checks import CableChecks, cable_checks
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.findings import RackFindings, findings
from fieldkit.rules.signoff.review import Worst, for_review, worst_readings
from fieldkit.rules.signoff.revisions import Revision, latest, revisions
from fieldkit.store.database import RECOVER


@dataclass(frozen=True)
class Review:
    """What a supervisor sees before signing."""

    rack: str
    name: str
    stage: str
    blocks: list[str]  # why it cannot be signed now
    exceptions: list[SignoffException]
    worst: list[Worst]
    earlier: Revision | None  # this stage's last revision, which a new one would supersede
    out_of_scope: str = ""  # what the procedure leaves out
    cables: Sequence[CableChecks] = ()
    findings: RackFindings = field(default_factory=RackFindings)  # the exceptions, as people are shown them
    wave: str = ""
    extras: Sequence[str] = ()  # a line on each kind of extra evidence, as on page one

    @property
    def clean(self) -> bool:
        """Whether it can be signed unread. A corrected fail is still the supervisor's to see."""
        return not (self.blocks or self.exceptions or self.findings.standing)


@dataclass(frozen=True)
class Signed:
    revision: Revision
    warnings: list[str]


@dataclass(frozen=True)
class Pdf:
    content: bytes
    revision: Revision | None  # None for a draft
    warnings: list[str]

    @property
    def standing(self) -> str:
        if self.revision is None:
            return "a DRAFT, not signed"
        text = f"{self.revision.stage}, revision {self.revision.number}"
        return f"{text}, SUPERSEDED" if self.revision.lapsed else text


def stages(progress: RackProgress) -> list[str]:
    return [step.role for step in progress.procedure.steps.values() if step.is_signature]


def next_stage(progress: RackProgress) -> str:
    """The first stage that is not signed, or else the last stage."""
    found = stages(progress)
    return next((stage for stage in found if not progress.signature(stage)), found[-1] if found else "")


def review(project: Project, rack: str, stage: str) -> Review:
    """A quick review of the rack for signing. `thorough` also checks attachments and readings."""
    with project.reading():
        progress = project.progress(rack)
        step = signatures.signature_step(progress, stage)
        own = [
            r for r in revisions(progress) if (r.stage, r.signature.run) == (step.role, progress.run.number)
        ]
        held = latest(progress, step.role)
        blocks = progress.obstacles(step.id)
        if held:
            blocks = [f"It is already signed as {step.role}, and revision {held.number} holds."]
        found, earlier = for_review(progress), held or (own[-1] if own else None)
        worst, scope = worst_readings(progress), progress.procedure.out_of_scope(step.role)
        return Review(
            rack,
            progress.name,
            step.role,
            blocks,
            found,
            worst,
            earlier,
            out_of_scope=scope,
            cables=cable_checks(progress),
            findings=findings(progress, found),
            extras=lines_in_brief(progress),
            wave=progress.plan.text("wave"),
        )


def waiting(project: Project, stage: str | None = None, report: Reporter = silent) -> list[Review]:
    """Reviews of the racks that are ready for a signature."""
    # Skip loading a rack whose next step comes before every signature that it lacks.
    beside = {
        (other, step.role)
        for procedure in project.state.procedures.values()
        for step in procedure.steps.values()
        if step.is_signature
        for other in procedure.steps.keys() - set(procedure.before[step.id])
    }
    racks = [
        r for r in project.racks() if any(r.next == other and r.signed != role for other, role in beside)
    ]
    found = []
    for done, rack in enumerate(racks):
        report(done, len(racks))
        due = next_stage(project.progress(rack.id))
        if due and stage in (None, due) and not (one := review(project, rack.id, due)).blocks:
            found.append(one)
    return found


def of_wave(
    project: Project, wave: str, stage: str, report: Reporter = silent
) -> tuple[list[Review], dict[str, str]]:
    """Reviews of a wave's racks that are ready for this signature, and by name why each other is not."""
    racks, ready, left = racks_of_wave(project, wave), [], {}
    for done, rack in enumerate(racks):
        report(done, len(racks))
        progress = project.progress(rack)
        if stage not in stages(progress):
            left[progress.name] = f"Its procedure has no signature called {stage}."
        elif (one := review(project, rack, stage)).blocks:
            left[one.name] = one.blocks[0]
        else:
            ready.append(one)
    return ready, left


def thorough(project: Project, quick: Review) -> Review:
    """Complete a quick review by fetching the attachments and judging the readings again."""
    if quick.blocks:
        return quick
    fetch(project, quick.rack)
    return replace(quick, blocks=signatures.unsignable(project, quick.rack, quick.stage))


def check(project: Project, reviews: Sequence[Review], report: Reporter = silent) -> None:
    """Refuse if any rack cannot be signed. Call it before asking for a passphrase."""
    for done, one in enumerate(reviews):
        report(done, len(reviews))
        # Judging the readings again takes long, and signing does it anyway.
        blocks = (thorough(project, one) if project.missing_files(one.rack) else one).blocks
        progress = project.progress(one.rack)
        refuse(progress, signatures.signature_step(progress, one.stage), blocks)


def sign(
    project: Project, racks: Sequence[str], supervisor: SigningKey | None, stage: str = "moved"
) -> list[Revision]:
    """Sign off these racks, accepting whatever exceptions they have."""
    return [sign_reviewed(project, review(project, rack, stage), supervisor).revision for rack in racks]


def sign_reviewed(project: Project, reviewed: Review, supervisor: SigningKey | None) -> Signed:
    """Sign off a reviewed rack. The signature and its PDF are stored in one transaction."""
    from fieldkit.writers.asbuilt import records as records_file
    from fieldkit.writers.pdf import pades

    rack = reviewed.rack
    with project.writing():
        seen = set(map(_identity, reviewed.exceptions))
        if not seen.issuperset(map(_identity, for_review(project.progress(rack)))):
            raise Refused(f"{reviewed.name} has a new exception since it was reviewed. Review it again.")
        signature = signatures.sign(project, rack, reviewed.stage, supervisor=supervisor)
        assert supervisor
        progress = project.progress(rack)
        revision = next(one for one in revisions(progress) if one.signature.id == signature.id)
        pdf, warnings = _draw(project, progress, reviewed.stage, revision)
        dag = progress.history.dag
        records = dag.ordered(dag.within(dag.reach((signature.id,)), dag.records.values()))
        files = {records_file.NAME: records_file.encode(records)}
        signed = pades.sign(
            pdf, supervisor, signature.record.person, f"{revision.title}, {ids.code(revision.id)}", files
        )
        project.append(
            rack,
            RecordKind.DOCUMENT,
            DocumentData(signature=signature.id),
            files=[Attachment(file_name(revision), signed)],
        )
        return Signed(
            next(one for one in revisions(project.progress(rack)) if one.id == revision.id), warnings
        )


def _identity(one: SignoffException) -> tuple[str, ...]:
    return one.sort, one.step, one.item, one.record.id if one.record else one.text


def file_name(revision: Revision) -> str:
    run = f"-run{revision.signature.run}" if revision.signature.run > 1 else ""
    return f"{safe_name(revision.rack)[:80]}{run}-{safe_name(revision.stage)}-r{revision.number}.pdf"


def _draw(
    project: Project, progress: RackProgress, stage: str, revision: Revision | None
) -> tuple[bytes, list[str]]:
    from fieldkit.actions.steps.fibre.trunks import trace_of
    from fieldkit.writers.signoff.data import SignoffData
    from fieldkit.writers.signoff.document import to_pdf

    head, warnings = letterhead(project)
    trace = partial(trace_of, project)
    pdf, undrawn = to_pdf(
        SignoffData(
            progress, stage, revision, head, project.clock.now(), project.store.attachments.read, trace
        )
    )
    return pdf, warnings + undrawn


def fetch(project: Project, rack: str) -> None:
    """Fetch the rack's missing attachments from the remembered remotes that can be reached."""
    if project.missing_files(rack):
        from fieldkit.actions.sync.syncing import fetch_files

        fetch_files(project, rack)


def stored_file(project: Project, sha256: str, name: str) -> bytes | None:
    """An attachment, or None if it is not on this laptop. A sync would not replace one that is damaged."""
    content = project.store.attachments.read(sha256)  # which checks its hash
    if content is None and not project.store.attachments.lacking([sha256]):
        raise Refused(f"{name} is damaged on this laptop. {RECOVER}")
    return content


def stored_pdf(project: Project, revision: Revision) -> bytes:
    """The PDF that was stored when this revision was signed."""
    rack, document = revision.signature.record.rack, revision.document
    assert rack
    if document and project.store.attachments.lacking([document["sha256"]]):
        fetch(project, rack)
    content = stored_file(project, document["sha256"], document["name"]) if document else None
    if content is None:
        raise Refused(
            f"{revision.title}: its PDF is not on this laptop. Sync with the laptop that signed it."
        )
    return content


def make_report(project: Project, rack: str, *, stage: str | None = None, draft: bool = False) -> Pdf:
    """The PDF of the current sign-off, or else a draft of the rack's present state."""
    with project.reading():
        progress = project.progress(rack)
        stage = stage and signatures.signature_step(progress, stage).role
        revision = None if draft else latest(progress, stage)
        if revision is None:
            content, warnings = _draw(project, progress, stage or next_stage(progress), None)
            lapsed = [one for one in revisions(progress) if not one.current and stage in (None, one.stage)]
            return Pdf(content, None, [*(verdict(one) for one in lapsed[-1:] if not draft), *warnings])
    later = ", ".join(step.id for step in progress.troubled)
    warnings = [f"Steps that this signature does not cover are in trouble: {later}."] if later else []
    dag, seen = progress.history.dag, revision.signature.seen
    if since := [item.id for item in progress.history.punch.items if dag.mask(item.records) & ~seen]:
        warnings.append(
            f"It lacks later changes to the punch list: {some(since)}. See `fieldkit punch list`."
        )
    return Pdf(stored_pdf(project, revision), revision, warnings)


def save_report(
    project: Project,
    rack: str,
    out: Path,
    *,
    stage: str | None = None,
    draft: bool = False,
    code: str | None = None,
    force: bool = False,
) -> Pdf:
    """Save the rack's report as a PDF. `code` picks one revision, which may be superseded."""
    if out.suffix.lower() != ".pdf":
        raise BadInput(f"A report is a PDF. Give {out} the ending .pdf.")
    if code is None:
        made = make_report(project, rack, stage=stage, draft=draft)
    else:
        known = {one.id: one for one in revisions(project.progress(rack))}
        if (revision := known.get(ids.id_in(code) or "")) is None:
            raise BadInput(f"That rack has no sign-off {code!r}. Its codes: {', '.join(known) or 'none'}.")
        made = Pdf(stored_pdf(project, revision), revision, [] if revision.current else [verdict(revision)])
    saving.save(out, made.content, force=force)
    return made


def scanned(project: Project, permanent_id: str) -> Revision | None:
    """Find the sign-off whose QR code holds this ID."""
    found = (one for rack in project.racks_with(permanent_id) for one in revisions(project.progress(rack)))
    return next((one for one in found if one.id == permanent_id), None)


def verdict(revision: Revision) -> str:
    """A sentence that says whether the revision is current or superseded."""
    if revision.current:
        return f"{revision.title} is CURRENT, as far as this laptop's records go."
    return f"{revision.title} is SUPERSEDED. {revision.lapsed}"
