"""One fibre's result, as a table or a loss tester's file gives it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from fieldkit.common.errors import BadInput
from fieldkit.readers.column_choices import Choice, Question
from fieldkit.rules.model.plan import polarity_in
from fieldkit.rules.steps.fibre.shots import Shot, Stated, WholeLink
from fieldkit.rules.steps.fibre.whole_link import reference_in

DECLARED = ("reference", "found_polarity")  # what a person may say of a loss tester's results
UNKNOWN = "unknown"


@dataclass
class Result:
    """The losses of one fibre at one wavelength, from one end."""

    where: str  # its first row, for messages
    rack: str
    trunk: str
    fibre: int
    nm: int | None
    end: str
    serial: str
    by_pair: dict[int, int | None] = field(default_factory=dict)
    link: WholeLink | None = None  # in place of `by_pair`
    stated: Stated = field(default_factory=Stated)
    taken: int = 0  # in Unix seconds, if the file dates it
    error: str = ""  # that its own row reports
    valid: bool = True  # if not, the link's loss is only a number, which can neither pass nor fail
    doubt: str = ""  # about the whole file
    question: Question | None = None  # for a doubt that a person can settle
    header: str = ""  # identifies its table's columns

    @property
    def losses(self) -> tuple[int | None, ...] | None:
        if self.link:
            return None
        return tuple(self.by_pair.get(pair) for pair in range(1, max(self.by_pair) + 1))

    def shot(self, nm: int) -> Shot:
        """The result in the form that is judged. `nm` stands in if it gives no wavelength."""
        return Shot(
            self.fibre,
            self.nm or nm,
            self.end,
            losses=self.losses,
            link=self.link if self.valid or not self.link else replace(self.link, loss=None),
            serial=self.serial,
            flaw=self.error or self.doubt,
            stated=self.stated,
            taken=self.taken,
        )


def declared_in(choice: Choice) -> tuple[str, str]:
    """Parse the reference and the polarity that a person gave. Each is empty if not given."""
    reference, polarity = (choice.get(name, "").lower().removeprefix(UNKNOWN) for name in DECLARED)
    if reference and not reference_in(reference):
        raise BadInput(f"reference is {reference[:40]!r}. Use 1-cord, 2-cord or 3-cord.")
    if polarity and not polarity_in(polarity):
        raise BadInput(f"found_polarity is {polarity[:40]!r}. Use A, B or C.")
    return reference_in(reference), polarity_in(polarity)


def declare(results: Iterable[Result], choice: Choice) -> None:
    """Add what a person says to whole-link results. It never improves on what their file says."""
    reference, polarity = declared_in(choice)
    for result in results:
        if not (link := result.link):
            continue
        notes = [result.stated.note] if result.stated.note else []
        if reference > link.reference:
            notes.append(f"the {reference} reference is as declared")
            link = replace(link, reference=reference)
        elif reference and reference != link.reference:
            notes.append(f"the file says {link.reference}, so reference={reference} was not used")
        if polarity and not link.polarity:
            notes.append(f"polarity {polarity} is as declared")
            link = replace(link, polarity=polarity)
        result.link, result.stated = link, replace(result.stated, note=", ".join(notes))
