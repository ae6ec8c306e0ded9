"""Set up .venv once, then run fieldkit in it. Needs nothing but Python 3.11 or later.

python3 packaging/bootstrap.py demo            the demo, or any other fieldkit command
python3 packaging/bootstrap.py test            the tests; further arguments go to pytest
python3 packaging/bootstrap.py test --quick    a few tests of every layer
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
OLDEST = (3, 11)


def install(extras: str) -> None:
    wanted = hashlib.sha256(bytes(ROOT) + CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes())
    stamp = VENV / f"installed-{extras.replace(',', '-')}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text("ascii") == wanted.hexdigest():
        return
    print(f"Setting up {VENV}. This happens once.", file=sys.stderr)
    usable = PYTHON.exists() and not quietly(PYTHON, "-m", "pip", "--version")
    if not usable and (output := quietly(sys.executable, "-m", "venv", "--clear", VENV)):
        sys.exit(f"{output}\nCannot make {VENV}. On Debian or Ubuntu, install python3-venv first.")
    if output := quietly(
        PYTHON, "-m", "pip", "install", "-c", "packaging/constraints.txt", "-e", f".[{extras}]"
    ):
        sys.exit(
            f"{output}\nThe install failed. Check the network, "
            "or see docs/supervisor/install.md for the offline kit."
        )
    stamp.write_text(wanted.hexdigest(), "ascii")


def quietly(*command: "str | Path") -> str:
    """Run a command. Return its output if it fails, and an empty string if it succeeds."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False)
    return (
        f"{done.stdout[-2000:]}{done.stderr[-2000:]}\nExit status {done.returncode}."
        if done.returncode
        else ""
    )


def main(arguments: "list[str]") -> int:
    if sys.version_info < OLDEST:
        sys.exit(f"fieldkit needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    install("s3,test" if testing else "s3")
    if testing:
        # More workers than cores, since many of the slower tests wait on a port or a disk.
        spare = 0 if "--quick" in arguments else 2
        workers = ("-n", str(min((os.cpu_count() or 1) + spare, 8)), "--dist", "worksteal")
        chosen = () if "--all" in arguments else ("-m", "not slow")
        rest = [argument for argument in arguments[1:] if argument != "--all"]
        child = subprocess.Popen([PYTHON, "-m", "pytest", "-q", *workers, *chosen, *rest], cwd=ROOT)
    else:
        child = subprocess.Popen([PYTHON, "-P", "-m", "fieldkit", *arguments])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the child too, which ends in good order
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
