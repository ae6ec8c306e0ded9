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
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.review import tally
from fieldkit.tui.dialogs.supervisor import holds_a_key
from fieldkit.tui.kit import Column, KeyBinding, Label, Rows, Shell, Text, Tone, toned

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
        self._rows = Rows([Column("", 13), Column("", 26), Column("")], on_move=self._moved)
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
        self._cables.show("\n".join(filter(None, (in_brief(review.cables), *review.extras))))
        again = (
            f" It supersedes revision {review.earlier.number}."
            if review.earlier and not review.blocks
            else ""
        )
        found = review.findings
        if found.standing:
            said = toned(f"Exceptions: {tally(found.standing)}.", "warn")
        elif found.corrected:
            said = toned("No exceptions: nothing is open or waived.", "pass")
        else:
            said = toned("No exceptions: nothing failed, typed, marginal or waived.", "pass")
        mended = toned(f" {len(found.corrected)} found and corrected." if found.corrected else "", "pass")
        self._found.show(Content.assemble(said, mended, again))
        self._rows.show((one, cells(one)) for one in found)
        self._moved()

    def _moved(self) -> None:
        one = self._rows.current
        self._chosen.show(f"{one.text} {one.remedy}" if one else "")

    def keys(self) -> Iterator[KeyBinding]:
        if self._rows.current:
            yield KeyBinding("enter", "Details", lambda: details(self.app, self._rows.current))
        yield from self._rows.keys()


def cells(one: SignoffException) -> list[Text]:
    """A finding's word, place and text, for a list."""
    tone: Tone = "pass" if one.corrected else "fail" if one.sort == "failed" else "warn"
    return [toned(one.word.upper(), tone), f"{one.title} {one.item}".strip(), one.text]


async def details(app: Shell, one: SignoffException) -> None:
    who = f"{one.record.person}, {utc(one.record.when)}" if one.record else ""
    text = "\n\n".join(filter(None, (one.text, one.remedy, who)))
    await app.tell(f"{one.word.upper()}  {one.title} {one.item}", text)


async def sign(app: Shell, reviews: Sequence[Review]) -> None:
    """Sign these racks, with one passphrase for all."""
    project = app.project
    if holds_a_key(project):
        await app.work("Checking the evidence", lambda report: signoff.check(project, reviews, report))
    several = f"{len(reviews)} {'clean ' * all(one.clean for one in reviews)}racks"
    what = f"{reviews[0].name} as {reviews[0].stage}" if len(reviews) == 1 else several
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
