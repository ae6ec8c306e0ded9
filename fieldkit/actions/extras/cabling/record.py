"""Records a dump at a rack's `fabric` step, and reopens the trunks that it finds at fault."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from fieldkit.actions.extras.cabling.known import known_guids, slower_by_design
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.log.load import Logs, read_paths
from fieldkit.actions.steps.log.record import give as give_logs
from fieldkit.actions.steps.shared.protocol import Recorded
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.readers.dump_files import DumpFiles, find_dumps
from fieldkit.readers.fabric_dumps import TOOLS
from fieldkit.readers.node_logs import SYNTHETIC_MARK, digest_of
from fieldkit.rules.cabling import fabric as fabrics
from fieldkit.rules.cabling.comparing import CableVerdict
from fieldkit.rules.cabling.verdict import CablingCheck
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.extras.cabling import CABLING, step_in
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.record import mark_of


class Evidence:
    """Dumps, ready to be held against any rack."""

    def __init__(self, files: DumpFiles) -> None:
        self.files = files
        self._attachments: dict[str, Attachment] = {}

    def attachment(self, name: str) -> Attachment:
        """It has the mark of a node log, so that a collector's log from before the move is known again."""
        if name not in self._attachments:
            content = self.files.contents[name]
            mark = f"log:{digest_of(content, name)}"
            self._attachments[name] = Attachment(PurePosixPath(name).name, content, mark)
        return self._attachments[name]


@dataclass
class RackFinding:
    """What the dumps show of one rack, before it is recorded."""

    step: Step
    comparison: CablingCheck
    submission: attempts.Submission
    verdict: Verdict


def examine(progress: RackProgress, evidence: Evidence) -> RackFinding:
    plan = progress.plan
    if not (step := step_in(progress)):
        raise Refused(
            f"The procedure of {progress.name} does not check the fabric. Use `fieldkit check cabling`."
        )
    devices = [end.device for cable in plan.cables.values() for end in cable.new_ends]
    fabric = fabrics.joined(fabrics.with_owners(evidence.files.dumps, devices))
    # A rate is a limit, and only a supervisor changes one once the run has begun.
    first = progress.history.first_plan
    rates = {
        key: rate
        for key, cable in plan.cables.items()
        if (rate := fabrics.rate_of(cable, first.fields_of(cable)))
    }
    links = fabrics.identified(fabric.links, known_guids(progress))
    cables, floor = plan.cables.values(), plan.number("port_gbps")
    found = CablingCheck(links, cables, fabric.doubts, floor, rates, fabric.dumps)
    if slower := slower_by_design(progress):
        for one in found.outcomes:
            for port in one.found[:2] if one.found else ():
                rates |= (
                    {one.cable.id: rates.get(one.cable.id, slower[port.guid])} if port.guid in slower else {}
                )
        found = CablingCheck(links, cables, found.doubts, floor, rates)
    files = list(
        {one.mark: one for one in (evidence.attachment(dump.file) for dump in fabric.dumps)}.values()
    )
    optional: dict[str, Any] = {
        "tools": fabric.tools,
        "times": sorted({dump.time for dump in fabric.dumps if dump.time}),
        "doubts": found.doubts,
        "notes": fabric.notes[:5],
        "gbps": rates,
        "unlisted": found.unlisted,
        "synthetic": any(SYNTHETIC_MARK.encode() in file.content for file in files),
    }
    readings = {"links": [link.to_data() for link in found.extract()]}
    readings |= {name: value for name, value in optional.items() if value}
    submission = attempts.Submission(readings, Source.FILE, CABLING, files)
    return RackFinding(step, found, submission, found.judgement().verdict)


def give(project: Project, rack: str, finding: RackFinding) -> Recorded:
    """Record a finding. A fault also fails its trunk where that was plugged in."""
    step, submission = finding.step, finding.submission
    with project.writing():
        progress = project.progress(rack)
        if submission.readings.get("synthetic") and not project.practice:
            raise Refused(
                "That dump is synthetic, and only a practice project takes that. Dump the real fabric."
            )
        if same := _recorded_already(progress, finding):
            again = "" if same.passed else " After a repair, dump the fabric again."
            return Recorded([same], warnings=[f"This dump is already recorded for {progress.name}.{again}"])
        _refuse_the_plans_own(progress, submission)
        # Before the rack is on, every link is missing. Once it is, a fault counts whatever else is open.
        if finding.verdict is not Verdict.FAIL or not _is_on(progress, step):
            attempts.refuse(progress, step, progress.obstacles(step.id, CABLING))
        made = attempts.record_many(project, rack, step.id, [submission])
        return Recorded(made, warnings=list(_reopen(project, rack, finding)))


