"""The racks that wait for a signature, and what a scanned sign-off stands for."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.signoff import Review
from fieldkit.common.text import utc
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.review import tally
from fieldkit.rules.signoff.revisions import latest
from fieldkit.rules.signoff.witnessing import acceptances
from fieldkit.tui.kit import Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, toned
from fieldkit.tui.screens.review import ReviewView, sign


class ReadyToSignPage(Page):
    """Lists the racks that wait for a signature."""

    heading = "Review and sign"
    help = (
        "These racks have passed every step before a signature. Clean ones can be signed together, with one "
        "passphrase. Open any other to read its exceptions, and sign it there."
    )

    def __init__(self, reviews: list[Review]) -> None:
        super().__init__()
        self._reviews = reviews
        self._rows = Rows(
            [Column("Rack", 16), Column("To sign as", 10), Column("Exceptions")],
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
                    one.stage,
                    toned(tally(one.exceptions) or "None", "pass" if one.clean else "warn"),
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
        yield from self._rows.keys()

    def _open(self, review: Review) -> None:
        self.app.show(ReviewPage(review))


class ReviewPage(Page):
    """Shows one rack for review, and signs it."""

    help = "The worst readings against their limits, then everything that was not a plain pass."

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
