"""Rules of the source tree that mypy and import-linter cannot state."""

import ast
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from fieldkit.actions import steps as action_steps
from fieldkit.actions.steps.shared.protocol import StepActions, actions_of
from fieldkit.common import registry
from fieldkit.rules import steps as rule_steps
from fieldkit.rules.model.step import StepKind, step_kind, step_kinds
from fieldkit.writers.signoff.steps.shared.protocol import sections
from tests.support import add_rack

SOURCE = Path(registry.__file__).parent.parent

TOY_KIND = """
from decimal import Decimal

from fieldkit.rules.model.step import StepKind
from fieldkit.rules.model.verdict import Judgement


def _judge(step, plan, item, readings):
    ohms = Decimal(readings["ohms"])
    return Judgement.of(fails=["The earth strap is loose."] if ohms > 1 else [])


KIND = StepKind(judge=_judge)
"""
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
field = [{ name = "ohms", title = "Resistance", type = "number" }]
"""


@cache
def nodes():
    trees = {path.relative_to(SOURCE): ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


@pytest.fixture
def toy_kind(tmp_path, monkeypatch):
    (tmp_path / "earth_strap.py").write_text(TOY_KIND, encoding="utf-8")
    monkeypatch.setattr(rule_steps, "__path__", [*rule_steps.__path__, str(tmp_path)])
    registry._listed.cache_clear()
    yield
    sys.modules.pop(f"{rule_steps.__name__}.earth_strap", None)
    registry._listed.cache_clear()
    step_kind.cache_clear()


def test_a_new_kind_of_step_is_one_module(toy_kind, project, cli, tmp_path):
    (tmp_path / "toy.toml").write_text(TOY_PROCEDURE, encoding="utf-8")
    data = "--data", project.folder
    assert cli(*data, "procedure", "load", tmp_path / "toy.toml").status == 0
    add_rack(project, procedure="toy")
    given = [
        cli(*data, "step", "A01", "earth", f"ohms={ohms}", "--by", "Technician") for ohms in ("3", "0,2")
    ]
    assert [one.status for one in given] == [1, 0]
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


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name for _, node in nodes() if isinstance(node, ast.ClassDef) and node.col_offset == 0
    )
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
