"""A whole project out to an empty stick and into a new laptop; and the files that syncs leave on a stick."""

import os
import shutil
import sqlite3
from contextlib import closing

from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.sync import syncing
from fieldkit.actions.sync.create import assemble
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from tests.benchmarks.growth import LINEAR, MEGABYTES
from tests.benchmarks.projects import opened
from tests.benchmarks.timing import Cost, Line, command, script
from tests.support import PASSPHRASE

MOST_TIMES, MOST_FILES = 1.5, 20
_RECORDS_A_SYNC = 12

# The untarred files are not flushed, and no record is parsed: its key is cut out of its bytes.
_REFERENCE = """
import os, subprocess, sys
from functools import cache
from hashlib import file_digest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
source, archive, target = sys.argv[1:]
subprocess.run(["tar", "-cf", archive, "-C", source, "."], check=True)
with open(archive, "rb+") as file:
    os.fsync(file.fileno())
    file_digest(file, "sha256")
os.mkdir(target)
subprocess.run(["tar", "-xf", archive, "-C", target], check=True)
algorithm = ec.ECDSA(hashes.SHA256())
load = cache(lambda key: ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(key)))
for line in open(f"{target}/records", "rb"):
    signature, _, body = line[:-1].partition(b" ")
    at = body.rindex(b'"key":"') + 7
    key = load(body[at : at + 66].decode())
    key.verify(bytes.fromhex(signature.decode()), b"fieldkit record\\n" + body, algorithm)
"""


def _reference(projects, racks):
    (source := projects.scratch / "files").mkdir()
    with closing(sqlite3.connect(projects.finished(racks) / DATABASE)) as database:
        for name, content in database.execute("SELECT sha256, content FROM attachment"):
            (source / name[:2]).mkdir(exist_ok=True)
            (source / name[:2] / name).write_bytes(content)
        with (source / "records").open("wb") as file:
            rows = database.execute("SELECT signature, body FROM record")
            file.writelines(b"%s %s\n" % (signature.hex().encode(), body) for signature, body in rows)
    os.sync()
    cost = script(_REFERENCE, source, projects.scratch / "files.tar", projects.scratch / "untarred")
    projects.clear()
    return cost


def newcomer(project, folder):
    """A laptop that was admitted, and holds no rack yet."""
    key = SigningKey()
    joining = Record.make(
        key, project=project.id, rack=None, kind=RecordKind.JOIN, data={}, person="Deputy",
        time=project.clock.now(), parents=project.state.dag.heads, endorser=project.unlock(PASSPHRASE),
    )  # fmt: skip
    assemble(folder, key, [*project.store.records.of(None), joining]).close()
    return folder


def sizes_on(stick):
    return [path.stat().st_size for path in stick.rglob("*") if path.is_file()]


def _out_and_in(projects, racks):
    first, stick = projects.copy(racks), projects.scratch / "stick"
    with opened(first) as project:
        second = newcomer(project, projects.scratch / "second")
        listed, files = project.racks(), project.store.attachments.last_seq()
    out = command(first, "sync", stick)
    shutil.rmtree(first)
    os.sync()
    into = command(second, "sync", stick)
    with opened(second) as project:
        assert (project.racks(), project.store.attachments.last_seq()) == (listed, files)
    sizes, database = sizes_on(stick), (second / DATABASE).stat().st_size
    projects.clear()
    return out, into, sizes, database


def _files(title, count, racks):
    result = f"{count:,} = {count / racks:.1f} a rack"
    return Line(f"{title}, {racks} racks", result, "", str(MOST_FILES), count <= MOST_FILES * racks)


def at_one_size(projects, racks):
    """Yields the lines, and returns the cost of out and in together."""
    reference = _reference(projects, racks)
    out, into, sizes, database = _out_and_in(projects, racks)
    both = Cost(out.wall + into.wall, out.cpu + into.cpu, max(out.megabytes, into.megabytes))
    for title, cost in (("out", out), ("in", into)):
        holds = cost.megabytes < MEGABYTES
        yield Line(f"First sync {title}, {racks} racks", str(cost), "", f"{MEGABYTES} MB", holds)
    times = both.wall / reference.wall
    yield Line(
        f"First sync, out and in, {racks} racks",
        f"{both.wall:.1f} s = {times:.2f}x; CPU {both.cpu / reference.cpu:.2f}x",
        f"tar and checks: {reference.cpu:.1f} s CPU, {reference.wall:.1f} s",
        f"{MOST_TIMES}x",
        times <= MOST_TIMES,
    )
    yield _files("Files after a first sync", len(sizes), racks)
    yield Line("  the largest", f"{max(sizes) / 1e6:.0f} MB", "", "4 GB", max(sizes) < 2**32)
    yield Line(f"Disk, {racks} racks", f"laptop {database / 1e9:.2f} GB, stick {sum(sizes) / 1e9:.2f} GB")
    return both


def compare(projects):
    usual = yield from at_one_size(projects, projects.usual)
    large = yield from at_one_size(projects, projects.large)
    times = large.cpu / usual.cpu
    yield Line("First sync, growth at ten times", f"{times:.1f}x CPU", "", f"{LINEAR}x", times <= LINEAR)


def everyday(projects):
    """The usual project's work again, in the order it was done, with a sync after every few records."""
    stick, most, syncs = projects.scratch / "stick", 0, 0
    with (
        opened(projects.finished(projects.usual)) as done,
        opened(newcomer(done, projects.scratch / "data")) as laptop,
    ):
        for after in range(0, done.version, _RECORDS_A_SYNC):
            records = [record for _, record in done.store.records.after(after, _RECORDS_A_SYNC)]
            keys = [file["sha256"] for record in records for file in record.files]
            with laptop.store.database.writing():  # a merge would spend minutes on the racks' progress
                laptop.store.attachments.add({key: done.store.attachments.read(key) for key in keys})
                laptop.store.records.add([record for record in records if record.rack])
            assert not syncing.sync(laptop, str(stick)).error
            most, syncs = max(most, len(sizes_on(stick))), syncs + 1
        assert syncing.only_here(laptop) == syncing.OnlyHere(0, 0, None)
    yield _files(f"Most files in {syncs:,} small syncs", most, projects.usual)
