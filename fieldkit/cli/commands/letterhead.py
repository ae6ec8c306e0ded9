from fieldkit.actions.outputs import letterhead
from fieldkit.cli import access, console, wildcards


def command(*, company: str | None = None, logo: str | None = None, paper: str | None = None) -> None:
    """Show or set the company's name, logo and paper size, for the whole project.

    Parameters
    ----------
    company
        The name at the head of each page. "" removes it.
    logo
        A PNG or JPEG file. "" removes it.
    paper
        A4 or Letter.
    """
    logo = logo and str(wildcards.only_match(logo))
    with access.opened() as project:
        letterhead.change(project, company=company, logo=logo, paper=paper)
        now = letterhead.settings(project)
    console.emit(now, *console.table((name, value or "(none)") for name, value in now.items()))
