from contextlib import nullcontext
from functools import partial
from shlex import quote

from fieldkit.actions.scripted import record_step
from fieldkit.actions.steps.shared.cable_scans import check_port
from fieldkit.actions.work import dock
from fieldkit.actions.work.dry_run import dry_run as undone
from fieldkit.cli import access, console, wildcards
from fieldkit.cli.columns import Maps, with_maps
from fieldkit.cli.formatting import attempt_json, attempt_line
from fieldkit.common.text import some
from fieldkit.rules.engine.advice import urgent
from fieldkit.rules.model.ports import handling
from fieldkit.rules.model.verdict import Verdict

_MOST_SKIPPED = 20


def command(
    rack: str,
    step: str,
    /,
    *answers: str,
    by: str,
    fail: str | None = None,
    again: bool = False,
    dry_run: bool = False,
    mapping: Maps = (),
    save_map: bool = False,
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
        port= checks one item against the port that it is in.
        At coolant-stable, from=cdu runs the watch on the CDU's own sensor.
        At receive, sheet= gives a transit sheet's code or file.
    by
        The person who did it.
    fail
        Record a failed attempt, with this reason.
    again
        The work on this item was done again, so this is no repeated scan.
    dry_run
        Show each verdict and each file that would be left out, and record nothing.
    mapping
        HEADING=COLUMN, for a table's heading that is not known. It can be repeated.
    save_map
        Keep those mappings for later fibre tables with the same header.
    """
    given = console.split_pairs(answers)
    items = [value for name, value in given if name == "item"]
    files = [path for name, value in given if name == "file" for path in wildcards.matches(value)]
    fields = console.pairs(f"{name}={value}" for name, value in given if name not in ("item", "file"))
    fields = with_maps(fields, mapping) | ({"save_map": "yes"} if save_map and not dry_run else {})
    with access.opened(by) as project, undone(project) if dry_run else nullcontext():
        rack_id = project.rack(rack)
        if "port" in fields and fail is None and handling(project.progress(rack_id)[step].step):
            check_port(project, rack_id, step, fields.pop("port"), items, again)
        record = partial(record_step, project, rack_id, step, fields, items, files, fail=fail, again=again)
        done = access.in_person(project, lambda key: record(supervisor=key), "transit read SHEET")
        for warning in done.warnings:
            console.tell(warning)
        made, skipped = done.attempts, [*done.skipped, *(done.unused if dry_run else ())]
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
        shown = [attempt for attempt in made if dry_run or len(made) < 6 or not attempt.passed]
        first = urgent(progress, now.step)
        failed = (attempt.item for attempt in made if attempt.verdict is Verdict.FAIL)
        left_now = now.step.role == "dispatch" and now.done and verdict is Verdict.PASS and not dry_run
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
                **({"sheet": dock.code_of(project, rack_id)} if left_now else {}),
                **({"dry_run": True} if dry_run else {}),
            },
            *first,
            *(attempt_line(progress.plan, attempt) for attempt in shown),
            *([f"{len(made) - len(shown)} passed."] if len(shown) < len(made) else ()),
            *([] if made else ["Already recorded."]),
            *([f"{len(left)} left: {some(left, 6)}"] if left else ()),
            *([now.step.advice_for(failed)] if verdict is Verdict.FAIL and not first else ()),
            f"{now.id} on {progress.name} {'would be' if dry_run else 'is'} {now.word}."
            + (f" Next: {following.id}." if following and following is not now else ""),
            *(
                [f"Its transit sheet: `fieldkit transit print {quote(rack)} --out FILE.pdf`."]
                if left_now
                else ()
            ),
            *(["This was a dry run: nothing was recorded."] if dry_run else ()),
        )
        return console.EXIT[verdict]
