"""Says, at a step that requires a photo, whether it has one."""

from functools import lru_cache

from fieldkit.actions.project.project import Project
from fieldkit.actions.work.photos import serving
from fieldkit.common.text import some
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.step import Step
from fieldkit.tui.text import Text, toned


def photo_status(project: Project, progress: RackProgress, step: Step, item: str | None) -> tuple[bool, Text]:
    """Whether a photo that can serve is attached, and the words for that."""
    return _status(project, progress, step.id, item if step.each else None)


@lru_cache(maxsize=1)  # the footer asks on every redraw
def _status(project: Project, progress: RackProgress, step_id: str, item: str | None) -> tuple[bool, Text]:
    photos, why = serving(project, progress, progress[step_id].step, item)
    if photos:
        return True, toned(f"Photo attached: {some([photo.name for photo in photos], 2)}", "pass")
    of = f" of {progress.plan.item_name(item)}" if item else ""
    return False, toned(f"{why} It needs a {'new ' if why else ''}photo{of}.".strip(), "warn")
