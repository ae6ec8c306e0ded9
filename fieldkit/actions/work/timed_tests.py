"""Starts and tracks this laptop's timed tests, and recovers those that a dead process left open."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from fieldkit.actions.instruments.manager import Claim, InstrumentManager
from fieldkit.actions.work import attempts
from fieldkit.actions.work.timed_test import Feed, Notice, TimedTest, conclude
from fieldkit.common.errors import NotSaved, Refused
from fieldkit.common.user_input import line
from fieldkit.files import safe_name
from fieldkit.rules.engine.calibration import instrument_id
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.records.record import Record
from fieldkit.rules.steps.shared.timed_samples import Interruption, InterruptionKind, Sample, TimedCheck

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project

STILL_PRESSURISED = "The loop may still be pressurised."
_CLOSING_SECONDS = 10


class _AlreadyRunning(Refused):
    pass


class TimedTests:
    """This process's timed tests. They run in the background, each with its own instrument."""

    def __init__(self, project: "Project", instruments: InstrumentManager) -> None:
        self._project, self._instruments = project, instruments
        self._tests: dict[tuple[str, str], TimedTest] = {}
        self._notices: deque[Notice] = deque()

    @property
    def running(self) -> list[TimedTest]:
        return [test for test in list(self._tests.values()) if not test.ended.is_set()]

    @property
    def any_orphaned(self) -> bool:
        """Whether some test is open that this process is not running."""
        return len(self._project.store.journal.open_starts()) > len(self.running)

    def latest(self, rack: str, step: str) -> TimedTest | None:
        return self._tests.get((rack, step))

    def notices(self) -> Iterator[Notice]:
        """Yield and remove the notices that the technician has not seen yet."""
        while self._notices:
            yield self._notices.popleft()

    def live(
        self,
        rack: str,
        step: str,
        check: TimedCheck,
        readings: Mapping[str, Any],
        instrument: str | InstrumentType,
        *,
        beside: str | InstrumentType | None = None,
        vet: Callable[[Claim], None] | None = None,
        prepare: Callable[[Claim], None] | None = None,
    ) -> TimedTest:
        """Start a test on a live instrument. `readings` is stored in the attempt beside its samples.

        `vet` can refuse the instrument before anything is recorded. `prepare` runs before the first sample.
        """
        with self._new_test(rack, step, check) as test:
            job, started = f"{step} on {test.rack_name}", False
            claim = self._instruments.claim(
                instrument, job, lambda timed: test.hear(timed) if started else None
            )
            test.sensor = test.claim = test.held.enter_context(claim)
            if vet:
                vet(claim)
            if beside:
                test.beside = test.held.enter_context(self._instruments.claim(beside, job))
            used = [(str(one.setup.sort), one.identity.serial) for one in (claim, test.beside) if one]
            began = self._start(test, readings, used)
            if prepare:
                prepare(claim)
            started = True
            test.go(began)
        return test

    def fed(
        self,
        rack: str,
        step: str,
        check: TimedCheck,
        readings: Mapping[str, Any],
        instrument: tuple[InstrumentType, str],
        feed: Feed,
    ) -> TimedTest:
        """Start a test on a registered sensor that is read by other means, such as a CDU's own."""
        with self._new_test(rack, step, check) as test:
            began = self._start(test, readings, [(str(instrument[0]), instrument[1])])
            test.sensor = feed
            test.held.callback(feed.start(test))
            test.go(began)
        return test

    def typed(
        self,
        rack: str,
        step: str,
        check: TimedCheck,
        readings: Mapping[str, Any],
        instrument: tuple[InstrumentType, str],
        reason: str,
        first: Sample,
    ) -> TimedTest:
        """Start a test with typed readings. The clock starts at the first reading."""
        reason = line(reason, "The reason for typing the readings", attempts.MAX_REASON)
        used = [(str(instrument[0]), line(instrument[1], "The serial number"))]
        if not check.unready_fails and (why := check.alarm(first.value) or check.not_ready(first.value)):
            raise Refused(f"It cannot start at this reading. {why}")
        with self._new_test(rack, step, check) as test:
            began = self._start(test, {**readings, "typed": True}, used, reason)
            test.enter(first.value, first.temperature)
            test.go(began)
        return test

    def close(self) -> None:
        running = self.running
        for test in running:
            test.stop(_interruption_text(test.began, "The app was closed."), InterruptionKind.INTERRUPTED)
        for test in running:
            test.ended.wait(_CLOSING_SECONDS)

    @contextmanager
    def _new_test(self, rack: str, step: str, check: TimedCheck) -> Iterator[TimedTest]:
        recover(self._project)
        test = TimedTest(self._project, rack, step, check, self._notices.append)
        try:
            test.held.enter_context(_test_lock(self._project, rack, step))
            yield test
        except BaseException:
            test.held.close()
            raise
        self._tests[rack, step] = test

    def _start(
        self, test: TimedTest, readings: Mapping[str, Any], used: Sequence[tuple[str, str]], note: str = ""
    ) -> Record:
        project = self._project
        with project.writing():
            # Claims do not cover a gauge that is read by eye, or one in another process.
            for other in _open_tests(project):
                busy = {instrument_id(*pair) for pair in other.data["watch"]["instruments"]}
                for sort, serial in used:
                    if other.rack and instrument_id(sort, serial) in busy:
                        raise Refused(
                            f"The {sort} {serial} is in use for {other.data['step']} on "
                            f"{project.plan(other.rack).name}. Wait for it, or use another {sort}."
                        )
            head = {
                "readings": readings,
                "instruments": used,
                "note": note,
                "pressurised": test.check.pressurised,
            }
            return attempts.start(project, test.rack, test.step, instruments=used, timed_test=head)


def recover(project: "Project") -> list[str]:
    """Close every test whose process has died as interrupted, keeping its samples. Returns warnings."""
    warnings = []
    for began in _open_tests(project):
        assert began.rack
        with (
            suppress(_AlreadyRunning),
            _test_lock(project, began.rack, began.data["step"]),
            project.writing(),
        ):
            if began.id not in project.store.journal.open_starts():
                continue  # it ended by itself just now
            entries = project.store.journal.read(began.id)
            times = [Decimal(entry["sample"][0]) for entry in entries if "sample" in entry]
            why = _interruption_text(began, "The app stopped before the end.")
            event = Interruption(max(times, default=Decimal(0)), InterruptionKind.INTERRUPTED, why)
            attempt = conclude(project, began, [*entries, {"event": event.to_data()}])
            warnings.append(
                f"{attempt.step} on {project.plan(began.rack).name} is {attempt.verdict}. {event} "
                "Its readings are kept. Repeat it in full."
            )
    return warnings


def _interruption_text(began: Record, cause: str) -> str:
    return f"{STILL_PRESSURISED} {cause}" if began.data["watch"]["pressurised"] else cause


def _open_tests(project: "Project") -> list[Record]:
    return [began for began in attempts.open_starts(project) if "watch" in began.data]


@contextmanager
def _test_lock(project: "Project", rack: str, step: str) -> Iterator[None]:
    """A file lock held for the whole of a test. The operating system frees it if the process dies."""
    lock = FileLock(project.folder / "watches" / safe_name(f"{rack}-{step}.lock"), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise _AlreadyRunning(
            f"{step} is already under way on {project.plan(rack).name}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise NotSaved(f"Cannot write in {project.folder}: {error.strerror}. Check the disk.") from error
    try:
        yield
    finally:
        lock.release()
