"""What the supervisor's commands are measured beside: the least that they must do, and release 0.1."""

import compileall
import os
import shutil
import sqlite3
from contextlib import closing

from fieldkit.actions.project.paths import DATABASE
from tests.benchmarks.timing import command, script

# In the order that they are stored, with nothing parsed: the key is cut out of the record's bytes.
_HASHES_AND_SIGNATURES = """
import sqlite3, sys
from functools import cache
from hashlib import sha256
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
database, algorithm = sqlite3.connect(sys.argv[1]), ec.ECDSA(hashes.SHA256())
load = cache(lambda key: ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(key)))
for name, content in database.execute("SELECT sha256, content FROM attachment"):
    assert sha256(content).hexdigest() == name
for body, signature in database.execute("SELECT body, signature FROM record"):
    at = body.rindex(b'"key":"') + 7
    load(body[at : at + 66].decode()).verify(signature, b"fieldkit record\\n" + body, algorithm)
"""

_SAME_RECORDS = """
import sqlite3, sys
from pathlib import Path
from fieldkit.actions import derived
from fieldkit.actions.project import Project
from fieldkit.store.database import Database
folder = Path(sys.argv[2])
Database(folder / "fieldkit.db", create=True).close()
copy = sqlite3.connect(folder / "fieldkit.db")
copy.execute("PRAGMA journal_mode = OFF")  # for the copy only: the log would write it all twice
copy.execute("ATTACH ? AS today", (sys.argv[1],))
with copy:
    for table in ("record", "attachment", "preference"):
        copy.execute(f"INSERT INTO main.{table} SELECT * FROM today.{table}")
copy.close()
database = Database(folder / "fieldkit.db")
assert database.sql("PRAGMA journal_mode")[0][0] == "wal"
with Project(folder, database=database) as project:
    derived.rebuild(project)
"""


def hashes_and_signatures(folder):
    """The cost of the SHA-256 of every attachment and one signature check for each record, on one core."""
    return script(_HASHES_AND_SIGNATURES, folder / DATABASE)


class Release:
    """A checkout of release 0.1, which cannot open today's schema."""

    def __init__(self, checkout, scratch):
        (assets := scratch / "release").mkdir(exist_ok=True)
        if not (link := assets / "fieldkit_assets").exists():
            link.symlink_to(checkout.resolve() / "assets")
        self._path = os.pathsep.join(map(str, (checkout.resolve(), assets)))
        compileall.compile_dir(checkout / "fieldkit", quiet=1)

    def with_records_of(self, folder, copy):
        """A project of its own, with the same keys, and the same records and attachments in their order."""
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(f"{DATABASE}*"))
        script(_SAME_RECORDS, folder / DATABASE, copy, path=self._path)
        os.sync()
        return copy

    def counts(self, folder):
        """Of records and attachments. Opening the project here would upgrade it."""
        query = "SELECT (SELECT count(*) FROM record), (SELECT count(*) FROM attachment)"
        with closing(sqlite3.connect(folder / DATABASE)) as database:
            return database.execute(query).fetchone()

    def command(self, folder, *words):
        return command(folder, *words, path=self._path)
