"""Install fieldkit from the kit that this file is in. It needs Python, and no network.

python3 install.py [FOLDER]
"""

import os
import subprocess
import sys
from pathlib import Path

from check import check_files

KIT = Path(__file__).resolve().parent
WINDOWS = os.name == "nt"


def check_kit() -> None:
    check_files(KIT)
    pythons, own = (KIT / "PYTHONS").read_text("ascii").split(), "{}.{}".format(*sys.version_info)
    if own not in pythons:
        sys.exit(
            f"This kit is for Python {' or '.join(pythons)}, and this is {own}. Run it with one of those."
        )


def run(*command: "str | Path") -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit("The install failed, for the reason above. No project was touched.")


def main() -> None:
    check_kit()
    home = Path(os.environ["LOCALAPPDATA"], "Programs") if WINDOWS else Path.home() / ".local" / "lib"
    folder = Path(sys.argv[1]).resolve() if sys.argv[1:] else home / "fieldkit"
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} holds other files. Name a new folder.")
    scripts = folder / ("Scripts" if WINDOWS else "bin")
    # The kit brings its own pip, since Debian's Python comes without one.
    pip = max((KIT / "wheels").glob("pip-*.whl")) / "pip"
    own = next((KIT / "wheels").glob("rack_fieldkit-*.whl"))
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    offline = ("--isolated", "--quiet", "--no-index", "--find-links", KIT / "wheels", "--force-reinstall")
    run(scripts / "python", pip, "install", *offline, f"{own}[s3]")
    run(scripts / "python", "-I", KIT / "check.py")
    run(scripts / "fieldkit", "--version")
    print(f"Installed. Try it: {scripts / 'fieldkit'} demo")
    print(f"To run it by name, add {scripts} to PATH.")
    if not WINDOWS:
        print(f"For serial ports: sudo cp {KIT / '99-fieldkit.rules'} /etc/udev/rules.d/")


if __name__ == "__main__":
    main()
