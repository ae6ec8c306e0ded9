"""Records a microscope's pictures, reports and verdicts at the step that inspects each trunk's ends."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.protocol import Recorded, Supplied
from fieldkit.actions.steps.shared.scope_files import ScopeFiles, ScopeResult, read_scope_files
from fieldkit.actions.work import attempts
from fieldkit.actions.work.attempts import Submission
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.common.user_input import line
from fieldkit.readers.scope_reports import end_called, verdict_called
from fieldkit.rules.engine.end_faces import (
    ENDS,
    FAIL,
    PASS,
    UNCLEAR,
    EndFace,
    faces_in,
    standing_fails,
    with_scope,
)
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.steps.fibre.file_names import TrunkNames

WITH_A_FAIL = "It came with a fail of that end. Was it taken after cleaning? Then press c, or add --again."
_RECORDED = "It is recorded already."
_ANSWERS = ("end", "verdict", "serial")


@dataclass(frozen=True)
class Inspection:
    """What would be recorded for one trunk."""

    trunk: str
    faces: Sequence[EndFace]
    submission: Submission
    judgement: Judgement
    mixed: bool  # one end has both a fail and a pass, in an order that only the technician knows


@dataclass
class ScopePreview:
    """What an import would record, and each result that it would leave out, with the reason."""

    inspections: list[Inspection] = field(default_factory=list)
    left_out: list[tuple[ScopeResult, str]] = field(default_factory=list)


def trunk_names(project: Project, rack: str) -> TrunkNames:
    return TrunkNames(project.plan(rack), (one.name for one in project.racks()))


def preview(
    project: Project,
    rack: str,
    step: Step,
    results: Sequence[ScopeResult],
    *,
    ticked: Collection[str] = (),
    cleaned: Collection[str] = (),
    redone: Collection[str] = (),
) -> ScopePreview:
    """Judge results trunk by trunk, and record nothing.

    The technician vouches for the `ticked` trunks, says that the passes of the `cleaned` ones came after
    their fails, and did the work on the `redone` ones again.
    """
    progress, found = project.progress(rack), ScopePreview()
    earlier = [(a, face) for a in progress.history.attempts.values() for face in faces_in(a.data)]
    owners = _owners(project, progress, results, earlier)
    trunks: dict[str, list[ScopeResult]] = {}
    for one in results:
        trunks.setdefault(one.trunk, []).append(one)
    found.left_out += ((one, f"It names no trunk of {progress.name}.") for one in trunks.pop("", ()))
    for trunk in (key for key in progress.plan.trunks if key in trunks):
        own = [pair for pair in earlier if pair[0].item == trunk]
        new = []
        for one in trunks[trunk]:
            if why := _unusable(progress, step, one, own, owners, trunk in cleaned):
                found.left_out.append((one, why))
            else:
                new.append(one)
        if not any(one.face.verdict and (one.face.end or one.face.verdict != PASS) for one in new):
            found.left_out += (
                (one, "It does not say which end." if one.face.verdict else "It gives no verdict.")
                for one in new
            )
            continue
        one_trunk = _inspection(
            progress, step, trunk, new, trunk in ticked, trunk in cleaned, trunk in redone
        )
        blocks = attempts.hindrances(project, rack, step.id, trunk)
        if blocks and one_trunk.judgement.verdict is not Verdict.FAIL:
            found.left_out += ((one, f"The step is blocked. {blocks[0]}") for one in new)
        else:
            found.inspections.append(one_trunk)
    return found


def _owners(
    project: Project,
    progress: RackProgress,
    results: Sequence[ScopeResult],
    earlier: Sequence[tuple[Attempt, EndFace]],
) -> dict[str, dict[tuple[str, str, str], str]]:
    """For each file or table row, the trunks and ends that it is given for. One file can hold both ends."""
    owners: dict[str, dict[tuple[str, str, str], str]] = {}

    def add(trunk: str, face: EndFace, name: str) -> None:
        if trunk and face.verdict:
            owners.setdefault(face.sha256 + face.row, {})[trunk, face.end, face.file] = name

    for attempt, face in earlier:
        if not attempt.void:
            add(attempt.item or "", face, progress.plan.item_name(attempt.item))
    # Other racks are read only for a file that the project holds, and this rack does not.
    unknown = {one.face.sha256 for one in results} - {face.sha256 for _, face in earlier}
    if held := unknown - project.store.attachments.lacking(unknown):
        for other in (one for one in project.racks() if one.run and one.id != progress.rack):
            records = project.store.records.of(other.id)
            voided = {record.data.get("attempt") for record in records if record.kind == RecordKind.VOID}
            for record in (one for one in records if one.id not in voided):
                for face in (face for face in faces_in(record.data) if face.sha256 in held):
                    # The rack at a trunk's other end shares its passes, but not its failed pictures.
                    trunk = str(record.data.get("item")) if face.verdict == PASS else other.id
                    add(trunk, face, f"rack {other.name}")
    # What is recorded was there first, so only new files can clash with each other.
    recorded = set(owners)
    for one in results:
        if one.face.sha256 + one.face.row not in recorded:
            add(one.trunk, one.face, progress.plan.item_name(one.trunk))
    return owners


def _unusable(
    progress: RackProgress,
    step: Step,
    one: ScopeResult,
    own: Sequence[tuple[Attempt, EndFace]],
    owners: Mapping[str, Mapping[tuple[str, str, str], str]],
    cleaned: bool,
) -> str:
    """Why a result cannot be recorded, or empty. A new fail always can."""
    face = one.face
    if face.verdict != PASS:
        return _RECORDED if any(_same(face, old) for _, old in own) else ""
    for (trunk, end, file), name in owners.get(face.sha256 + face.row, {}).items():
        if trunk != one.trunk or (file != face.file and end != face.end and end and face.end):
            return (
                f"The same file is given for {name}{f' end {end}' if end else ''}. Inspect this end itself."
            )
    for attempt, old in own:
        if (old.row != face.row) if face.row else (old.sha256 != face.sha256 or old.row):
            continue
        if old.end and face.end and not set(old.end) & set(face.end):
            continue
        troubled = [other for other in faces_in(attempt.data) if other.verdict in (FAIL, UNCLEAR)]
        beside_a_fail = any(other.covers(end) and not other.cleaned for other in troubled for end in face.end)
        if old.verdict == FAIL or (beside_a_fail and not old.verdict):
            if not attempt.void:
                return "It is the picture of an end that failed. Clean it, and inspect it again."
        elif old.verdict == PASS and old.end and not attempt.void:
            if attempt.passed and progress.staleness(step.id).voided(attempt):
                continue
            current = attempt in progress.history.attempts_at(step.id, one.trunk).current
            if not (beside_a_fail and current):
                return _RECORDED
            if not cleaned:
                return WITH_A_FAIL
    return "".join(progress.staleness(step.id).spent(one.trunk, one.file.mark or one.file.sha256, face.file))


def _same(face: EndFace, old: EndFace) -> bool:
    return (face.sha256, face.row, face.file, face.end, face.verdict) == (
        (old.sha256, old.row, old.file, old.end, old.verdict)
    )


def _inspection(
    progress: RackProgress,
    step: Step,
    trunk: str,
    new: Sequence[ScopeResult],
    ticked: bool,
    cleaned: bool,
    redone: bool,
) -> Inspection:
    """Join new results to those of the trunk's last attempt that still stand."""
    cell, staleness = progress[step.id].cells[trunk], progress.staleness(step.id)
    # Pictures that follow a tick are no new work, so the trunk's later tests stay valid.
    late = not redone and not attempts.is_new(progress, step, Submission(item=trunk))
    fresh = list(dict.fromkeys(one.face for one in new))
    passed = {end for end in ENDS for face in fresh if face.verdict == PASS and face.covers(end)}
    kept = [
        face
        for attempt in cell.attempt_set.current
        if not attempt.void and not progress.history.replacements.missed(step.id, trunk, attempt.seen)
        for face in faces_in(attempt.data)
        if face.verdict != PASS
        or late
        or not (attempt.passed or staleness.missed_changes(trunk, attempt.seen) or staleness.voided(attempt))
    ]

    def answered(face: EndFace) -> bool:
        return all(end in passed for end in ENDS if face.covers(end))

    # A pass that came with a fail of its end stands only if it is given again.
    kept = [
        replace(face, cleaned=True) if face.verdict in (FAIL, UNCLEAR) and answered(face) else face
        for face in kept
        if face.verdict != PASS or not any(_is_open_fail(other, face.end) for other in kept)
    ]
    mixed = any(_is_open_fail(face, passed) for face in fresh)
    if cleaned:
        fresh = [replace(f, cleaned=True) if _is_open_fail(f, passed) and answered(f) else f for f in fresh]
    faces = list(dict.fromkeys((*kept, *fresh)))
    # Only rework lets a tick stand in for the pass of an end that failed.
    ticked = ticked and (redone or standing_fails(cell.attempt_set.attempts).keys() <= passed)
    ticked = ticked or (late and any(a.data.get("scope", {"ticked": True}).get("ticked") for a in cell.sound))
    scope = {"ends": [face.to_data() for face in faces], "ticked": ticked, "late": late}
    files = {(one.file.sha256, one.file.mark): one.file for one in new}
    submission = Submission({}, Source.FILE, trunk, list(files.values()), scope=scope)
    return Inspection(trunk, faces, submission, with_scope(Judgement.of(), scope), mixed)


