"""What a trunk's fibres are judged against. Lengths are in mm, losses in 0.001 dB."""

from dataclasses import dataclass, field

from fieldkit.rules.steps.fibre.connectors import LinkLayout

_LENGTH_MM = 3000


@dataclass(frozen=True)
class FibreLimits:
    """The limits and the plan of one trunk."""

    limit: int
    layout: LinkLayout = field(default_factory=LinkLayout)
    wavelengths: tuple[int, ...] = ()  # with none, any will do
    budget: int | None = None
    fibres: int = 1
    unused: tuple[int, ...] = ()
    # For a loss tester's results.
    polarity: str = ""
    by_budget: bool = False  # a whole link within its budget passes, without proof of each pair
    ways_on: str = ""  # what to do about a link that proves too little

    @property
    def used(self) -> list[int]:
        return [number for number in range(1, self.fibres + 1) if number not in self.unused]

    @property
    def length_tolerance(self) -> int:
        return max((self.layout.length or 0) // 10, _LENGTH_MM)
