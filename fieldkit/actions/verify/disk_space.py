"""The disk that a planned project will need. docs/supervisor/sync.md has the measured figures."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.project.project import Project
from fieldkit.actions.sync.syncing import takes_everything
from fieldkit.files import MB
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.plan_import.preflight import Finding, Level

_TRACE = 63_000  # the larger sort of trace, as the database stores it
_TESTS = 2  # the baseline, and the test after the move
_RACK = 5 * MB  # its records, node logs and sign-offs
_OWN_RACKS = 20  # allowed for on a laptop that takes only the attachments of racks that it works on


@dataclass(frozen=True)
class DiskNeed:
    """In bytes. Photos are not allowed for."""

    project: int  # the whole finished project: on a laptop, in a place or as an export
    more: int  # what this laptop has yet to take
    free: int | None

    @property
    def short(self) -> bool:
        return self.free is not None and self.free < self.more

    @property
    def summary(self) -> str:
        return f"The plan needs up to {_size(self.more)} more."

    @property
    def text(self) -> str:
        here = f"This laptop needs {_size(self.more)} more"
        here += "." if self.free is None else f", and has {'only ' * self.short}{_size(self.free)} free."
        cure = " Free some space, or take only its own racks' attachments: fieldkit sync --attachments mine."
        whole = f"The finished project takes up to {_size(self.project)}, without photos"
        return f"{whole}, and so does a stick or an export. {here}{cure * self.short}"

    @property
    def findings(self) -> list[Finding]:
        """Only a note, since the plan itself is sound."""
        return [Finding(Level.NOTE, "disk", (), self.text)] if self.short else []


def estimate(project: Project, plans: Iterable[RackPlan]) -> DiskNeed:
    traces = sorted((_traces(plan) * _TRACE for plan in plans if plan.id != UNPLACED), reverse=True)
    records = len(traces) * _RACK
    here = records + sum(traces if takes_everything(project) else traces[:_OWN_RACKS])
    used, free = 0, None
    with suppress(OSError):
        used = (project.folder / DATABASE).stat().st_size
        free = shutil.disk_usage(project.folder).free
    return DiskNeed(records + sum(traces), max(here - used, 0), free)


def _traces(plan: RackPlan) -> int:
    return _TESTS * sum(
        (trunk.fibres - len(trunk.unused)) * len(trunk.wavelengths_nm) for trunk in plan.trunks.values()
    )


def _size(size: int) -> str:
    return f"{size / MB / 1000:,.1f} GB" if size >= 1000 * MB else f"{size / MB:.0f} MB"
