"""Real projects in real folders, and the quickest honest way through each step."""

import shutil
import tempfile
from datetime import timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE
from fieldkit.actions.scripted import record_step
from fieldkit.actions.sync.create import assemble, found
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import attempts, corrections, signatures
from fieldkit.actions.work.attempts import Submission
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.engine.answers import asked
from fieldkit.rules.engine.calibration import SORTS
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.records.ids import cable_id, rack_id
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey

PASSPHRASE = PRACTICE_PASSPHRASE
FIGURES = {
    "type": "nvl72", "site": "Hall 1", "position": "A01", "new_site": "Hall 2", "new_position": "B07",
    "operating_bar": "3", "ceiling_bar": "6", "flow_min_lpm": "80", "flow_max_lpm": "130",
    "weight_kg": "1360", "lifter_kg": "2000", "power_kw": "120", "volts": "415", "phases": "3", "amps": "250",
    "new_volts": "415", "new_phases": "3", "new_amps": "250", "new_feeds": "2", "new_cooling_kw": "150",
}  # fmt: skip
ANSWERS = {
    "position": "B07", "flow": "100", "temperature": "24", "current": "150", "diameter": "3", "radius": "40",
    "vented": "0", "lot": "L1", "wrench": "T1", "torque": "40",
}  # fmt: skip
SERIAL = "T1"  # of one registered instrument of every sort


@cache
def _template(practice):
    home = tempfile.TemporaryDirectory()
    with found(Path(home.name), "Test move", "Supervisor", PASSPHRASE, practice=practice) as project:
        today = project.clock.now().date()
        for sort in SORTS:
            register.enter(project, sort, SERIAL, "Model", today - timedelta(30), today + timedelta(335))
        project.switch_person("Technician")
        return home, project.unlock(PASSPHRASE)


def new_project(folder, *, practice=False, clock=None):
    """A copy of one project, founded once. `supervisor(project)` is its key."""
    shutil.copytree(_template(practice)[0].name, folder, dirs_exist_ok=True)
    return Workstation(Path(folder), clock=clock)


def supervisor(project):
    return _template(project.practice)[1]


def add_rack(project, name="A01", *, trunks=2, fibres=12, **figures):
    """A rack whose plan passes every check. A figure of None is left out."""
    slot = {"new_position": "B07" if name == "A01" else f"B-{name[:20]}"}
    figures = {key: value for key, value in (FIGURES | slot | figures).items() if value is not None}
    kinds = {"T": (CableKind.FIBRE, trunks), "P": (CableKind.POWER, 2), "W": (CableKind.COOLANT, 2)}
    cables = {}
    for letter, (kind, count) in kinds.items():
        for n in range(1, count + 1):
            a, b = End(name, port=f"{letter}{n}"), End("Spine", port=f"{name}/{letter}{n}")
            key = cable_id(project.id, (str(a), str(b)))
            length = Decimal(30)
            cables[key] = Cable(
                key, kind, a, b, f"{name}-{letter}{n:02}", length_m=length, new_length_m=length, fibres=fibres
            )
    with project.writing():
        rack = rack_id(project.id, name)
        edits.edit(project, [edits.Edit(rack, {**figures, "name": name})])
        edits.edit(project, [edits.Edit(rack, cables=cables)])
    return rack


def hold_entry(drop="0", start="4.6"):
    samples = [[s, start] for s in range(0, 900, 10)] + [[900, Decimal(start) - Decimal(drop)]]
    return Submission(
        {"medium": "water", "samples": samples}, Source.INSTRUMENT, instruments=[("gauge", SERIAL)]
    )


def level_entry(mm="0.4"):
    readings = {"typed": True, "x": {"mm": mm}, "y": {"mm": "0.2"}}
    return Submission(readings, Source.TYPED, instruments=[("level", SERIAL)], note="No cable")


def coolant_entry():
    readings = {"flow_lpm": "100", "samples": [[s, "24"] for s in range(0, 601, 10)]}
    return Submission(readings, Source.INSTRUMENT, instruments=[("thermometer", SERIAL)])


def do(project, rack, step_id, item=None):
    """Pass a step, or one item of it. Fibre and log steps are waived: their own tests give them evidence."""
    with project.writing():
        progress = project.progress(rack)
        step = progress[step_id].step
        measured = {"hold": hold_entry, "level": level_entry, "coolant": coolant_entry}
        if step.kind in measured:
            attempts.record(project, rack, step.id, measured[step.kind]())
        elif step.kind in ("fibre", "log"):
            corrections.waive(project, rack, step.id, "For a test", item=item, supervisor=supervisor(project))
        elif step.rules.measured:
            readings = {"stopped": "branch", "sharing": [], "unknown": []} if step.kind == "cdu" else {}
            attempts.record(project, rack, step.id, Submission(readings, Source.PLAN))
        elif step.kind == "sign":
            signatures.sign(project, rack, step.role, supervisor=supervisor(project))
        elif step.each:
            cells = progress[step_id].cells
            items = [item] if item else [key for key, cell in cells.items() if cell.state is not State.PASSED]
            entries = [Submission(item=key) for key in items or cells]
            attempts.record_many(project, rack, step.id, entries, again=True)
        else:
            record_step(project, rack, step.id, answers_for(progress, step))


def answers_for(progress, step):
    given = {"code": progress.name} if step.kind == "identify" else {}
    for field in asked(step, progress.plan, {}):
        usual = "yes" if field.type == "yes" else field.choices[0] if field.choices else "X1"
        given[field.name] = usual if field.choices else ANSWERS.get(field.name, usual)
    if step.places_rack:
        given["position"] = progress.plan.text("new_position")
    return given


def advance(project, rack, until=None):
    """Pass every step that comes before `until` in the list, or all of them."""
    with project.writing():
        for _ in range(200):
            following = project.progress(rack).next
            if following is None or following.id == until:
                return project.progress(rack)
            do(project, rack, following.id)
    raise AssertionError(f"stuck at {following.id}")


def misjudged(project, rack):
    """The passes that do not follow from their readings, when all are judged again."""
    return derived_tables.recomputed(project, rack).history.unproved


def state(project, rack, step_id):
    return str(project.progress(rack)[step_id].state)


def all_records(project):
    return [record for _, record in project.store.records.after(0, 10**9)]


def second_laptop(project, folder, person="Deputy"):
    """A laptop that the supervisor admitted, with everything that `project` holds."""
    key = SigningKey()
    joining = Record.make(
        key, project=project.id, rack=None, kind=RecordKind.JOIN, data={}, person=person,
        time=project.clock.now(), parents=project.state.dag.heads, endorser=supervisor(project),
    )  # fmt: skip
    return assemble(Path(folder), key, [*all_records(project), joining])


def carry(source, target):
    """Records alone, with no attachments."""
    return merge(target, all_records(source))