def _is_open_fail(face: EndFace, ends: Iterable[str]) -> bool:
    return face.verdict in (FAIL, UNCLEAR) and not face.cleaned and any(map(face.covers, ends))


def record(
    project: Project, rack: str, step: Step, found: ScopePreview, answers: Mapping[str, str]
) -> list[Attempt]:
    """Record a preview's inspections, all or none. `answers` are to the step's own fields, if it has any."""
    submissions = [replace(one.submission, readings=answers) for one in found.inspections]
    return attempts.record_many(project, rack, step.id, submissions, again=True)


def from_script(project: Project, rack: str, step: Step, supplied: Supplied) -> Recorded | None:
    """Record a script's files. Returns None if they hold no verdict, and only go with the tick of `item=`."""
    own = {one.name for one in step.fields}
    given = {name: text for name, text in supplied.answers.items() if name in _ANSWERS and name not in own}
    answers = {name: text for name, text in supplied.answers.items() if name not in given}
    if not supplied.files:
        if given:
            raise BadInput(f"{min(given)}= describes a microscope's picture or report. Give that with file=.")
        return None
    item, progress = supplied.item, project.progress(rack)
    try:
        files = read_scope_files(supplied.files, trunk_names(project, rack))
    except BadInput:
        if item and not given and all(path.is_file() for path in supplied.files):
            return None  # an archive that cannot be opened is attached whole
        raise
    results = _as_stated(files, item, given)
    if item and not (files.foreign or any(one.face.verdict for one in results)):
        _refuse_failed_pictures(progress, results)
        if not given and all(path.is_file() for path in supplied.files):
            return None
    others = [one for one in results if item and one.trunk != item]
    results = [one for one in results if not item or one.trunk == item]
    again = progress.plan.trunks if supplied.again else ()
    ticked = [item] if item and not (files.bundled or given) else []
    found = preview(project, rack, step, results, ticked=ticked, cleaned=again, redone=again)
    skipped = [*files.left_out, *(f"{one.where}: {why}" for one, why in found.left_out)]
    skipped += (
        f"{one.where}: It is for {progress.plan.item_name(one.trunk)}, not {progress.plan.item_name(item)}."
        for one in others
        if one.face.verdict == FAIL or not found.inspections
    )
    if not found.inspections:
        attempts.refuse(progress, step, progress.obstacles(step.id, item))
        repeat = any(why == _RECORDED for _, why in found.left_out)
        if not repeat or (item and progress[step.id].cells[item].state is not State.PASSED):
            causes = some((text.rstrip(".") for text in skipped), 3) or "There are no files"
            error = Refused if any(one.face.verdict for one in results) else BadInput
            raise error(
                f"Nothing was recorded. {causes}. Name each file like TRUNK_A_PASS.jpg, "
                "or give it with item=, end= and verdict=."
            )
    if any(one.mixed and not one.judgement.passed for one in found.inspections) and not supplied.again:
        skipped.append("A pass that came with a fail of its end. If it followed the cleaning, add --again.")
    return Recorded(record(project, rack, step, found, answers), skipped)


