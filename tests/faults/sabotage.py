"""Show that kills and power cuts can fail: run them on copies of fieldkit, each broken in one way.

python -m tests.faults.sabotage [kills] [power]
"""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
TRIALS = {"kills": "--kills=24", "power": "--cuts=20"}


class Sabotage(NamedTuple):
    what: str
    workload: str
    file: str
    edits: dict[str, str]
    harness: str = "kills"


SABOTAGES = (
    Sabotage(
        "A step is printed before it is committed",
        "steps",
        "cli/commands/step.py",
        {"with access.opened(by) as project,": "with access.opened(by) as project, project.writing(),"},
        "power",
    ),
    Sabotage(
        "Each record is committed by itself",
        "imports",
        "actions/project/project.py",
        {
            "            self._store([record])\n": "            self._store([record])\n"
            '            self.store.database.sql("COMMIT"), self.store.database.sql("BEGIN")\n'
        },
    ),
    Sabotage(
        "A sample is shown before it is stored",
        "holds",
        "actions/work/timed_test.py",
        {" self._stop_if_failed()\n": " self._update_view(), self._stop_if_failed()\n"},
    ),
    Sabotage(
        "A hold that was cut short counts as passed",
        "holds",
        "actions/work/attempts.py",
        {"submission, judgement.doubted(doubts),": "submission, Judgement.of(facts=judgement.facts),"},
    ),
    Sabotage(
        "A dead hold is closed without a word",
        "holds",
        "actions/work/timed_tests.py",
        {"    return warnings\n": "    return []\n"},
    ),
    Sabotage(
        "A pack is written under its final name",
        "syncs",
        "files.py",
        {
            'path.parent / f".{secrets.token_hex(6)}.partial"': "path",
            "clear_away(partial)": "pass",
            "os.O_EXCL": "os.O_TRUNC",
        },
        "power",
    ),
    Sabotage(
        "SQLite never flushes",
        "punch",
        "store/database.py",
        {"synchronous = FULL": "synchronous = OFF"},
        "power",
    ),
    Sabotage(
        "SQLite flushes only at a checkpoint",
        "holds",
        "store/database.py",
        {"synchronous = FULL": "synchronous = NORMAL"},
        "power",
    ),
    Sabotage("A file is not flushed", "syncs", "files.py", {" flush(file.fileno())": " pass"}, "power"),
    Sabotage(
        "A rename is not flushed", "papers", "files.py", {" flush_folder(path.parent)": " pass"}, "power"
    ),
    Sabotage(
        "A new folder is not flushed", "keys", "files.py", {" flush_folder(made.parent)": " pass"}, "power"
    ),
    Sabotage(
        "An export is not flushed",
        "export",
        "actions/outputs/staging.py",
        {"pool.submit(_flush_disk if whole else _flush, folder, names)": "pool.submit(int)"},
        "power",
    ),
)


def broken(sabotage):
    text = (ROOT / "fieldkit" / sabotage.file).read_text(encoding="utf-8")
    for old, new in sabotage.edits.items():
        assert old in text, f"{sabotage.file} has changed, so this needs another edit: {sabotage.what}"
        text = text.replace(old, new)
    return text


@cache
def _copy():
    scratch = tempfile.TemporaryDirectory()
    for name in ("fieldkit", "tests"):
        shutil.copytree(ROOT / name, Path(scratch.name, name))
    return scratch


def failures(sabotage):
    """What the harness finds. A crash of the harness itself is no find."""
    (path := Path(_copy().name, "fieldkit", sabotage.file)).write_text(broken(sabotage), encoding="utf-8")
    harness = [
        "-m",
        f"tests.faults.{sabotage.harness}",
        TRIALS[sabotage.harness],
        "--only",
        sabotage.workload,
    ]
    done = subprocess.run([sys.executable, *harness], cwd=_copy().name, capture_output=True, text=True)
    shutil.copy2(ROOT / "fieldkit" / sabotage.file, path)
    assert done.stdout.endswith(" failed\n") and " crashed: " not in done.stdout, done.stdout + done.stderr
    return [line.strip() for line in done.stdout.splitlines() if "FAILED" in line]


def main():
    missed = 0
    for sabotage in (one for one in SABOTAGES if one.harness in (sys.argv[1:] or TRIALS)):
        found = failures(sabotage)
        missed += not found
        print(
            f"{'CAUGHT' if found else 'MISSED'} {sabotage.what}: {len(found)} with {TRIALS[sabotage.harness]}"
        )
        print(*(f"  {one}\n" for one in found[:1]), end="", flush=True)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
