import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.actions.plans import procedures
from fieldkit.common.errors import BadInput, NeedsSupervisor
from fieldkit.readers.procedures import built_in_path, read_procedure
from fieldkit.rules.model.procedure import Procedure
from tests.support import add_rack, advance, do, supervisor

MOVE = built_in_path("move").read_text(encoding="utf-8")
GREASE = """
[[step]]
id = "grease"
title = "Grease the seals"
instruction = "Wipe each seal with silicone grease."
reason = "A dry seal twists."
on_fail = "Fit another."
field = [{ name = "grams", title = "Grease", type = "number", unit = "g", max = 0.5 }]

[[step]]
id = "torque"
"""


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "site.toml"
    path.write_bytes(text.encode(encoding))
    return path


def test_move_marks_the_safety_critical_steps_and_the_physical_work():
    steps = Procedure.from_data(read_procedure(built_in_path("move"))).steps.values()
    assert " ".join(step.id for step in steps if step.safety) == (
        "isolate halt-hosts cdu-off pdu-off servers-off drain check-lifter connect-power pressure-setup "
        "pressure-hold refill cdu-on coolant-stable pdu-on sign-moved sign-accepted make-safe"
    )
    assert " ".join(step.id for step in steps if step.work) == (
        "position anchor connect-power new-seals torque pressure-hold refill inspect-clean connect-mpo "
        "cdu-on pdu-on make-safe"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = saved(tmp_path, MOVE.replace("\n", "\r\n"), encoding)
    assert read_procedure(path) == read_procedure(built_in_path("move"))


@pytest.mark.parametrize(
    ("old", "new", "step", "cause"),
    [
        ('id = "drain"\nsafety', 'id = "drain"\nsaftey', "drain", "saftey: this key is unknown"),
        ('rests_on = ["new-seals"]', 'rests_on = ["seals"]', "torque", "no step 'seals'"),
        ('id = "anchor"', 'id = "anchor"\nafter = ["torque"]', None, "form a cycle"),
        ('id = "anchor"', 'id = "level"', None, "used twice"),
        ('kind = "hold"', 'kind = "hold-on"', "pressure-hold", "not a kind of step"),
        ("breaker_share * new_amps", "breaker * new_amps", "servers-on", "'breaker' is no number"),
        ('spine = "yes"', 'spine = "Yes"', "inspect-nvlink", "write 'Yes' as 'yes'"),
        ('medium = "nitrogen"', 'medium = "nitrogn"', "pressure-setup", "can be 'nitrogn'"),
        ('id = "drain"\nsafety = true', 'id = "drain"\nsafety = "true"', "drain", "valid boolean"),
        ('title = "Dispatch"', "title = Dispatch", None, "at line"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(tmp_path, old, new, step, cause):
    with pytest.raises(BadInput, match=re.escape(cause)) as refusal:
        read_procedure(saved(tmp_path, MOVE.replace(old, new, 1)))
    line = MOVE[: MOVE.index(f'id = "{step}"')].count("\n") if step else r"\d+"
    assert re.search(rf"site\.toml.* line {line}\b", str(refusal.value))


@settings(max_examples=60)
@given(
    st.integers(0, len(MOVE.splitlines()) - 1),
    st.sampled_from(["", "[]", "1", '"x"', "{}", '["identify"]', "true"]),
)
def test_a_damaged_file_gives_a_message_or_a_sound_procedure(tmp_path, at, value):
    lines = MOVE.splitlines()
    lines[at] = f"{lines[at].partition('=')[0]}= {value}" if value else ""
    with suppress(BadInput):
        assert "pressure-hold" in Procedure.from_data(read_procedure(saved(tmp_path, "\n".join(lines)))).steps


def test_checking_says_where_a_procedure_guards_less(tmp_path):
    assert procedures.check(saved(tmp_path, MOVE)).warnings == []
    weaker = MOVE.replace('id = "drain"\nsafety = true', 'id = "drain"').replace(
        'rests_on = ["pressure-hold"]', ""
    )
    assert procedures.check(saved(tmp_path, weaker)).warnings == [
        "drain can be waived.",
        "refill no longer rests on pressure-hold.",
    ]


def test_a_loaded_procedure_serves_new_racks_and_racks_under_way_keep_theirs(project, tmp_path):
    begun, waiting = add_rack(project), add_rack(project, "A02")
    do(project, begun, "identify")
    checked = procedures.check(saved(tmp_path, MOVE.replace('\n[[step]]\nid = "torque"\n', GREASE)))
    with pytest.raises(NeedsSupervisor):
        procedures.load(project, checked)
    procedures.load(project, checked, supervisor=supervisor(project))
    assert "grease" not in project.progress(begun).steps
    assert project.summary(waiting).total == project.summary(begun).total + 1
    assert advance(project, waiting, "grease").waits_for("torque") == ["grease"]