def _as_stated(files: ScopeFiles, item: str | None, given: Mapping[str, str]) -> list[ScopeResult]:
    end, verdict = end_called(given.get("end", "")), verdict_called(given.get("verdict", ""))
    if "end" in given and not end:
        raise BadInput(f"end is {given['end']!r}. Use one of: A, B, both.")
    if "verdict" in given and verdict not in (PASS, FAIL):
        raise BadInput(f"verdict is {given['verdict']!r}. Use the microscope's own: pass or fail.")
    if verdict and not item and len(files.results) > 1:
        raise BadInput("verdict= is for one trunk. Name it with item=.")
    serial = line(given["serial"], "The microscope's serial") if "serial" in given else ""
    # In a folder of several trunks' files, one that names no trunk could be any trunk's.
    named = {one.trunk for one in files.results} - {"", item}
    trunk = "" if files.bundled and named else item or ""
    return [one.stated(trunk, end, verdict, serial) for one in files.results]


def _refuse_failed_pictures(progress: RackProgress, results: Sequence[ScopeResult]) -> None:
    fails = (a for a in progress.history.attempts.values() if not a.void)
    failed = {face.sha256 for attempt in fails for face in faces_in(attempt.data) if face.verdict == FAIL}
    for one in results:
        if one.face.sha256 in failed:
            raise Refused(f"{one.where} is the picture of an end that failed. Inspect it again.")
