"""Textual's private attributes are touched in one file."""

import ast
from pathlib import Path

from textual.app import App
from textual.screen import ModalScreen
from textual.widgets import Input

import fieldkit.tui


async def test_no_other_module_uses_or_shadows_a_private_name_of_textual():
    async with App().run_test() as pilot:
        private = {
            name
            for node in (pilot.app, ModalScreen(), Input())
            for name in dir(node)
            if name.startswith("_") and not name.startswith("__")
        }
    found = set()
    for path in Path(fieldkit.tui.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for subclass in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.bases):
            names = (getattr(node, "attr", getattr(node, "name", "")) for node in ast.walk(subclass))
            found |= {(path.name, name) for name in names if name in private}
    assert {name for name, _ in found} == {"textual_compat.py"}, found
