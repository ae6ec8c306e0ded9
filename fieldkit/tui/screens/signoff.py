"""The racks that wait for a signature, and what a scanned sign-off stands for."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.signoff import Review
from fieldkit.common.text import counted, utc, wave_name
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.revisions import latest
from fieldkit.rules.signoff.witnessing import acceptances
from fieldkit.tui.kit import Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Text, toned
from fieldkit.tui.screens.review import ReviewView, cells, details, sign


class ReadyToSignPage(Page):
    """Lists the racks that wait for a signature."""

    heading = "Review and sign"
    help = (
        "These racks have passed every step before a signature. Clean ones can be signed together, with one "
        "passphrase. Open any other to read its exceptions, and sign it there, or press w to read and sign a "
        "whole wave."
    )

    def __init__(self, reviews: list[Review]) -> None:
        super().__init__()
        self._reviews = reviews
        self._rows = Rows(
            [Column("Rack", 16), Column("Wave", 8), Column("To sign as", 10), Column("Exceptions")],
            empty="No rack waits for a signature.",
        )

    def body(self) -> ComposeResult:
        yield self._rows

    def update(self) -> None:
        signed = {rack.id: rack.signed for rack in self.project.racks()}
        self._reviews = [one for one in self._reviews if signed.get(one.rack) != one.stage]
        self._rows.show(
            (
                one.rack,
                [
                    one.name,
                    one.wave,
                    one.stage,
                    toned(
                        str(one.findings).removeprefix("no exceptions; ") if one.findings else "None",
                        "warn" if one.findings.standing else "pass",
                    ),
                ],
            )
            for one in self._reviews
        )

    def keys(self) -> Iterator[KeyBinding]:
        if clean := [one for one in self._reviews if one.clean]:
            yield KeyBinding("y", f"Sign {len(clean)} clean", lambda: sign(self.app, clean), confirms=True)
        for one in self._reviews:
            if one.rack == self._rows.current:
                yield KeyBinding("enter", "Review", partial(self._open, one))
                if one.wave:
                    yield KeyBinding("w", "Its wave", partial(self._open_wave, one))
        yield from self._rows.keys()

    def _open(self, review: Review) -> None:
        self.app.show(ReviewPage(review))

    async def _open_wave(self, one: Review) -> None:
        look = partial(signoff.of_wave, self.project, one.wave, one.stage)
        self.app.show(WavePage(one.wave, one.stage, *await self.app.work("Reviewing the wave", look)))


class WavePage(Page):
    """Lists what was found on every rack of a wave, and signs those that are ready."""

    help = (
        "Each rack that is ready, with its exceptions and what was found and corrected. One passphrase signs "
        "them all. The racks at the end are not ready, and are left as they are."
    )

    def __init__(self, wave: str, stage: str, reviews: list[Review], left: dict[str, str]) -> None:
        super().__init__()
        self.heading = f"Sign {wave_name(wave)} as {stage}"
        self._reviews, self._left, self._said = reviews, left, Label()
        self._rows = Rows([Column("Rack", 10), Column("Found", 13), Column("Where", 20), Column("What")])

    def body(self) -> ComposeResult:
        yield from (self._said, self._rows)

    def update(self) -> None:
        rows: list[tuple[object, list[Text]]] = []
        for review in sorted(self._reviews, key=lambda one: (not one.findings.standing, not one.findings)):
            rows += ((one, [review.name, *cells(one)]) for one in review.findings)
            if not review.findings:
                rows.append((review.name, [review.name, toned("CLEAN", "pass"), "", ""]))
        rows += ((name, [name, toned("NOT NOW", "muted"), "", why]) for name, why in self._left.items())
        self._rows.show(rows)
        excepted = sum(bool(one.findings.standing) for one in self._reviews)
        self._said.show(
            f"{counted(len(self._reviews), 'rack')} to sign, {excepted or 'none'} with exceptions."
            + (f" {len(self._left)} not to be signed now." if self._left else ""),
            "warn" if excepted else "pass",
        )

    def keys(self) -> Iterator[KeyBinding]:
        if self._reviews:
            yield KeyBinding("y", f"Sign {len(self._reviews)}", self._sign, confirms=True)
        if isinstance(one := self._rows.current, SignoffException):
            yield KeyBinding("enter", "Details", partial(details, self.app, one))
        elif one in self._left:
            yield KeyBinding("enter", "Details", partial(self.app.tell, one, self._left[one]))
        yield from self._rows.keys()

    async def _sign(self) -> None:
        await sign(self.app, self._reviews)
        self.close()


class ReviewPage(Page):
    """Shows one rack for review, and signs it."""

    help = "The worst readings against their limits, then the exceptions, then what was found and corrected."

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._view, self._blocks = review, ReviewView(), Label(tone="fail")
        self.heading = f"Sign {review.name} as {review.stage}"

    def body(self) -> ComposeResult:
        yield from (self._view, self._blocks)

    def rack_in_view(self) -> str:
        return self._review.rack

    def update(self) -> None:
        self._review = signoff.review(self.project, self._review.rack, self._review.stage)
        self._view.show(self._review)
        self._blocks.show(" ".join(self._review.blocks))

    def keys(self) -> Iterator[KeyBinding]:
        if not self._review.blocks:
            yield KeyBinding("y", "Sign", self._sign, confirms=True)
        yield from self._view.keys()

    async def _sign(self) -> None:
        await sign(self.app, [self._review])
        self.close()


async def open_waiting(app: Shell) -> None:
    """Review every rack, and list those that are ready to sign."""
    app.show(
        ReadyToSignPage(
            await app.work("Reviewing the racks", lambda report: signoff.waiting(app.project, report=report))
        )
    )


async def look_up(app: Shell, signoff_id: str) -> None:
    """Say whether a scanned sign-off still holds."""
    revision = signoff.scanned(app.project, signoff_id)
    if revision is None:
        text = f"This laptop knows no sign-off {ids.code(signoff_id)}. Sync, and scan it again."
        await app.tell("UNKNOWN sign-off", text, "warn")
        return
    record = revision.signature.record
    lines = [
        signoff.verdict(revision),
        f"Signed by {record.person} on {utc(record.when)}.",
        f"Key fingerprint: {fingerprint(revision.signer)}",
    ]
    progress = app.project.progress(record.rack or "")
    lines += (one.told(progress.history) for one in acceptances(progress) if one.revision.id == revision.id)
    newest = latest(progress)
    if newest and newest.id != revision.id:
        lines.append(f"The latest is {newest.stage}, revision {newest.number} ({ids.code(newest.id)}).")
    word = "CURRENT" if revision.current else "SUPERSEDED"
    await app.tell(f"{word} sign-off", "\n\n".join(lines), "pass" if revision.current else "fail")


MENU = [MenuItem("Review and sign", open_waiting, "Supervisor", "The racks that wait for a signature")]
