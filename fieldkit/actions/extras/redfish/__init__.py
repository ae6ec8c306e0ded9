"""Reads the trays for a script's `servers-on`, and the CDU for answers that the script leaves out."""

from collections.abc import Mapping
from typing import Any

from fieldkit.actions.steps.shared.protocol import Supplied
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import numbers, only
from fieldkit.rules.engine.answers import cleaned
from fieldkit.rules.extras.redfish.evidence import KEY, SERVERS_ON, cdu_answers, fed_by_cdu
from fieldkit.rules.extras.redfish.verdict import addressed, leaks_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.steps import coolant

_ROOM = ("room_c", "humidity_pct")


def measure(project: Workstation, rack: str, step_id: str, supplied: Supplied) -> Attempt | None:
    """Run the whole coolant watch on the CDU's own sensor, if the script says from=cdu."""
    progress, answers = project.progress(rack), dict(supplied.answers)
    step = progress.procedure.step(step_id)
    if step.rules is not coolant.KIND or "from" not in answers:
        return None
    from fieldkit.actions.extras.redfish import cdu_watch

    if answers.pop("from").lower() != "cdu" or supplied.files:
        raise BadInput("Give from=cdu to watch the CDU's own sensor, or file= for a thermometer's log.")
    only(answers, _ROOM, f"{step.id} from=cdu")
    if project.store.database.in_transaction:
        raise BadInput("A watch on the CDU is recorded as it runs, so it has no dry run.")
    attempts.refuse(progress, step, progress.obstacles(step.id))
    if not fed_by_cdu(step, progress.plan):
        raise BadInput(f"The plan of {progress.name} has no single device with the role cdu and an address.")
    given = gather(project, rack, step.id, answers)
    conditions = coolant.Conditions.from_data({**numbers(given, ("flow_lpm", *_ROOM)), KEY: given[KEY]})
    return cdu_watch.begin(project, rack, step.id, conditions).unattended()


def gather(project: Workstation, rack: str, step_id: str, answers: Mapping[str, str]) -> Mapping[str, Any]:
    progress = project.progress(rack)
    plan, step = progress.plan, progress.procedure.step(step_id)
    if not addressed(plan) or progress.obstacles(step.id):
        return answers
    if step.id == SERVERS_ON:
        cleaned(step, plan, answers)  # a slip in the answers must not cost a reading that may be wet
        return {**answers, KEY: project.bmcs.read_asking(rack, project.ask_login).evidence()}
    wanted = [name for name in fed_by_cdu(step, plan) if name not in answers]
    needed = [name for name in wanted if name not in _ROOM]
    if not needed:
        return answers
    typed = f"Read {' and '.join(f'{name}=' for name in needed)} off the CDU, and give that."
    if (cdu := project.bmcs.own_cdu(rack)) is None:
        raise BadInput(
            f"Another rack shares this connector of the CDU, so its flow is not this rack's. {typed}"
        )
    reading = project.bmcs.read_asking(rack, project.ask_login, [cdu])
    if leak := leaks_in(plan, reading.trays):
        from fieldkit.actions.telemetry.recording import record_leak

        record_leak(project, rack, reading.trays)
        raise Refused(f"The CDU reports a leak, which is now on record: {leak} Stop the flow, and find it.")
    read = {name: value for name, value in cdu_answers(step, plan, reading.trays).items() if name in wanted}
    if not read.keys() >= set(needed):
        why = reading.trays[cdu].capture.fault or "Check its serial and its connector (bmc_slot) in the plan."
        raise BadInput(f"{plan.devices[cdu].name} gave no value for this rack. {why} Or: {typed}")
    return {**answers, **read, KEY: reading.evidence(read)}
