"""Live capture: one trunk, a fibre at a time. Each trace is on disk before the next is asked for."""

import threading
from dataclasses import replace

from fieldkit.actions.instruments.manager import Claim, OtdrSimulator
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.fibre.sort_files import FibreResult
from fieldkit.actions.steps.fibre.trunks import entry_for, fibres_due, flag_reuse, standing
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import InstrumentFault, Refused
from fieldkit.readers.sor import read_sor
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.records.record import Record
from fieldkit.rules.steps.fibre import terms_of
from fieldkit.rules.steps.fibre.loss import Fibre, judge_fibres
from fieldkit.rules.steps.fibre.shots import Cords, Shot, shots_in, to_readings


class TrunkCapture:
    """A live OTDR capture of one trunk, which can be resumed after a crash."""

    def __init__(self, project: Workstation, began: Record) -> None:
        assert began.rack
        self.project, self.began, self.rack = project, began, began.rack
        self.item: str = began.data["item"]
        history = project.history(self.rack)
        step = history.step_of(began)
        assert step
        self.step = step
        self.terms = terms_of(step, history.edits.at(history.dag.reach((began.id,))), self.item)
        self.found = [
            FibreResult(shot, Attachment(row["name"], content, shot.mark))
            for row in project.store.journal.read(began.id)
            if (content := project.store.attachments.read(row["sha256"]))
            for shot in shots_in(row["readings"])
        ]

    @classmethod
    def begin(cls, project: Workstation, rack: str, step_id: str, item: str, serial: str) -> "TrunkCapture":
        with project.writing():
            progress = project.progress(rack)
            step = progress.procedure.step(step_id)
            attempts.check_item(progress, step, item)
            wanted = fibres_due(progress, step, item)
            otdr = [("otdr", serial)]
            return cls(
                project,
                attempts.start(project, rack, step.id, item=item, instruments=otdr, fibres=wanted),
            )

    @classmethod
    def resume(cls, project: Workstation, rack: str, step_id: str) -> "TrunkCapture | None":
        """The capture that this laptop left open, as after a crash."""
        starts = attempts.open_starts(project)
        return next(
            (cls(project, one) for one in starts if (one.rack, one.data["step"]) == (rack, step_id)), None
        )

    @property
    def waiting(self) -> list[tuple[int, int]]:
        """Each fibre and wavelength still to capture. One wavelength is finished before the next."""
        done = {(one.shot.fibre, one.shot.nm) for one in self.found}
        wanted = ((fibre, nm) for nm in self.terms.wavelengths for fibre in self.began.data["fibres"])
        return [one for one in wanted if one not in done]

    @property
    def fibres(self) -> list[Fibre]:
        """Every fibre's result so far."""
        last = standing(self.project.progress(self.rack), self.step, self.item)
        kept = (
            [s for s in shots_in(last.readings) if s.fibre not in self.began.data["fibres"]] if last else []
        )
        return judge_fibres(self.terms, [*kept, *(one.shot for one in self.found)])

    def shoot(self, claim: Claim, cords: Cords, cancel: threading.Event | None = None) -> None:
        """Measure the next fibre. It blocks for as long as the OTDR takes."""
        project, serial = self.project, claim.identity.serial
        (fibre, nm), progress = self.waiting[0], project.progress(self.rack)
        if isinstance(claim.simulator, OtdrSimulator):
            practice.plug_in(claim.simulator, progress, self.step, self.item, fibre, nm)
        content = claim.capture(cancel)
        trace = read_sor(content, "The OTDR's trace")
        if trace.wavelength_nm != nm:
            raise InstrumentFault(
                f"The OTDR measured at {trace.wavelength_nm} nm. Set it to {nm} nm, and try again."
            )
        if any(one.shot.mark == trace.fingerprint for one in self.found):
            raise InstrumentFault(
                "The OTDR handed over an earlier trace again. Capture this fibre once more."
            )
        shot = replace(cords.on(Shot.of(trace, fibre)), serial=serial)
        file = Attachment(f"{progress.plan.item_name(self.item)}_F{fibre:02}_{nm}.sor", content, shot.mark)
        row = {"name": file.name, "sha256": file.sha256, "readings": to_readings([shot])}
        with project.reading():  # so that `finish` sees this trace in both places, or in neither
            with project.writing():
                if self.began.id not in project.store.journal.open_starts():
                    raise Refused("This capture has already ended. Start a new one.")
                project.attach([file])
                project.store.journal.add(self.began.id, [row])
            self.found.append(FibreResult(shot, file))

    def finish(self) -> Attempt:
        """Record the attempt. A fibre that was not reached keeps its last result, or is missing."""
        project = self.project
        with project.writing():
            progress = project.progress(self.rack)
            found = flag_reuse(project, progress, self.step, {self.item: self.found})[self.item]
            last = standing(progress, self.step, self.item)
            entry = entry_for(project, last, self.item, found, Source.INSTRUMENT)
            return attempts.finish(project, self.began, entry)


def capture_trunk(
    project: Workstation, rack: str, step_id: str, item: str, cords: Cords = practice.CORDS
) -> Attempt:
    """Capture a whole trunk from the simulated OTDR, with no pause between fibres."""
    with project.instruments.claim(InstrumentType.OTDR, f"the fibres of {project.plan(rack).name}") as claim:
        if claim.simulator is None:
            raise Refused("A real OTDR must be moved from fibre to fibre. Capture the trunk in the app.")
        capture = TrunkCapture.begin(project, rack, step_id, item, claim.identity.serial)
        while capture.waiting:
            capture.shoot(claim, cords)
        return capture.finish()
