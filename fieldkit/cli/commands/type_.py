from fieldkit.actions.plans.edits import set_rack_type
from fieldkit.cli import access, console
from fieldkit.cli.formatting import figures_json
from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.records.ids import fold


def command(
    name: str | None = None, /, *figures: str, like: str | None = None, under_way: bool = False
) -> None:
    """List the rack types, show one, or change its figures and limits. A change needs a supervisor.

    Parameters
    ----------
    name
        The type.
    figures
        NAME=VALUE, such as operating_bar=3. An empty value removes a figure, or resets a limit.
    like
        Make a new type from this one.
    under_way
        Apply the change to racks that have begun and are not signed. Their results may go stale.
    """
    if not name and (like or under_way):
        raise BadInput("Name the type first, such as `fieldkit type nvl36 --like nvl72`.")
    with access.opened() as project:
        if name and (figures or like or under_way):
            changes = console.pairs(figures)
            access.supervised(
                project,
                lambda key: set_rack_type(
                    project, name, changes, like=like, under_way=under_way, supervisor=key
                ),
            )
        types = project.state.rack_types
        shown = {fold(name): project.state.rack_type(name)} if name else types
        values = {key: figures_json(given) for key, given in shown.items()}
        if name:
            given = types[fold(name)]
            rows = [
                (f.name, f"{given[f.name]} {f.unit or ''}", f.title)
                for f in FIGURES.values()
                if f.name in given
            ]
        else:
            rows = [
                (key, t["cooling"], f"{t.get('nodes', 0)} × {t.get('gpus', 0)} GPUs")
                for key, t in types.items()
            ]
        console.emit({"types": values}, *console.table(rows))
