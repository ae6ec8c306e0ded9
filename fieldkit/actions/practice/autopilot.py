"""Works through a practice rack unattended, under the same rules as a real crew."""

from collections.abc import Callable

from fieldkit.actions.outputs import signoff
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE
from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps.fibre.capture import capture_trunk
from fieldkit.actions.steps.shared import cable_scans
from fieldkit.actions.steps.shared.protocol import actions_of
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Refused
from fieldkit.common.registry import hooks_in
from fieldkit.rules.engine.answers import asked
from fieldkit.rules.engine.history import MAKE_SAFE
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.ports import Handling, handling, is_in, port_id
from fieldkit.rules.records.ids import code
from fieldkit.rules.steps import fibre

WRENCH = "900006"
_ANSWERS = {
    "checkpoint": "step-184000", "released_by": "Supervisor", "permit": "ISO-0412",
    "shock_sensor": "SK-2231", "temperature_sensor": "TL-0873", "seal": "440918", "carrier": "Own van",
    "part": "EPDM-214", "lot": "2410", "wrench": WRENCH, "diameter": "3", "radius": "45", "flow": "104",
    "temperature": "22", "current": "61", "partition": "burn-in", "vented": "0",
}  # fmt: skip
_MOST_TRIES = 3


class Autopilot:
    def __init__(
        self, project: Workstation, rack: str, *, live_fibre: bool = False, ports: bool = False
    ) -> None:
        """With `live_fibre`, each fibre is captured from the simulated OTDR, dirty connector included.

        With `ports`, each cable is scanned as it is handled, after the label of its port in this rack.
        """
        if not project.practice:
            raise Refused("Only a practice project works by itself.")
        self._project, self._rack, self._live_fibre = project, rack, live_fibre
        self._ports = ports

    def work(
        self, until: str | None = None, tell: Callable[[StepProgress], None] = lambda step: None
    ) -> None:
        """Do each step up to `until`, or to the end, repairing and retesting whatever fails."""
        while (step := self._progress.next) and step.id != until:
            if any(len(cell.attempts) >= _MOST_TRIES for cell in step.cells.values()):
                raise Refused(f"The practice crew is stuck at {step.id}. {step.why}")
            self._do(step)
            tell(done := self._progress[step.id])
            if done.state is State.FAILED:
                self._repair(done)

    @property
    def _progress(self) -> RackProgress:
        return self._project.progress(self._rack)

    def _do(self, progress: StepProgress) -> None:
        project, rack, step = self._project, self._rack, progress.step
        left = [item for item, cell in progress.cells.items() if item and cell.state is not State.PASSED]
        if self._ports and (does := handling(step)):
            self._scan_ports(progress, does)
            if step.each:
                return
        if self._live_fibre and step.rules is fibre.KIND and not fibre.is_baseline(step):
            for item in left:
                capture_trunk(project, rack, step.id, item)
        elif practise := actions_of(step.kind).practise:
            practise(project, rack, step)
            for extra in hooks_in("fieldkit.actions.extras", "practise"):
                extra(project, rack, step)
        elif step.is_signature:
            signoff.sign(project, [rack], project.unlock(PRACTICE_PASSPHRASE), step.role)
        elif step.each:
            self.scan(step.id, left)
        else:
            record_step(project, rack, step.id, self._answers(progress))

    def scan(self, step: str, items: list[str]) -> None:
        submissions = [attempts.Submission(source=Source.SCAN, item=item) for item in items]
        attempts.record_many(self._project, self._rack, step, submissions)

    def _scan_ports(self, progress: StepProgress, does: Handling) -> None:
        project, plan, codes = self._project, self._progress.plan, list[str]()
        for cable in does.cables(plan):
            for end in (end for end in does.ports(cable).values() if is_in(plan, end)):
                codes += code(port_id(project.id, end)), code(cable.id)
        again = bool(progress.attempts)
        cable_scans.scan_all(project, self._rack, progress.id, codes, again=again)

    def _answers(self, progress: StepProgress) -> dict[str, str]:
        plan, step = self._progress.plan, progress.step
        given = {}
        for field in asked(step, plan, {}):
            usual = "yes" if field.type == "yes" else field.choices[0] if field.choices else ""
            given[field.name] = usual or plan.text(field.equals) or _ANSWERS[field.name]
        return given

    def _repair(self, failed: StepProgress) -> None:
        leaks = (one for one in self._progress.troubled if one.step.tests_for_leaks)
        step = (failed := next(leaks, failed)).step  # a wet tray fails the hold too
        if mend := actions_of(step.kind).mend:
            mend(self._project)
        if not step.rework:
            return
        rework = self._progress[step.rework]
        if self._progress.hazards.intersection(rework.step.unsafe_while):
            self._do(self._progress[MAKE_SAFE])
        if rework.step.shares_items_with(step):
            self.scan(rework.id, [item for item, cell in failed.cells.items() if item and not cell.sound])
        else:
            self._do(self._progress[rework.id])
