"""The list of trunks that a fibre tester loads, so that its results come back under the plan's names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.plan_import.columns import cells_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from fieldkit.writers.asbuilt.tables import Value, csv_lines, like_a_formula

_PLANNED = ("fibres", "unused", "wavelengths_nm", "pairs", "budget_db", "polarity", "medium", "label")
COLUMNS = ("cable_id", "rack", "end_a", "end_b", "length_m", *_PLANNED)


def write_cable_list(
    project: Project,
    racks: Sequence[str],
    out: Path,
    report: Reporter = silent,
    *,
    before_move: bool = False,
    force: bool = False,
) -> int:
    """Write the trunks of these racks, or of all, as CSV. Returns how many there are."""
    if out.suffix.lower() != ".csv":
        raise BadInput(f"The cable list is CSV, and {out.name} is not. Name a file ending in .csv.")
    every = {rack.id: rack.name for rack in project.racks()}
    chosen = list(dict.fromkeys(racks) or every)
    trunks: dict[str, tuple[Cable, list[TrunkNames]]] = {}
    for done, rack in enumerate(chosen):
        report(done, len(chosen))
        names = TrunkNames(project.plan(rack), every.values())
        for key, trunk in names.plan.trunks.items():
            trunks.setdefault(key, (trunk, []))[1].append(names)
    if not trunks:
        raise BadInput("These racks have no fibre trunks. Import a cable list, or choose other racks.")
    labels = Counter(fold(trunk.label) for trunk, _ in trunks.values())
    rows = (
        _row(trunk, _tester_id(trunk, racks, labels[fold(trunk.label)]), racks[0].plan.name, before_move)
        for trunk, racks in trunks.values()
    )
    saving.save(out, csv_lines((COLUMNS, *rows)), force=force)
    return len(trunks)


def _tester_id(trunk: Cable, racks: Iterable[TrunkNames], namesakes: int) -> str:
    """The trunk's label if that alone finds it again at each of its racks, or else its permanent ID."""
    label = trunk.label
    # Testers name their files after it.
    plain = label.isascii() and not like_a_formula(label) and set(label).isdisjoint('\\/:*?"<>|')
    with suppress(BadInput):
        if plain and namesakes == 1 and all(names.trunk_in(label) == (trunk.id, "") for names in racks):
            return label
    return trunk.id


def _row(trunk: Cable, name: str, rack: str, before_move: bool) -> list[Value]:
    ends = (trunk.a, trunk.b) if before_move else trunk.new_ends
    length = trunk.length_m if before_move else trunk.new_length_m or trunk.length_m
    # A spreadsheet would turn "5-8" into a date.
    cells = cells_of(trunk) | {"unused": " ".join(map(str, trunk.unused))}
    return [name, rack, *map(str, ends), length, *(cells.get(column) for column in _PLANNED)]
