from pathlib import Path

from fieldkit.actions.scripted import record_step
from fieldkit.cli import access, console
from fieldkit.cli.formatting import attempt_json, attempt_line
from fieldkit.common.text import some
from fieldkit.rules.model.verdict import Verdict

_MOST_SKIPPED = 20


def command(
    rack: str, step: str, /, *answers: str, by: str, fail: str | None = None, again: bool = False
) -> int:
    """Record a step, under the same rules as the app.

    Parameters
    ----------
    rack
        A rack's name or label, or "programme".
    step
        The step's ID. `fieldkit status RACK STEP` lists the answers that it takes.
    answers
        FIELD=VALUE. item= names a cable or node, and file= gives evidence. Both can be repeated.
    by
        The person who did it.
    fail
        Record a failed attempt, with this reason.
    again
        The work on this item was done again, so this is no repeated scan.
    """
    given = console.split_pairs(answers)
    items = [value for name, value in given if name == "item"]
    files = [Path(value).expanduser() for name, value in given if name == "file"]
    fields = console.pairs(f"{name}={value}" for name, value in given if name not in ("item", "file"))
    with access.opened(by) as project:
        rack_id = project.rack(rack)
        made, skipped = record_step(project, rack_id, step, fields, items, files, fail=fail, again=again)
        for why in skipped[:_MOST_SKIPPED]:
            console.tell(f"Left out: {why}")
        if more := len(skipped[_MOST_SKIPPED:]):
            console.tell(f"Left out {more} more. --json lists them all.")
        progress = project.progress(rack_id)
        now, following = progress[step], progress.next
        verdicts = [attempt.verdict for attempt in made] or [Verdict.PASS]
        if files and not items and not now.done:
            # Evidence for the whole rack that leaves an item out is no pass.
            verdicts += (cell.latest.verdict for cell in now.cells.values() if cell.latest)
            verdicts.append(Verdict.INCONCLUSIVE)
        verdict = Verdict.worst(verdicts)
        left = [progress.plan.item_name(item) for item, cell in now.cells.items() if item and not cell.sound]
        shown = [attempt for attempt in made if len(made) < 6 or not attempt.passed]
        console.emit(
            {
                "rack": progress.name,
                "step": now.id,
                "verdict": verdict,
                "state": now.state,
                "waived": now.waived,
                "reasons": [reason for attempt in made for reason in attempt.reasons],
                "attempts": [attempt_json(progress.plan, attempt) for attempt in made],
                "left": left,
                "skipped": skipped,
                "next": following and following.id,
            },
            *(attempt_line(progress.plan, attempt) for attempt in shown),
            *([] if made else ["Already recorded."]),
            *([f"{len(left)} left: {some(left, 6)}"] if left else ()),
            *([now.step.on_fail] if verdict is Verdict.FAIL else ()),
            f"{now.id} on {progress.name} is {now.word}."
            + (f" Next: {following.id}." if following and following is not now else ""),
        )
        return console.EXIT[verdict]
