import pytest

from fieldkit.readers.plans.template import workbook
from fieldkit.readers.tables import read_sheets
from fieldkit.rules.model.plan import RackPlan


@pytest.mark.parametrize("name", ["=1+1", "<r>A & B</r>", "1/3"])
def test_a_name_comes_back_from_a_workbook_as_it_was(tmp_path, name):
    (tmp_path / "plan.xlsx").write_bytes(workbook([RackPlan("R1", {"name": name})]))
    assert read_sheets(tmp_path / "plan.xlsx")[0].rows[1].cell(0) == name
