from dataclasses import asdict

from fieldkit.actions.verify.doctor import examine
from fieldkit.cli import console


def command(*, printer: str = "") -> int:
    """Check this laptop: ports, permissions, instruments, printer, clock, disk and database.

    Parameters
    ----------
    printer
        A print queue, or HOST:PORT of a network label printer to ask for its status.
    """
    checks = examine(console.options.folder, printer)
    ok = all(check.state != "fail" for check in checks)
    console.emit(
        {"ok": ok, "checks": [asdict(check) for check in checks]},
        *console.table((check.state.upper(), check.name, check.text) for check in checks),
    )
    return 0 if ok else 1
