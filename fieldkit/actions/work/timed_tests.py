"""Starts and tracks this laptop's timed tests, and recovers those that a dead process left open."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from fieldkit.actions.instruments.manager import Claim, InstrumentManager
from fieldkit.actions.work import attempts
from fieldkit.actions.work.timed_test import Notice, TimedTest, conclude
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


class _Taken(Refused):
    pass


class TimedTests:
    """This process's timed tests. They run in the background, each with its own instrument."""

    def __init__(self, project: "Project", instruments: InstrumentManager) -> None:
        self._project, self._instruments = project, instruments
        self._watches: dict[tuple[str, str], TimedTest] = {}
        self._notices: deque[Notice] = deque()

    @property
    def running(self) -> list[TimedTest]:
        return [watch for watch in list(self._watches.values()) if not watch.ended.is_set()]

    @property
    def any_orphaned(self) -> bool:
        """Whether some test is open that this process is not running."""
        return len(self._project.store.journal.open_starts()) > len(self.running)

    def latest(self, rack: str, step: str) -> TimedTest | None:
        return self._watches.get((rack, step))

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
        bench = self._instruments
        with self._making(rack, step, check) as watch:
            job, started = f"{step} on {watch.rack_name}", False
            claim = bench.claim(instrument, job, lambda timed: watch.hear(timed) if started else None)
            watch.claim = watch.held.enter_context(claim)
            if vet:
                vet(claim)
            if beside:
                watch.beside = watch.held.enter_context(bench.claim(beside, job))
            used = [(str(one.setup.sort), one.identity.serial) for one in (claim, watch.beside) if one]
            began = self._start(watch, readings, used)
            if prepare:
                prepare(claim)
            started = True
            watch.go(began)
        return watch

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
        with self._making(rack, step, check) as watch:
            began = self._start(watch, {**readings, "typed": True}, used, reason)
            watch.enter(first.value, first.temperature)
            watch.go(began)
        return watch

    def close(self) -> None:
        running = self.running
        for watch in running:
            watch.stop(_left(watch.began, "The app was closed."), InterruptionKind.INTERRUPTED)
        for watch in running:
            watch.ended.wait(_CLOSING_SECONDS)

    @contextmanager
    def _making(self, rack: str, step: str, check: TimedCheck) -> Iterator[TimedTest]:
        recover(self._project)
        watch = TimedTest(self._project, rack, step, check, self._notices.append)
        try:
            watch.held.enter_context(_alive(self._project, rack, step))
            yield watch
        except BaseException:
            watch.held.close()
            raise
        self._watches[rack, step] = watch

    def _start(
        self, watch: TimedTest, readings: Mapping[str, Any], used: Sequence[tuple[str, str]], note: str = ""
    ) -> Record:
        project = self._project
        with project.writing():
            # Claims do not cover a gauge that is read by eye, or one in another process.
            for other in _open_watches(project):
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
                "pressurised": watch.check.pressurised,
            }
            return attempts.start(project, watch.rack, watch.step, instruments=used, timed_test=head)


def recover(project: "Project") -> list[str]:
    """Close every test whose process has died as interrupted, keeping its samples. Returns warnings."""
    warnings = []
    for began in _open_watches(project):
        assert began.rack
        with suppress(_Taken), _alive(project, began.rack, began.data["step"]), project.writing():
            if began.id not in project.store.journal.open_starts():
                continue  # it ended by itself just now
            entries = project.store.journal.read(began.id)
            times = [Decimal(entry["sample"][0]) for entry in entries if "sample" in entry]
            why = _left(began, "The app stopped before the end.")
            event = Interruption(max(times, default=Decimal(0)), InterruptionKind.INTERRUPTED, why)
            attempt = conclude(project, began, [*entries, {"event": event.to_data()}])
            warnings.append(
                f"{attempt.step} on {project.plan(began.rack).name} is {attempt.verdict}. {event} "
                "Its readings are kept. Repeat it in full."
            )
    return warnings


def _left(began: Record, cause: str) -> str:
    return f"{STILL_PRESSURISED} {cause}" if began.data["watch"]["pressurised"] else cause


def _open_watches(project: "Project") -> list[Record]:
    return [began for began in attempts.open_starts(project) if "watch" in began.data]


@contextmanager
def _alive(project: "Project", rack: str, step: str) -> Iterator[None]:
    """A file lock held for the whole of a test. The operating system frees it if the process dies."""
    lock = FileLock(project.folder / "watches" / safe_name(f"{rack}-{step}.lock"), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise _Taken(
            f"{step} is already under way on {project.plan(rack).name}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise NotSaved(f"Cannot write in {project.folder}: {error.strerror}. Check the disk.") from error
    try:
        yield
    finally:
        lock.release()
