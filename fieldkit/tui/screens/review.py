"""A rack as its supervisor sees it before signing: the three limits, and the exceptions."""

from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from fieldkit.actions.approvals import asking
from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.signoff import Review, Signed
from fieldkit.common.numbers import plain
from fieldkit.common.reporter import Reporter
from fieldkit.common.text import utc
from fieldkit.rules.engine.states import State
from fieldkit.rules.signoff.cable_checks import in_brief
from fieldkit.rules.signoff.review import tally
from fieldkit.tui.dialogs.supervisor import holds_a_key
from fieldkit.tui.kit import Column, KeyBinding, Label, Rows, Shell, toned

_SHORT = {"level": "Level", "hold": "Drop", "fibre": "Pair"}


class ReviewView(Widget):
    """A rack's worst readings and its exceptions."""

    DEFAULT_CSS = """
    ReviewView { height: 1fr; }
    ReviewView #found { margin-top: 1; }
    ReviewView #chosen { max-height: 2; }
    """

    app: Shell

    def __init__(self) -> None:
        super().__init__()
        self._limits, self._found = Label(), Label(id="found")
        self._cables = Label(tone="muted")
        self._rows = Rows([Column("", 12), Column("", 27), Column("")], on_move=self._moved)
        self._chosen = Label(id="chosen", tone="muted")

    def compose(self) -> ComposeResult:
        yield from (self._limits, self._cables, self._found, self._rows, self._chosen)

    def show(self, review: Review) -> None:
        self._limits.show(
            Content("   ").join(
                Content.assemble(
                    toned(f"{_SHORT[one.name]} ", "muted"),
                    toned(str(one.value), "warn" if one.flags else "strong"),
                    toned(f" of {plain(one.limit)} {one.unit}", "muted"),
                )
                if one.value is not None
                else toned(f"{_SHORT[one.name]} not measured", "warn")
                for one in review.worst
                if one.state is not State.NOT_APPLICABLE
            )
        )
        self._cables.show(in_brief(review.cables))
        again = (
            f" It supersedes revision {review.earlier.number}."
            if review.earlier and not review.blocks
            else ""
        )
        if review.exceptions:
            self._found.show(f"Exceptions: {tally(review.exceptions)}.{again}", "warn")
        else:
            self._found.show(f"No exceptions: nothing failed, typed, marginal or waived.{again}", "pass")
        self._rows.show(
            (
                one,
                [
                    toned(one.sort.upper(), "fail" if one.sort == "failed" else "warn"),
                    f"{one.title} {one.item}".strip(),
                    one.text,
                ],
            )
            for one in review.exceptions
        )
        self._moved()

    def _moved(self) -> None:
        one = self._rows.current
        self._chosen.show(one.text if one else "")

    def keys(self) -> Iterator[KeyBinding]:
        if self._rows.current:
            yield KeyBinding("enter", "Details", self._details)
        yield from self._rows.keys()

    async def _details(self) -> None:
        one = self._rows.current
        who = f"\n\n{one.record.person}, {utc(one.record.when)}" if one.record else ""
        await self.app.tell(f"{one.sort.upper()}  {one.title} {one.item}", one.text + who)


async def sign(app: Shell, reviews: Sequence[Review]) -> None:
    """Sign these racks, with one passphrase for all."""
    project = app.project
    if holds_a_key(project):
        await app.work("Checking the evidence", lambda report: signoff.check(project, reviews, report))
    what = f"{reviews[0].name} as {reviews[0].stage}" if len(reviews) == 1 else f"{len(reviews)} clean racks"
    if not (key := await app.supervisor_if_here(f"Sign {what}")):
        with project.writing():
            requests = [asking.ask_signature(project, one.rack, one.stage) for one in reviews]
        if not requests[1:]:
            await app.show_code(requests[0])
        app.say(f"A supervisor is asked to sign {what}. Sync (F5), so that they have the records.", "warn")
        return

    def each(report: Reporter) -> list[Signed]:
        signed = []
        for done, review in enumerate(reviews):
            report(done, len(reviews))
            signed.append(signoff.sign_reviewed(project, review, key))
        return signed

    signed = await app.work("Signing", each)
    app.say(f"Signed {what}. Sync (F5) to tell the other laptops.", "pass")
    if warnings := dict.fromkeys(warning for one in signed for warning in one.warnings):
        await app.tell("Signed, with warnings", "\n\n".join(warnings), "warn")
