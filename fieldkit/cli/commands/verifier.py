from pathlib import Path

from fieldkit.actions.outputs.verifier import ADVICE, NAME, save_verifier
from fieldkit.cli import console
from fieldkit.cli.flags import Force


def command(*, out: Path = Path(NAME), force: Force = False) -> None:
    """Write one offline web page that checks a sign-off or an as-built pack.

    Parameters
    ----------
    out
        The HTML file to write. It needs no project, and holds nothing of one.
    """
    sha256 = save_verifier(out, force=force)
    console.emit({"out": out, "sha256": sha256}, f"Wrote {out}. Its SHA-256 is {sha256}.", ADVICE)
