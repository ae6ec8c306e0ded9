"""pyproject.toml declares what is imported. packaging/wheel_check.py checks the built wheel."""

import ast
import re
import runpy
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests import quick
from tests.needs import need_module, need_program, needs_source

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", line)[0]).lower() for line in requirements}


def imported_by(folder):
    """The distributions behind every import, late and type-only ones included."""
    modules = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    outside = {module.partition(".")[0] for module in modules} - {
        "fieldkit",
        "tests",
        *sys.stdlib_module_names,
    }
    installed = packages_distributions()
    return names(installed.get(module, [module])[0] for module in outside)


@needs_source
def test_the_product_declares_what_it_imports_and_nothing_else():
    by_zoneinfo = {"tzdata"}
    assert imported_by("fieldkit") | by_zoneinfo == names(PROJECT["dependencies"] + EXTRAS["s3"])


def test_the_tests_declare_what_they_import():
    declared = names(PROJECT["dependencies"] + EXTRAS["s3"] + EXTRAS["test"])
    assert imported_by("tests") - declared <= {"pyotdr"}  # GPL; a benchmark uses it if it is there


def test_every_dependency_is_pinned():
    pinned = names((ROOT / "packaging" / "constraints.txt").read_text(encoding="utf-8").split())
    assert names(PROJECT["dependencies"]).union(*map(names, EXTRAS.values())) - pinned == set()


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
@pytest.mark.parametrize("need", [need_module, lambda name: need_program(name, "it")])
def test_a_missing_tool_fails_under_ci_and_skips_elsewhere(monkeypatch, need, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr("tests.needs.WINDOWS", False)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="not_installed") as raised:
        need("not_installed")
    assert raised.type is outcome


@needs_source
def test_the_quick_subset_exists_and_has_tests_of_every_layer():
    assert [path for path in quick.PATHS if not path.exists()] == []
    layers = {path.parent.name for path in (ROOT / "fieldkit").glob("*/__init__.py")}
    assert layers - {path.relative_to(quick.TESTS).parts[0] for path in quick.PATHS} == set()


@needs_source
def test_a_kit_holds_the_readme_and_all_that_the_docs_link_to(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    runpy.run_path(str(ROOT / "packaging" / "kit.py"))["add_docs"](tmp_path)
    assert (tmp_path / "README.md").exists()
    for page in tmp_path.rglob("*.md"):
        links = re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', page.read_text("utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page