def _recorded_already(progress: RackProgress, finding: RackFinding) -> Attempt | None:
    cell = progress[finding.step.id].cells.get(CABLING)
    latest = cell.latest if cell and cell.state in (State.PASSED, State.FAILED) else None
    marks = {file.mark for file in finding.submission.files}
    same = latest and latest.verdict is finding.verdict and set(map(mark_of, latest.record.files)) == marks
    return latest if same else None


def _refuse_the_plans_own(progress: RackProgress, submission: attempts.Submission) -> None:
    sources = {
        fields.get(fabrics.SOURCE, "").rpartition(" ")[2] for fields in progress.plan.own_fields.values()
    }
    for file in submission.files:
        if file.mark.removeprefix("log:") in sources:
            raise Refused(
                f"The plan of {progress.name} was imported from {file.name}, so that dump proves nothing. "
                "Dump the fabric as it is now, with the collector or after `date`."
            )


def _plugging(progress: RackProgress, step: Step) -> list[Step]:
    """The steps that plug in each trunk, and on which this one rests."""
    rests = (progress.procedure.steps[one] for one in step.rests_on)
    return [
        one for one in rests if one.each in ("trunk", "cable") and (does := handling(one)) and does.connects
    ]


def _is_on(progress: RackProgress, step: Step) -> bool:
    plugging = {one.id for one in _plugging(progress, step)}
    return progress.applies(step.id) and all(
        progress[one].attempts if one in plugging and progress[one].cells else progress[one].done
        for one in step.rests_on
    )


def _reopen(project: Project, rack: str, finding: RackFinding) -> Iterator[str]:
    progress = project.progress(rack)
    for step in _plugging(progress, finding.step):
        reopened = []
        for todo in finding.comparison.instructions:
            for cable in (one.cable for one in todo.outcomes if one.kind.fails):
                cell = progress[step.id].cells.get(cable.id)
                # A fail at the trunk's other end reopens it here too, and two would each wait for the other.
                there = any(one.data["unanswered"] for one in progress.other_racks.fails(step.id, cable.id))
                if cell and not there:
                    attempts.fail(project, rack, step.id, todo.text[: attempts.MAX_REASON], item=cable.id)
                    reopened.append(cable.name)
        if reopened:
            yield f"Reopened at {step.id}: {some(reopened, 6)}. Plug each in, then dump the fabric again."


def give_files(project: Project, rack: str, paths: Sequence[Path], item: str | None) -> Recorded | None:
    """Record the dumps at these paths, and any node logs among them. None if there is no dump."""
    if item not in (None, CABLING):
        return None
    try:
        files = find_dumps(paths)
    except BadInput:
        if item:
            raise
        return None  # the reader of logs says what is wrong
    if not files.dumps and item:
        raise BadInput(f"{some(paths)} holds no dump of a fabric that is recognised. fieldkit reads {TOOLS}.")
    if not files.dumps:
        return None
    logs = None
    with suppress(BadInput):
        logs = None if item else read_paths(paths)
    return give_with_logs(project, rack, Evidence(files), logs)


def give_with_logs(project: Project, rack: str, evidence: Evidence, logs: Logs | None) -> Recorded:
    """The logs go first, since they tell whose each GUID is."""
    made: list[Attempt] = []
    skipped: list[str] = []
    refusal: BadInput | Refused | None = None
    with project.writing():
        if logs and (step := step_in(project.progress(rack))):
            try:
                given = give_logs(project, rack, step.id, logs)
                made = given.attempts
                # The reader of logs may have taken a dump for a damaged table.
                own = {why for why in logs.damaged if any(name in why for name in evidence.files.contents)}
                skipped = [why for why in given.skipped if why not in own]
            except (BadInput, Refused) as error:
                refusal, skipped = error, [str(error)]
        progress = project.progress(rack)
        finding = examine(progress, evidence)
        # The collector dumps the fabric unasked. That must not hold up a rack whose plan cannot be compared.
        same_names = (CableVerdict.AS_PLANNED, CableVerdict.SLOW, CableVerdict.WRONG_PORT)
        compared = any(one.kind in same_names for one in finding.comparison.outcomes)
        unclear = finding.verdict is Verdict.INCONCLUSIVE or not compared
        if logs and unclear and CABLING not in progress[finding.step.id].cells:
            if refusal:
                raise refusal
            why = finding.comparison.judgement().reasons[0]
            return Recorded(
                made, [*skipped, f"The dump of the fabric, which does not prove the cabling. {why}"]
            )
        try:
            done = give(project, rack, finding)
        except Refused as error:
            if not made:
                raise
            return Recorded(made, [*skipped, str(error)])
        return Recorded([*done.attempts, *made], skipped, warnings=done.warnings)
