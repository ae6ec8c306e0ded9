"""Which stock each kind of label goes on."""

from collections.abc import Iterable, Mapping, Sequence

from fieldkit.actions.outputs.letterhead import settings
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.ids import fold
from fieldkit.writers.labels.content import KINDS
from fieldkit.writers.labels.stock import find_stock

_SAVED = "labels-stocks"
_SHEETS = {"a4": "avery-l7160", "letter": "avery-5160"}
_ROLL = "roll-2x1"
# A QR wrapped round a thin cord does not scan, and a flag does not go round a hose.
_SUITS = {"fibre": "flag", "copper": "flag", "power": "wrap", "coolant": "wrap", "port": "tape-12"}


def _kind(word: str) -> str:
    return fold(word).replace("fiber", "fibre")


def kinds_in(typed: Iterable[str]) -> tuple[str, ...]:
    """Parse kinds of label, each text one kind or several with commas."""
    named = [_kind(word) for text in typed for word in text.split(",")]
    if unknown := [kind for kind in named if kind not in KINDS]:
        raise BadInput(f"{unknown[0]!r} is not a kind of label. Use {', '.join(KINDS)}.")
    return tuple(kind for kind in KINDS if kind in named)


def stocks_in(typed: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Parse NAME and KIND=NAME into the stock for all labels, and those for some kinds. KIND= clears one."""
    general, own = "", dict[str, str]()
    for text in typed:
        kinds, equals, name = text.partition("=")
        # A file's name can hold "=".
        if not equals or (text.lower().endswith(".toml") and _kind(kinds.split(",")[0]) not in KINDS):
            general = text
        else:
            own |= dict.fromkeys(kinds_in([kinds]), name and find_stock(name).name)
    return general, own


def saved(project: Project) -> dict[str, str]:
    """This laptop's stock for each kind that has one of its own."""
    return dict(project.store.preferences.get(_SAVED, {}))


def save(project: Project, stocks: Mapping[str, str]) -> None:
    project.store.preferences.set(
        _SAVED, {kind: name for kind, name in (saved(project) | {**stocks}).items() if name}
    )


def default(project: Project, kinds: Sequence[str], *, zpl: bool) -> str:
    """The stock that suits all of these kinds, or else the general one."""
    suits = {_SUITS.get(kind, "") for kind in kinds}
    name = suits.pop() if len(suits) == 1 else ""
    if name and not (zpl and find_stock(name).shape == "tape"):
        return name
    return _ROLL if zpl else _SHEETS[settings(project)["paper"]]


def misfits(kinds: Iterable[str], shape: str) -> list[str]:
    """Warn of labels on flags that do not go on a thin cable."""
    unsuited = [kind for kind in kinds if shape == "flag" and _SUITS.get(kind) != "flag"]
    if not unsuited:
        return []
    return [
        f"The {' and '.join(unsuited)} labels are on flags, which suit thin cable. Give them a stock of "
        "their own: --stock coolant=wrap, or Set-up in the app."
    ]
