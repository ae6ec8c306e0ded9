"""A signature's step: the review, and one key to sign."""

from collections.abc import Iterator
from functools import cached_property

from textual.app import ComposeResult

from fieldkit.actions.outputs import signoff
from fieldkit.rules.signoff.witnessing import countersigners
from fieldkit.tui.kit import KeyBinding, Label, Panel, toned
from fieldkit.tui.screens.customer import accept_rack
from fieldkit.tui.screens.handover import save_report
from fieldkit.tui.screens.review import ReviewView, sign


class SignPanel(Panel):
    """Shows the review, and signs the rack."""

    compact = True
    stays = True
    _review: signoff.Review | None = None

    @cached_property
    def view(self) -> ReviewView:
        return ReviewView()

    @cached_property
    def _accepted(self) -> Label:
        return Label()

    def compose(self) -> ComposeResult:
        yield from (self._accepted, self.view)

    def update(self) -> None:
        self._review = signoff.review(self.project, self.rack, self.step.role)
        self.view.show(self._review)
        held = countersigners(self.project.progress(self.rack), self.step.role)
        self._accepted.display = bool(held)
        if held:
            more = f", and {len(held) - 1} more" if held[1:] else ""
            self._accepted.show(toned(f"Countersigned by {held[0].who} ({held[0].proof}){more}.", "pass"))

    def keys(self) -> Iterator[KeyBinding]:
        review = self._review
        if review and not review.blocks:
            yield KeyBinding("y", "Sign", lambda: sign(self.app, [review]), confirms=True)
        if review and review.earlier and review.earlier.current:
            yield KeyBinding("c", "Countersign", lambda: accept_rack(self.app, self.rack, self.step.role))
        yield KeyBinding("d", "Save PDF", lambda: save_report(self.app, self.rack, self.step.role))
        yield from self.view.keys()


PANEL: type[Panel] = SignPanel
