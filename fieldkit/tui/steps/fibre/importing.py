"""An import in the app: its questions, its preview, and then the record."""

from typing import Any

from fieldkit.actions.steps.fibre.importing import Imported, NeedsAnswer, NoneMatched, import_results
from fieldkit.actions.steps.fibre.sort_files import SUFFIXES, Stray, files_at
from fieldkit.actions.steps.fibre.trunks import NeedsSerial
from fieldkit.actions.work.dry_run import dry_run
from fieldkit.common.reporter import Reporter
from fieldkit.readers.column_choices import ColumnsInDoubt, among, answered
from fieldkit.readers.fibre_tables.columns import CHOICES
from fieldkit.rules.steps.fibre.shots import Cords
from fieldkit.tui.kit import Shell
from fieldkit.tui.steps.fibre import asking
from fieldkit.tui.steps.shared.columns import ask_about
from fieldkit.tui.steps.shared.preview import Line, PreviewDialog, left_out, line_of


async def import_files(app: Shell, rack: str, step_id: str, item: str | None, cords: Cords) -> Imported:
    """Ask for results, show what they would record, and record them. `item` is the trunk in focus."""
    path = await app.pick_path(
        "Traces, a loss tester's results or a table: a file, folder or zip", (*SUFFIXES, ".zip"), either=True
    )
    project, plan = app.project, app.project.plan(rack)
    passed_over: list[Stray] = []
    files = await app.work("Reading the results", lambda report: files_at(path, passed_over))
    options: dict[str, Any] = {"cords": cords, "choice": {}, "ask": True}

    def record(report: Reporter) -> Imported:
        return import_results(project, rack, step_id, files, report=report, **options)

    def preview(report: Reporter) -> list[Line]:
        with dry_run(project):
            done = record(report)
            return [
                *(line_of(one, plan.item_name(one.item)) for one in done.recorded),
                *(line_of(one, plan.item_name(one.item), unchanged=True) for one in done.unchanged),
                *(left_out(one.cause) for one in (*done.strays, *done.unused, *passed_over)),
            ]

    while True:
        try:
            lines = await app.work("Judging the results", preview)
            break
        except ColumnsInDoubt as error:
            more = await ask_about(app, error.question)
            options |= {"choice": answered(options["choice"], more), "ask": bool(more)}
        except NeedsAnswer as error:
            choices = [(answer, label) for label, answer in error.question.options]
            options["choice"] |= await app.pick(str(error), choices, error.question.text)
        except NeedsSerial as error:
            options["serial"] = await asking.pick_instrument(app, *error.sorts)
        except NoneMatched as error:
            if "item" in options:
                raise
            await app.confirm(f"Take them all for {plan.item_name(item)}?", str(error), "Take them")
            options["item"] = item
    mapped = bool(among(options["choice"], CHOICES))
    options["save"] = await app.ask(PreviewDialog("trunk", lines, mapped=mapped))
    return await app.work("Recording the results", record)
