"""The answers of a form that connected instruments give, so that nobody types them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fieldkit.actions.instruments import live_answers
from fieldkit.actions.workstation import Workstation
from fieldkit.common.numbers import MBAR, rounded
from fieldkit.rules.model.readings import Pressure, Temperature
from fieldkit.rules.model.step import Field, Step
from fieldkit.rules.steps.shared.timed_samples import CENTIKELVIN
from fieldkit.tui.text import Text, badge, joined, toned

if TYPE_CHECKING:
    from fieldkit.actions.instruments.manager import Claim, Setup


class LiveAnswers:
    """Watches the instruments that are on a rack. A field with no fresh reading is left to be typed."""

    def __init__(self, project: Workstation, rack: str, step: Step, fields: list[Field]) -> None:
        self._project = project
        self._sorts = {field.name: sort for field in fields if (sort := live_answers.sort_for(step, field))}
        self._fields = {field.name: field for field in fields}
        self._claims: dict[str, Claim] = {}
        self.values: dict[str, str] = {}  # by field, as last shown
        for sort in set(self._sorts.values()):
            if setup := live_answers.on_rack(project, project.instruments, rack, sort):
                self.watch(setup)

    @property
    def wanted(self) -> bool:
        return bool(self._sorts)

    @property
    def waiting(self) -> bool:
        """Whether an instrument is on the rack, and gives no reading."""
        return self._claims.keys() != self.values.keys()

    def watch(self, setup: "Setup") -> None:
        """Take the answers of its type from this instrument, which is on the rack."""
        for name, sort in self._sorts.items():
            if (
                sort == setup.sort
                and name not in self._claims
                and live_answers.in_calibration(self._project, setup)
            ):
                self._claims[name] = self._project.instruments.watch(setup.name)

    def read(self) -> bool:
        """Take the latest readings, and say whether any changed."""
        was, self.values = self.values, {}
        for name, claim in self._claims.items():
            reading = claim.reading
            if isinstance(reading, Pressure):
                self.values[name] = str(rounded(reading.bar, MBAR))
            elif isinstance(reading, Temperature):
                self.values[name] = str(rounded(reading.celsius, CENTIKELVIN))
        return was != self.values

    def release(self) -> None:
        for claim in self._claims.values():
            claim.release()
        self._claims, self.values, self._sorts = {}, {}, {}

    def lines(self) -> Iterator[Text]:
        for name, value in self.values.items():
            field, setup = self._fields[name], self._claims[name].setup
            shown = toned(f"{value} {field.unit}", "live", bold=True)
            yield joined(badge("LIVE", "live"), field.title, shown, by=" ")
            yield joined(
                toned("□", "accent"), f"The {setup.sort} {setup.serial} is on this rack's loop", by=" "
            )

    def note(self) -> str:
        """For the record: where each value came from."""
        setups = ((self._fields[name].title, self._claims[name].setup) for name in self.values)
        return " ".join(f"{title}: read from the {one.sort} {one.serial}." for title, one in setups)
