"""Has a second process take attachments from a folder while this one checks and judges a great many records.

It is only a head start. The survey of bundles then finds those attachments here, and the usual fetch takes
whatever the second process has left, for any reason, and reports any damage.
"""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from fieldkit.actions.sync import fetcher
from fieldkit.actions.sync.bundles import Bundles
from fieldkit.actions.sync.run import SyncRun
from fieldkit.files import MB
from fieldkit.rules.records.record import Record
from fieldkit.store.sync_state import PendingTask
from fieldkit.sync.remote import is_bucket

LEAST_PACKS, LEAST_BYTES = 4, 200 * MB  # of bundles. With less, a second process gains less than it costs
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {fetcher.__name__} import serve; serve()"
_EXIT_SECONDS = 5


class HeadStart:
    def __init__(self, run: SyncRun) -> None:
        self._run = run
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, packs: int) -> None:
        """Start, if that is worth it and cannot cost the records a slow link or the last of the disk."""
        project, address = self._run.project, self._run.layout.place.address
        if packs < LEAST_PACKS or (os.cpu_count() or 1) < 2 or is_bucket(address):
            return
        bundles = Bundles(self._run).unseen()
        size = sum(entry.size for entry in bundles)
        isolated = "-I" if sys.flags.isolated else "-P"
        line, pipe = [sys.executable, isolated, "-c", _START, *sys.path], subprocess.PIPE
        with suppress(OSError):
            if LEAST_BYTES <= size <= shutil.disk_usage(project.folder).free / 2:
                self._process = subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
                self._tell(fetcher.Errand(project.store.database.path, address, project.id, bundles))

    def want(self, accepted: Iterable[Record]) -> None:
        """A bundle is not signed, so only what these records name is taken from it."""
        if self._process:
            self._tell(bytes.fromhex("".join(file["sha256"] for record in accepted for file in record.files)))

    def _tell(self, message: object) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # it has ended
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError, ValueError, subprocess.TimeoutExpired), process:
                try:
                    self._run.outcome.files_received += int(process.communicate(timeout=_EXIT_SECONDS)[0])
                finally:
                    process.kill()
            self._run.places.end_fetched(PendingTask.ABSENT)
