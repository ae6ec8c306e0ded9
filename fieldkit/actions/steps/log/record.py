"""Records logs as attempts: one for each node that they are from, or one for the rack."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.log.load import Logs
from fieldkit.actions.work import attempts
from fieldkit.actions.work.submission import EvidenceCheck, Submission
from fieldkit.common.errors import BadInput, Refused
from fieldkit.readers.node_logs import command_words
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.record import as_stored, mark_of
from fieldkit.rules.steps import log
from fieldkit.rules.steps.log import node_matching, terms_of
from fieldkit.rules.steps.log.baseline import BASELINES, baseline
from fieldkit.rules.steps.log.checks import CHECKS, check_name, wanted_tools
from fieldkit.rules.steps.log.earlier_attempts import EarlierAttempts
from fieldkit.rules.steps.log.gpus import domains
from fieldkit.rules.steps.log.measurement import NodeLogs
from fieldkit.rules.steps.log.node_matching import RACK_WIDE, NodeCapture
from fieldkit.rules.steps.log.outputs import Output, gpu_uuids, showing, shows
from fieldkit.rules.steps.log.requirements import listed


class Unplaced(BadInput):
    """The logs do not say which node they are from. They can be given again with `item`."""


@dataclass
class Given:
    """The result of giving logs to a step."""

    attempts: list[Attempt] = field(default_factory=list)  # new, or already recorded from the same logs
    skipped: list[str] = field(default_factory=list)  # a sentence for each file that was not used
    waiting: list[str] = field(default_factory=list)  # the names of the nodes with no result yet

    @property
    def verdict(self) -> Verdict:
        return Verdict.worst(attempt.verdict for attempt in self.attempts)


def give(project: Project, rack: str, step_id: str, logs: Logs, item: str | None = None) -> Given:
    """Record logs at a step. With `item`, unnamed logs are that node's and other nodes' are skipped."""
    if not project.practice and (made_up := [one.file for one in logs.captures if one.synthetic]):
        raise Refused(
            f"{listed(made_up)}: synthetic, and only a practice project takes that. Collect real logs."
        )
    with project.writing():
        batch = _LogBatch(project, rack, step_id, logs, item)
        entries = batch.entries()
        given = Given(batch.unchanged + attempts.record_many(project, rack, step_id, entries), batch.skipped)
        progress = project.progress(rack)
    cells = progress[step_id].own_cells
    given.attempts.sort(key=lambda attempt: attempt.item or "")
    given.waiting = [
        progress.plan.item_name(slot) for slot, cell in cells.items() if slot and not cell.current
    ]
    return given


class _LogBatch:
    def __init__(self, project: Project, rack: str, step_id: str, logs: Logs, item: str | None) -> None:
        self.project, self.logs, self.item = project, logs, item
        self.progress = project.progress(rack)
        self.step = self.progress[step_id].step
        if self.step.rules is not log.KIND:
            raise BadInput(f"{self.step.id} is not judged from logs. Name a commissioning step.")
        self.check = check_name(self.step)
        self.past, self.staleness = EarlierAttempts(self.progress), self.progress.staleness(self.step.id)
        needed = terms_of(self.check, self.progress.plan, {}).seconds if self.check == "link-errors" else 0
        self.seconds = int(needed or 0)
        self.files = {name: Attachment(*kept) for name, kept in logs.files.items()}
        self.skipped = list(logs.damaged)
        self.spent: list[str] = []
        self.unchanged: list[Attempt] = []

    def entries(self) -> list[Submission]:
        cells = self.progress[self.step.id].own_cells
        if not cells or not self.progress.applies(self.step.id):
            attempts.refuse(self.progress, self.step, self.progress.obstacles(self.step.id))
        if self.item in self.step.extra_items:
            raise BadInput(f"Node logs are no evidence for {self.item}. Leave out item=.")
        if self.item is not None:
            attempts.check_item(self.progress, self.step, self.item)
        own, shared = self._by_node()
        slots = list(own) or ([] if not shared else [self.item] if self.item else list(cells))
        made = {slot: self._entry(slot, own.get(slot, []), shared) for slot in slots}
        entries = self._with_domain(self._of_this_rack([entry for entry in made.values() if entry]))
        fresh = []
        for entry in entries:
            standing = self.past.standing(self.step, entry.item)
            if standing and standing.passed and standing.readings == as_stored(entry.readings):
                self.unchanged.append(standing)
            elif spent := EvidenceCheck(self.project, self.progress, self.step, entry).spent_on_a_pass():
                self.spent += spent
            else:
                fresh.append(entry)
        if not fresh and not self.unchanged:
            self._explain()
        self.skipped += dict.fromkeys(self.spent)
        return fresh

    def _by_node(self) -> tuple[dict[str | None, list[NodeCapture]], list[NodeCapture]]:
        """Split the captures into each node's own and those of the whole rack."""
        own: list[NodeCapture] = []
        shared: list[NodeCapture] = []
        for capture in self.logs.captures:
            for wide, side in ((False, own), (True, shared)):
                outputs = tuple(output for output in capture.outputs if shows(output, *RACK_WIDE) == wide)
                side += (
                    [replace(capture, outputs=outputs, host="" if wide else capture.host)] if outputs else []
                )
        # Logs that this step does not take still help to say whose the others are.
        known = self.past.known(self.step)
        matched = node_matching.match(self.progress.plan.nodes, own, known, self.item, command_words())
        self.skipped += [message for capture, message in matched.skipped if self._taken([capture])]
        taken = {slot: self._taken(matched.nodes[slot]) for slot in sorted(matched.nodes)}
        return {slot: found for slot, found in taken.items() if found}, self._taken(shared)

    def _taken(self, captures: Sequence[NodeCapture]) -> list[NodeCapture]:
        takes = CHECKS[self.check].takes
        return [one for one in captures if showing(one.outputs, *takes)]

    def _entry(
        self, slot: str | None, own: list[NodeCapture], shared: list[NodeCapture]
    ) -> Submission | None:
        given = {one.file: self.files[one.file] for one in (*own, *shared)}
        marks = {file.mark for file in given.values()}
        stale = {
            name: self._already_used(slot, [file]) or self._partial_resubmission(slot, file, marks)
            for name, file in given.items()
        }
        fresh_own, fresh_shared = ([one for one in some if not stale[one.file]] for some in (own, shared))
        for offered, fresh in ((own, fresh_own), (shared, fresh_shared)):
            # Old logs beside new ones are skipped silently.
            self.spent += [] if fresh else [why for one in offered for why in stale[one.file]]
        if not (fresh_own if own else fresh_shared):
            return None
        takes = CHECKS[self.check].takes
        if self.progress.history.attempts_at(self.step.id, slot).fails:
            fresh_own = [one for one in fresh_own if not self._reused(slot, one)] or fresh_own
        used = [
            *node_matching.current(fresh_own, takes, self.seconds),
            *node_matching.current(fresh_shared, takes),
        ]
        outputs = as_stored({"outputs": [output for one in used for output in one.outputs]})["outputs"]
        files = [self.files[one.file] for one in used]
        readings: dict[str, Any] = {
            "host": next((one.host for one in reversed(used) if one.host), ""),
            "ids": sorted({name for one in fresh_own for name in one.ids | one.serials}),
            "synthetic": any(one.synthetic for one in used),
        }
        thinned = [self.logs.thinned[one.file] for one in used if one.file in self.logs.thinned]
        if earlier := self._earlier(slot, outputs):
            attempt, kept, old_files = earlier
            outputs, files = kept + outputs, old_files + files
            readings = {name: value or attempt.readings.get(name) for name, value in readings.items()}
            readings["ids"] = sorted({*(readings["ids"] or ()), *attempt.readings.get("ids", ())})
            thinned = [*attempt.readings.get("thinned", ()), *thinned]
        readings["thinned"] = list({one["sha256"]: one for one in thinned}.values())
        hosts = self.past.hosts()
        if self.check not in BASELINES:
            logs = NodeLogs({"host": readings["host"], "ids": readings["ids"] or ()}, (), slot)
            readings["baseline"] = baseline(self.progress.history, self.check, logs)
        if showing(outputs, "all-reduce"):
            named = [readings["host"] or hosts[slot]] if slot else hosts.values()
            readings["hosts"] = [host for host in named if host]
        readings = {name: value for name, value in readings.items() if value} | {"outputs": outputs}
        return Submission(readings, Source.FILE, slot, list({file.mark: file for file in files}.values()))

    def _already_used(self, slot: str | None, files: Sequence[Attachment]) -> list[str]:
        return [why for file in files for why in self.staleness.spent(slot, file.mark, file.name)]

    def _reused(self, slot: str | None, capture: NodeCapture) -> list[str]:
        readings = as_stored({"outputs": capture.outputs, "ids": sorted(capture.ids)})
        return self.staleness.reused(slot, NodeLogs(readings, (), slot))

    def _partial_resubmission(self, slot: str | None, file: Attachment, given: set[str]) -> list[str]:
        """Refuse part of a failed attempt's files, so that omitting the faulty log cannot pass."""
        for failed in self.progress.history.attempts_at(self.step.id, slot).unanswered:
            marks = set(map(mark_of, failed.record.files))
            if file.mark in marks and not marks <= given:
                return [f"{file.name} is only a part of the logs that failed. Collect all of them again."]
        return []

    def _of_this_rack(self, entries: list[Submission]) -> list[Submission]:
        """Where a plan gives no host names, another rack's logs would fit its places too."""
        own = []
        for entry in entries:
            owners = EvidenceCheck(self.project, self.progress, self.step, entry).of_other_racks()
            self.spent += [why for _, why in owners[:1]]
            own += [] if owners else [entry]
        return own

    def _earlier(
        self, slot: str | None, outputs: list[Output]
    ) -> tuple[Attempt, list[Output], list[Attachment]] | None:
        """The outputs and files kept from the current attempt, since logs can be given one by one."""
        attempt = self.past.standing(self.step, slot)
        if attempt is None:
            return None
        kept = node_matching.carried(attempt.readings["outputs"], outputs, self.seconds)
        before, now = gpu_uuids(kept), gpu_uuids(outputs)
        files = []
        for file in attempt.record.files:
            if (content := self.project.store.attachments.read(file["sha256"])) is None:
                return None
            files.append(Attachment(file["name"], content, mark_of(file)))
        if not kept or (before and not now <= before) or self._already_used(slot, files):
            return None
        return attempt, kept, files

    def _with_domain(self, entries: list[Submission]) -> list[Submission]:
        """Add the NVLink domain that trays must share: that of those which passed, or of most."""
        if self.progress.plan.text("spine") != "yes" or self.check not in ("gpus", "nvlink"):
            return entries
        found = self.past.domains(self.step, {entry.item for entry in entries})
        found = found or [domain for entry in entries for domain in domains(entry.readings["outputs"])]
        usual = {"domain": max(found, key=found.count)} if found else {}
        return [replace(entry, readings={**entry.readings, **usual}) for entry in entries]

    def _explain(self) -> None:
        attempts.refuse(self.progress, self.step, self.progress.obstacles(self.step.id, self.item))
        if self.spent:
            raise Refused(_first(self.spent))
        if self.skipped:
            unplaced = self.item is None and any(node_matching.NAME_THE_NODE in why for why in self.skipped)
            raise (Unplaced if unplaced else BadInput)(_first(self.skipped))
        raise BadInput(
            f"These logs are of {self.logs.tools}, and {self.step.id} needs {wanted_tools(self.check)}."
        )


def _first(messages: Sequence[str]) -> str:
    shown = list(dict.fromkeys(messages))
    return " ".join(shown[:3]) + (f" The same holds for {len(shown) - 3} more." if len(shown) > 3 else "")
