"""The project's customer, order or change number, and time zone."""

from collections.abc import Mapping

from fieldkit.actions.project.project import Project
from fieldkit.common.user_input import line
from fieldkit.common.zones import zone_name
from fieldkit.rules.records.kinds import RecordKind, SettingData
from fieldkit.rules.records.signing import SigningKey

MAX_NAME = 100
_TITLES = {"customer": "The customer's name", "order": "The order or change number"}


def cleaned(given: Mapping[str, str | None]) -> dict[str, str]:
    """Check typed details. None is left out, and "" clears one."""
    return {
        name: value.strip() and (zone_name(value) if name == "zone" else line(value, _TITLES[name], MAX_NAME))
        for name, value in given.items()
        if value is not None
    }


def changes(project: Project, given: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in cleaned(given).items() if project.state.details[name] != value}


def change(
    project: Project, given: Mapping[str, str | None], *, supervisor: SigningKey | None = None
) -> None:
    with project.writing():
        for name, value in changes(project, given).items():
            endorser = project.require(supervisor, "change the customer, the order or the time zone")
            project.append(None, RecordKind.SETTING, SettingData(name=name, value=value), endorser=endorser)
