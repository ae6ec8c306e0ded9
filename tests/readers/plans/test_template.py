import pytest

from fieldkit.readers.plans.template import empty_csv, workbook
from fieldkit.readers.tables import read_sheets
from fieldkit.rules.model.plan import RackPlan, owner_key


@pytest.mark.parametrize("name", ["=1+1", "<r>A & B</r>", "1/3"])
def test_a_name_comes_back_from_a_workbook_as_it_was(tmp_path, name):
    (tmp_path / "plan.xlsx").write_bytes(workbook([RackPlan("R1", {"name": name})]))
    assert read_sheets(tmp_path / "plan.xlsx")[0].rows[1].cell(0) == name


def test_the_template_asks_for_planned_dates_and_a_crew_once(tmp_path):
    planned = ["Planned start", "Planned finish", "Crew"]
    assert empty_csv("racks").decode().strip().split(",")[-3:] == planned
    for fields in ({}, {owner_key(None): {"Crew": "Red"}}, {owner_key(None): {"crew": "Red"}}):
        (tmp_path / "plan.xlsx").write_bytes(workbook([RackPlan("R1", {"name": "A01"}, own_fields=fields)]))
        headings = read_sheets(tmp_path / "plan.xlsx")[0].rows[0].cells
        assert sorted(one.lower().removeprefix("own:") for one in headings[-4:]) == sorted(
            ["new_cooling_kw", *map(str.lower, planned)]
        )
