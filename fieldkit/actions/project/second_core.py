"""Shares long work on a project between this process and a second one, which can only read.

Whatever the second process does not finish, for any reason, is done here. So errors are raised here too.
`multiprocessing` is not used: it cannot start a process once Textual has replaced standard error.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from heapq import heappop, heappush
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO, Generic, TypeVar

from fieldkit.actions.project.project import Project

Task = TypeVar("Task")
Result = TypeVar("Result")

LEAST_RACKS = 6  # with fewer, the work is over before a second process has started
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_EXIT_SECONDS = 5
# The second process is idle until its answer is read, and each pipeful of it waits this long for the GIL.
_SWITCH_SECONDS = 0.0002
_PIPE_BYTES = 1 << 20  # the most that Linux allows. Other systems ignore it
_serving = threading.Event()


def in_order(
    project: Project,
    work: Callable[[Project, Task], Result],
    tasks: Sequence[Task],
    *,
    racks: int,
    ahead: int = sys.maxsize,
) -> Generator[Result, None, None]:
    """Yield each task's result, with at most `ahead` of them in memory. Close it to end the second process.

    `work`, the tasks and the results are pickled. `racks` is the size of the whole job.
    """
    share = _Share(project, work, tasks, ahead)
    try:
        if racks >= LEAST_RACKS and (os.cpu_count() or 1) > 1:
            share.start()
        for number in range(len(tasks)):
            yield share.result(number)
    finally:
        share.stop()


def leave_to_first() -> None:
    """Call before a task writes to the project or reaches out to a place."""
    if _serving.is_set():
        raise PermissionError("the second process only reads")


class _Share(Generic[Task, Result]):
    def __init__(
        self, project: Project, work: Callable[[Project, Task], Result], tasks: Sequence[Task], ahead: int
    ) -> None:
        self._project, self._work, self._tasks, self._ahead = project, work, tasks, ahead
        self._changed = threading.Condition()
        self._open = list(range(len(tasks)))  # a heap of the tasks that nobody has taken
        self._handed_back: set[int] = set()
        self._results: dict[int, Result | Exception] = {}
        self._wanted, self._stopped = 0, False
        self._process: subprocess.Popen[bytes] | None = None
        self._usual_switch = sys.getswitchinterval()
        self._feeder = threading.Thread(target=self._feed, name="second core", daemon=True)

    def start(self) -> None:
        isolated = "-I" if sys.flags.isolated else "-P"
        line = [sys.executable, isolated, "-c", _START, str(self._project.folder), *sys.path]
        with suppress(OSError):
            pipe, none = subprocess.PIPE, subprocess.DEVNULL
            self._process = subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=none, pipesize=_PIPE_BYTES)
            self._feeder.start()
            sys.setswitchinterval(_SWITCH_SECONDS)

    def result(self, number: int) -> Result:
        while True:
            with self._changed:
                self._wanted = number
                self._changed.notify_all()
                # With a timeout, since Ctrl-C does not end a plain wait on Windows.
                if not self._changed.wait_for(lambda: number in self._results or self._has_work(), 0.2):
                    continue
                if number in self._results:
                    break
                mine = heappop(self._open)
            try:
                self._results[mine] = self._work(self._project, self._tasks[mine])
            except Exception as error:  # an earlier task's result may explain it
                self._results[mine] = error
        if isinstance(result := self._results.pop(number), Exception):
            raise result
        return result

    def _has_work(self) -> bool:
        return bool(self._open) and self._open[0] - self._wanted < self._ahead

    def _feed(self) -> None:
        assert self._process and self._process.stdin and self._process.stdout
        asks, answers = self._process.stdin, self._process.stdout
        with suppress(Exception):  # it has ended, and the rest is done without it
            pickle.load(answers)  # it has started
            while (number := self._take()) is not None:
                answer = ()
                try:
                    pickle.dump((self._work, self._tasks[number]), asks)
                    asks.flush()
                    answer = pickle.load(answers)
                finally:
                    self._settle(number, answer)

    def _take(self) -> int | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._stopped or (self._has_work() and self._open[0] not in self._handed_back)
            )
            return None if self._stopped else heappop(self._open)

    def _settle(self, number: int, answer: tuple[Result, ...]) -> None:
        with self._changed:
            if answer:
                self._results[number] = answer[0]
            else:
                self._handed_back.add(number)
                heappush(self._open, number)
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        if self._process:
            sys.setswitchinterval(self._usual_switch)
            self._process.kill()
            self._feeder.join(_EXIT_SECONDS)
            with suppress(OSError), self._process:  # closes the pipes, and waits
                pass


def serve(folder: str) -> None:
    """The second process: do each task that arrives, and end at once when the first process does."""
    # On Windows, loading a library hangs while another thread reads standard input itself.
    asks, answers = (os.fdopen(os.dup(number), mode) for number, mode in ((0, "rb"), (1, "wb")))
    for number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    tasks: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(asks, tasks), daemon=True).start()
    gc.set_threshold(50_000)
    _serving.set()
    project = Project(Path(folder))
    project.store.database.sql("PRAGMA query_only = ON")
    answer: tuple[Any, ...] = ()
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        work, task = tasks.get()
        try:
            answer = (work(project, task),)
        except Exception:
            answer = ()


def _listen(asks: BinaryIO, tasks: SimpleQueue[Any]) -> None:
    try:
        while True:
            tasks.put(pickle.load(asks))
    finally:
        os._exit(0)
