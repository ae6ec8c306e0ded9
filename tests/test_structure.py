"""Rules of the source tree that mypy and import-linter cannot state."""

import ast
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from fieldkit.actions import steps as action_steps
from fieldkit.actions.steps.shared.protocol import StepActions, actions_of
from fieldkit.common import registry
from fieldkit.readers import node_logs
from fieldkit.rules import steps as rule_steps
from fieldkit.rules.model.step import StepKind, step_kind, step_kinds
from fieldkit.tui import steps as panels
from fieldkit.writers.signoff.steps.shared.protocol import sections
from tests.support import add_rack
from tests.tui.driver import drive

SOURCE = Path(registry.__file__).parent.parent

PAGE = Path(__file__).parent.parent / "docs/maintainer/architecture.md"
TOY_KIND, TOY_PANEL, TOY_FORMAT = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text(encoding="utf-8"))
TOY_PROCEDURE = """
name = "toy"
title = "Toy"

[[step]]
id = "earth"
kind = "earth-strap"
phase = "Place"
title = "Measure the earth strap"
instruction = "Measure it."
reason = "Shocks."
on_fail = "Tighten it."
field = [{ name = "ohms", title = "Resistance", type = "number", min = "0.1" }]
"""


@cache
def nodes():
    trees = {path.relative_to(SOURCE): ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


@pytest.fixture
def toys(tmp_path, monkeypatch):
    """The architecture page's examples, each as one more module of its package."""
    added = [
        (rule_steps, "earth_strap", TOY_KIND),
        (panels, "earth_strap", TOY_PANEL),
        (node_logs, "gpulist", TOY_FORMAT),
    ]
    for package, name, source in added:
        (folder := tmp_path / package.__name__).mkdir()
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    (tmp_path / "toy.toml").write_text(TOY_PROCEDURE, encoding="utf-8")
    caches = registry._listed, step_kind, node_logs.readers
    for cached in caches:
        cached.cache_clear()
    yield
    for package, name, _ in added:
        sys.modules.pop(f"{package.__name__}.{name}", None)
    for cached in caches:
        cached.cache_clear()


def test_a_new_log_format_is_one_module(toys, cli, tmp_path):
    log = tmp_path / "node.log"
    log.write_text("card 0 H100 GPU-a\ncard 1 H100 GPU-b\nend of list\n", encoding="utf-8")
    assert [cli("check", "log", log, f"gpus={count}").status for count in (2, 3)] == [0, 1]


async def test_a_new_panel_is_one_module_and_forecasts_by_the_kinds_own_rule(toys, project, cli, tmp_path):
    cli("--data", project.folder, "procedure", "load", tmp_path / "toy.toml")
    rack = add_rack(project, procedure="toy")
    async with drive(project) as ui:
        await ui.open(rack, "earth")
        await ui.press("3", "enter")
        assert ui.shows("Clip the meter") and ui.shows("This will FAIL. The earth strap is loose."), ui.text


def test_a_new_kind_of_step_is_one_module(toys, project, cli, tmp_path):
    data = "--data", project.folder
    assert cli(*data, "procedure", "load", tmp_path / "toy.toml").status == 0
    add_rack(project, procedure="toy")
    given = [
        cli(*data, "step", "A01", "earth", f"ohms={ohms}", "--by", "Technician") for ohms in ("3", "0", "0,2")
    ]
    assert [one.status for one in given] == [1, 1, 0]  # by the kind's rule, by the field's limit, and a pass
    assert cli(*data, "report", "A01", "--out", tmp_path / "draft.pdf").status == 0


def test_every_kind_has_one_name_in_every_layer():
    kinds = step_kinds()
    assert all(
        isinstance(kind, StepKind) and isinstance(actions_of(name), StepActions)
        for name, kind in kinds.items()
    )
    assert {*registry.names_in(action_steps.__name__), *sections()} <= kinds.keys()
    assert {name for name, kind in kinds.items() if kind.measured} <= {
        *registry.names_in(action_steps.__name__)
    }


def test_no_code_compares_a_steps_kind_with_a_string():
    def names_a_kind(node):
        return any(getattr(one, "value", None) in list(step_kinds()) for one in ast.walk(node))

    compared = [
        f"{path}:{node.lineno}"
        for path, node in nodes()
        if isinstance(node, ast.Compare) and "step.kind" in ast.unparse(node.left) and names_a_kind(node)
    ]
    assert compared == []


def test_only_actions_reach_the_store_and_only_the_project_takes_its_lock():
    uses = [(path, ast.unparse(node)) for path, node in nodes() if isinstance(node, ast.Attribute)]
    assert {path.parts[0] for path, text in uses if text.endswith(".store")} == {"actions"}
    lockers = {path.as_posix() for path, text in uses if text.endswith("database.lock")}
    assert lockers == {"actions/project/records.py"}


def test_no_code_expands_a_tilde_with_pathlib_which_raises_for_an_unknown_user():
    uses = {ast.unparse(node) for _, node in nodes() if isinstance(node, ast.Attribute)}
    assert {text for text in uses if text.endswith((".expanduser", "Path.home"))} == {"os.path.expanduser"}


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name for _, node in nodes() if isinstance(node, ast.ClassDef) and node.col_offset == 0
    )
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
