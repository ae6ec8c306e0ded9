"""A day of gpu_burn on eight GPUs, saved by hand, with one wrong result in the middle."""

import asyncio
import gzip
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from tests.benchmarks.timing import Line, peak_megabytes, span
from tests.readers.node_logs.burning import parts
from tests.support import add_rack, advance, new_project

SECONDS, RECORDS, MOST_MEGABYTES = 86_520, 2_020_000, 200
FOUND = "GPU 1 gave wrong results"
# The command, then its peak memory.
FIELDKIT = "from fieldkit.cli import main; main(); print(open('/proc/self/status').read())"


def long_log(projects):
    scratch = projects.scratch
    plain, folder = scratch / "node-01.log", scratch / "archives"
    with plain.open("w", encoding="ascii", newline="") as file:
        file.writelines(parts(SECONDS, RECORDS, 8, "wrong"))
    with plain.open("rb") as file, gzip.open(scratch / "burn.log.gz", "wb", 1) as packed:
        shutil.copyfileobj(file, packed)
    with zipfile.ZipFile(scratch / "burn.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)
    folder.mkdir()
    with tarfile.open(folder / "node-01.tar.gz", "w:gz", compresslevel=1) as tar:
        tar.add(plain, plain.name)
    size = f"{plain.stat().st_size / 1e6:.0f} MB"
    given = {"": plain, ", .gz": "burn.log.gz", ", zip": "burn.zip", ", folder of tar.gz": folder}
    for form, path in given.items():
        yield _measured(f"check, {size}{form}", "-c", FIELDKIT, "check", "log", scratch / path, "gpus=8")
    with new_project(scratch / "project") as project:
        add_rack(project, nodes="1", gpus="8")
    step = ("step", "A01", "stress", "--by", "Technician", f"file={plain}", "--data", project.folder)
    yield _measured(f"step, {size}", "-c", FIELDKIT, *step)
    yield _measured(f"The app, {size}", "-m", __name__, scratch / "app", plain)


def _measured(measure, *words):
    began = _processor_time()
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=False)
    taken = f"{span(_processor_time() - began)} of processor time"
    assert FOUND in done.stdout, done.stdout[-2000:] + done.stderr[-2000:]
    peak = peak_megabytes(done.stdout)
    return Line(measure, f"{peak:.0f} MB", taken, f"{MOST_MEGABYTES} MB", peak < MOST_MEGABYTES)


def _processor_time():
    return os.times().children_user + os.times().children_system


async def _in_the_app(folder, path):
    from tests.tui.driver import drive

    with new_project(folder, practice=True) as project:
        rack = add_rack(project, trunks=1, nodes="1", gpus="8")
        advance(project, rack, until="stress")
        async with drive(project) as ui:
            await ui.open(rack, "stress")
            await ui.press("i")
            await ui.fill(path)
            for _ in range(600):
                if ui.shows(FOUND):
                    return FOUND
                await asyncio.sleep(0.5)
    return "No result."


if __name__ == "__main__":
    print(
        asyncio.run(_in_the_app(Path(sys.argv[1]), sys.argv[2])), Path("/proc/self/status").read_text("ascii")
    )
