"""Show that the harness can fail: break a scratch copy of fieldkit in one way at a time, and run it there.

python -m tests.faults.sabotage
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
KILLS = 24


class Sabotage(NamedTuple):
    what: str
    workload: str
    file: str
    edits: dict[str, str]


SABOTAGES = (
    Sabotage(
        "A step is printed before it is committed",
        "steps",
        "cli/commands/step.py",
        {"with access.opened(by) as project:": "with access.opened(by) as project, project.writing():"},
    ),
    Sabotage(
        "Each record is committed by itself",
        "imports",
        "actions/project.py",
        {
            "            self._store([record])\n": "            self._store([record])\n"
            '            self.store.database.sql("COMMIT"), self.store.database.sql("BEGIN")\n'
        },
    ),
    Sabotage(
        "A sample is shown before it is stored",
        "holds",
        "actions/watch.py",
        {" self._notice_trouble()\n": " self._show(), self._notice_trouble()\n"},
    ),
    Sabotage(
        "A hold that was cut short counts as passed",
        "holds",
        "actions/attempts.py",
        {"_doubted(judgement, doubts), began)": "Judgement(Verdict.PASS, (), judgement.facts), began)"},
    ),
    Sabotage(
        "A dead hold is closed without a word",
        "holds",
        "actions/watches.py",
        {"    return warnings\n": "    return []\n"},
    ),
    Sabotage(
        "A pack is written under its final name",
        "syncs",
        "files.py",
        {
            'path.parent / f".{secrets.token_hex(6)}.partial"': "path",
            "partial.unlink(missing_ok=True)": "pass",
            "os.O_EXCL": "os.O_TRUNC",
            " yield file\n": " os.fsync(file); yield file\n",
        },
    ),
)


def broken(sabotage):
    text = (ROOT / "fieldkit" / sabotage.file).read_text(encoding="utf-8")
    for old, new in sabotage.edits.items():
        assert old in text, f"{sabotage.file} has changed, so this needs another edit: {sabotage.what}"
        text = text.replace(old, new)
    return text


def main():
    missed = 0
    for sabotage in SABOTAGES:
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("fieldkit", "tests"):
                shutil.copytree(ROOT / name, Path(scratch, name))
            Path(scratch, "fieldkit", sabotage.file).write_text(broken(sabotage), encoding="utf-8")
            command = ["-m", "tests.faults.kills", f"--kills={KILLS}", f"--only={sabotage.workload}"]
            done = subprocess.run([sys.executable, *command], cwd=scratch, capture_output=True, text=True)
        failures = [line.strip() for line in done.stdout.splitlines() if "FAILED" in line]
        missed += not failures
        print(f"{'CAUGHT' if failures else 'MISSED'} {sabotage.what}: {len(failures)} of {KILLS}")
        print(f"  {failures[-1] if failures else done.stderr[-500:]}", flush=True)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
