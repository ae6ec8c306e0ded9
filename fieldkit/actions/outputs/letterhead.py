"""The project's letterhead: company name, logo and paper size."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit.actions.plans.edits import set_setting
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line
from fieldkit.files import MB, read_limited
from fieldkit.writers.pdf.pages import page_mm

if TYPE_CHECKING:
    from fieldkit.writers.pdf.canvas import Letterhead

MAX_LOGO_BYTES = 20 * MB
_LOGO_PIXELS = 600


def settings(project: Project) -> dict[str, str]:
    project_state = project.state
    paper = "letter" if project_state.setting("paper") == "letter" else "a4"
    return {
        "company": project_state.setting("company"),
        "logo": project_state.setting("logo"),
        "paper": paper,
    }


def change(
    project: Project, *, company: str | None = None, logo: str | None = None, paper: str | None = None
) -> None:
    """Change the letterhead. None keeps a setting and "" clears it. `logo` is an image's path."""
    from fieldkit.writers.pdf.pictures import reduced

    files = []
    if logo:
        path = Path(os.path.expanduser(logo))
        content = read_limited(path, MAX_LOGO_BYTES)
        try:
            files.append(Attachment("logo.png", reduced(content, _LOGO_PIXELS, lossless=True)))
        except BadInput as error:
            raise BadInput(f"{path} cannot be the logo. {error}") from None
    if paper:
        page_mm(paper)
    with project.writing():
        if company is not None:
            set_setting(project, "company", company.strip() and line(company, "The company's name"))
        if logo is not None:
            set_setting(project, "logo", logo and Path(logo).name, files=files)
        if paper is not None:
            set_setting(project, "paper", paper.strip().lower())


def letterhead(project: Project) -> tuple["Letterhead", list[str]]:
    """Load the letterhead, with a warning if its logo cannot be shown."""
    from fieldkit.writers.pdf.canvas import Letterhead
    from fieldkit.writers.pdf.pictures import reduced

    now, logo, warnings = settings(project), b"", []
    if now["logo"]:
        files = project.state.settings["logo"].files
        try:
            content = project.store.attachments.read(files[0]["sha256"]) if files else None
            logo = reduced(content or b"", _LOGO_PIXELS, lossless=True)
        except BadInput:
            warnings.append("The logo is not on this laptop, so it was left off. Sync, or set it again.")
    return Letterhead(now["company"] or project.name, logo, now["paper"]), warnings
