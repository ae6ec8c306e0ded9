from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fieldkit.actions.extras.cabling.check import dumps_in
from fieldkit.actions.extras.cabling.every_rack import RackResult, give_to_racks
from fieldkit.actions.extras.cabling.record import Evidence
from fieldkit.actions.work.dry_run import dry_run as undone
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput
from fieldkit.rules.extras.cabling import standing
from fieldkit.rules.model.verdict import Verdict


def command(
    *dumps: Path,
    by: str,
    rack: Annotated[Sequence[str], Parameter(consume_multiple=False, show_default=False)] = (),
    dry_run: bool = False,
) -> int:
    """Prove the cabling of every rack that is in a dump of the fabric.

    Parameters
    ----------
    dumps
        The output of ibnetdiscover, iblinkinfo or LLDP: files, folders or the collector's archives.
    by
        The person who gives them.
    rack
        Only this rack. It can be repeated.
    dry_run
        Show each verdict, and record nothing.
    """
    if not dumps:
        raise BadInput("Name a dump of the fabric, such as the output of ibnetdiscover.")
    evidence = Evidence(dumps_in(dumps))
    with access.opened(by) as project, undone(project) if dry_run else nullcontext():
        with console.counting("Comparing") as report:
            results = give_to_racks(project, evidence, list(map(project.rack, rack)), report)
        proved = {one.rack: standing(project.progress(one.rack))[0] is Verdict.PASS for one in results}
        verdicts = [one.attempt.verdict for one in results if one.attempt]
        verdicts += (Verdict.PASS if proved[one.rack] else Verdict.INCONCLUSIVE for one in results)
        verdict = Verdict.worst(verdicts)
        racks = [
            {
                "rack": one.name,
                "verdict": one.attempt and one.attempt.verdict,
                "proved": proved[one.rack],
                "reasons": one.attempt.reasons if one.attempt else [one.why],
                "facts": one.attempt.facts if one.attempt else {},
            }
            for one in results
        ]
        console.emit(
            {"verdict": verdict, "racks": racks, **({"dry_run": True} if dry_run else {})},
            *(line for one in results for line in _lines(one)),
            *(["This was a dry run: nothing was recorded."] if dry_run else ()),
        )
        return console.EXIT[verdict]


def _lines(one: RackResult) -> Iterator[str]:
    if one.attempt is None:
        yield f"{one.name}  Not recorded. {one.why}"
        return
    yield f"{one.name}  {one.attempt.verdict.upper()}  {one.attempt.facts.get('summary', '')}"
    yield from (f"  {line}" for line in (*(() if one.attempt.passed else one.attempt.reasons), *one.warnings))
