"""The input for drawing one rack's sign-off."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property

from fieldkit.common.text import local_time
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.signoff.cable_checks import cable_checks, not_checked
from fieldkit.rules.signoff.checks_not_made import unchecked
from fieldkit.rules.signoff.revisions import Revision
from fieldkit.rules.steps.fibre.shots import Shot
from fieldkit.rules.steps.fibre.trace import Trace
from fieldkit.writers.pdf.canvas import Letterhead


@dataclass(frozen=True)
class SignoffData:
    progress: RackProgress
    stage: str
    revision: Revision | None  # None for a draft
    letterhead: Letterhead
    made: datetime
    attachment: Callable[[str], bytes | None]  # by its SHA-256
    trace: Callable[[Attempt, Shot], Trace | None]

    @cached_property
    def covered(self) -> list[StepProgress]:
        """The steps that this stage's signature covers."""
        procedure = self.progress.procedure
        signature = procedure.with_role(self.stage) if self.stage else None
        wanted = procedure.before[signature.id] if signature else procedure.steps
        return [self.progress.steps[step_id] for step_id in wanted]

    @cached_property
    def unchecked(self) -> dict[str, list[str]]:
        """Each check that was not made, with the titles of the steps that lack it."""
        return unchecked(self.covered) | not_checked(cable_checks(self.progress, self.covered))

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [attempt for step in self.progress.steps.values() for attempt in step.attempts]

    @property
    def zone(self) -> tzinfo:
        return self.progress.history.project_state.zone

    def local(self, time: datetime) -> str:
        """A time in the project's zone, with its offset."""
        return local_time(time, self.zone)

    def place(self, prefix: str) -> tuple[str, str]:
        """Site and position. The prefix is "new_" for those after the move."""
        plan = self.progress.plan
        return plan.text(f"{prefix}site"), plan.text(f"{prefix}position")
