from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.rules.model.plan import Cable, RackPlan
from tests.plan_files import revised


def table(header, *choices):
    rows = st.lists(st.tuples(*(st.sampled_from(one.split("|")) for one in choices)), max_size=5)
    return rows.map(lambda found: "\n".join((header, *map(",".join, found))))


RACK, DEVICE, PORT = "|A|a|B|B (F-1)|S", "|n|N|m|n (tag)", "|1|2"
FILES = st.tuples(
    table("rack,type,site", "A|a|B", "|nvl72", "|H1|H2"),
    table("device,rack,unit", "n|m", "|A|B", "|1|u01"),
    table(
        "from_rack,from_device,from_port,to_rack,to_device,to_port,label,kind,medium,new_to_port",
        *(RACK, DEVICE, PORT) * 2, "|T1|T2", "|fibre|power", "|OS2", "|2",
    ),
)  # fmt: skip


def after(plans, revision):
    """The plans as they would read back from their records."""
    found = {plan.id: plan for plan in plans}
    for change in revision.changes:
        old = change.before
        own, cables, devices = (
            {key: value for key, value in {**was, **now}.items() if value}
            for was, now in (
                (old.own, change.figures),
                (old.cables, change.cables),
                (old.devices, change.devices),
            )
        )
        stored = {key: Cable.from_data(key, cable.to_data()) for key, cable in cables.items()}
        found[old.id] = RackPlan(old.id, own, stored, devices, own)
    return list(found.values())


@settings(max_examples=150)
@given(FILES, FILES, st.booleans())
def test_a_second_import_of_any_revision_changes_nothing(first, second, replace):
    plans = []
    for files in (first, second):
        revision = revised(*files, plans=plans, replace=replace)
        plans = after(plans, revision)
        if not revision.errors:
            assert revised(*files, plans=plans, replace=replace).changes == []
        cables = {}
        for plan in plans:
            assert all(cables.setdefault(key, cable) == cable for key, cable in plan.cables.items())
