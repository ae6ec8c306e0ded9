"""One import for whoever writes a page or a panel."""

from fieldkit.tui.framework.keys import Cancelled, KeyBinding
from fieldkit.tui.framework.rows import Column, Grid, GridCell, Rows
from fieldkit.tui.page import MenuItem, Page, Panel
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import Text, Tone, badge, counted, fitted, joined, spread, tone_of, toned
from fieldkit.tui.widgets.display import Bar, Label, Reading
from fieldkit.tui.widgets.form import Ask, Form
from fieldkit.tui.widgets.plot import Plot

__all__ = [
    "Ask",
    "Bar",
    "Cancelled",
    "Column",
    "Form",
    "Grid",
    "GridCell",
    "KeyBinding",
    "Label",
    "MenuItem",
    "Page",
    "Panel",
    "Plot",
    "Reading",
    "Rows",
    "Shell",
    "Text",
    "Tone",
    "badge",
    "counted",
    "fitted",
    "joined",
    "spread",
    "tone_of",
    "toned",
]  # fmt: skip
