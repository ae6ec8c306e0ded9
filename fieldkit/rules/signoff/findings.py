"""Draws the line between what was found and corrected, and what is still open, waived or in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import PunchItem
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.signoff.cable_checks import cable_checks
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.review import for_review, tally
from fieldkit.rules.signoff.wording import in_words, step_title

STANDING, CORRECTED = "Exceptions: open, waived or in doubt", "Found and corrected"

_USERS_WORDS = ("punch", "waiver", "typed", "deviation", "replaced", "voided", "port")


@dataclass(frozen=True)
class RackFindings:
    """Everything in a run that was not a plain pass, as people are shown it."""

    standing: Sequence[SignoffException] = ()  # most serious first
    corrected: Sequence[SignoffException] = ()

    def __iter__(self) -> Iterator[SignoffException]:
        return iter((*self.standing, *self.corrected))

    def __len__(self) -> int:
        return len(self.standing) + len(self.corrected)

    def __str__(self) -> str:
        """Such as "1 waiver; 3 found and corrected"."""
        mended = f"; {len(self.corrected)} found and corrected" if self.corrected else ""
        return (tally(self.standing) or "no exceptions") + mended


def findings(progress: RackProgress, exceptions: Sequence[SignoffException] | None = None) -> RackFindings:
    """The review's exceptions, with the closed punch items and wrong ports, which are none."""
    found = [_worded(progress, one) for one in (for_review(progress) if exceptions is None else exceptions)]
    found += (*_closed_items(progress), *_wrong_ports(progress))
    standing = sorted((one for one in found if not one.corrected), key=lambda one: _urgency(progress, one))
    return RackFindings(standing, [one for one in found if one.corrected])


def _urgency(progress: RackProgress, one: SignoffException) -> int:
    """What is still open goes before what was decided, in case a page holds only the first few."""
    step = progress.steps.get(one.step)
    if one.sort in ("failed", "inconclusive") and step and not step.done:
        return 0
    return 1 if one.sort in ("punch", "port", "source") else 2


def punch_items(progress: RackProgress) -> list[PunchItem]:
    """Every item, except those closed before this run began."""
    history = progress.history
    before = history.dag.reach(run.id for run in history.run.records) if history.run.number > 1 else 0
    return [one for one in history.punch.items if not one.closed or history.dag.mask(one.records) & ~before]


def _worded(progress: RackProgress, one: SignoffException) -> SignoffException:
    attempt = progress.history.attempts.get(one.record.id) if one.record else None
    # Logs fill unnamed slots in any order, so node-03 alone would be read as the third tray.
    unnamed = one.item in progress.plan.nodes
    if attempt and unnamed and (host := attempt.readings.get("host")) and host != one.item:
        one = replace(one, item=f"{host} ({one.item})")
    reported = one.record and one.record.data.get("source") == Source.REPORT
    if reported or one.sort in _USERS_WORDS:
        return one
    return replace(one, text=in_words(one.text, progress.procedure))


def _closed_items(progress: RackProgress) -> Iterator[SignoffException]:
    for item in punch_items(progress):
        if item.closed:
            text = f"Grade {item.grade}: {item.text.rstrip('.')}."
            who = {"Fixed": item.fixed_by, "Closed": item.closing.person if item.closing else ""}
            remedy = " ".join(f"{verb} by {person}." for verb, person in who.items() if person)
            title = step_title(progress.procedure, item.step)
            yield SignoffException("punch", item.step, item.id, text, item.records[-1], title, True, remedy)


def _wrong_ports(progress: RackProgress) -> Iterator[SignoffException]:
    for checks in cable_checks(progress):
        for one in checks.wrong:
            remedy = f"Scanned in its own port by {one.put_right.person}." if one.put_right else ""
            step, name = checks.step, one.cable.name
            yield SignoffException(
                "port", step.id, name, str(one), one.record, step.title, bool(remedy), remedy
            )
