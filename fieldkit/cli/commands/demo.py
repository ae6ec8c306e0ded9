from pathlib import Path

from fieldkit.actions.project.paths import practice_folder
from fieldkit.cli import console
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput


def command(*, auto: bool = False, out: Path | None = None, fresh: bool = False, force: Force = False) -> int:
    """Practise on simulated instruments with a fast clock. It never touches a real project.

    Parameters
    ----------
    auto
        Take one rack from its first step to sign-off, unattended.
    out
        With --auto: the folder for labels.pdf, signoff.pdf and the project, in data.
    fresh
        Start the practice racks over.
    """
    if auto != (out is not None):
        raise BadInput("--auto and --out go together. Write `fieldkit demo --auto --out DIR`.")
    if out:
        return _unattended(out, force)
    if fresh:
        from fieldkit.actions.practice.demo import discard

        discard(practice_folder(console.options.folder))
    return console.run_app(console.options.folder, demo=True)


def _unattended(out: Path, force: bool) -> int:
    from fieldkit.actions.practice.demo import run_unattended
    from fieldkit.rules.engine.states import StepProgress

    def tell(step: StepProgress) -> None:
        console.tell(f"{step.id:<20}{step.state}  {step.why}".rstrip())

    progress = run_unattended(out, tell, force=force)
    files = {"labels": out / "labels.pdf", "signoff": out / "signoff.pdf", "data": out / "data"}
    console.emit(
        {"rack": progress.name, "practice": True, **files},
        f"PRACTICE: {progress.name} is signed off.",
        *(f"Wrote {path}" for path in files.values()),
    )
    return 0
