"""One import for whoever writes a page or a panel."""

from fieldkit.tui.framework.keys import Cancelled, KeyBinding
from fieldkit.tui.framework.page import MenuItem, Page, Panel
from fieldkit.tui.text import Text, Tone, badge, counted, fitted, joined, spread, tone_of, toned
from fieldkit.tui.widgets.display import Bar, Label, Outcome, Reading
from fieldkit.tui.widgets.form import Ask, Form
from fieldkit.tui.widgets.plot import Plot
from fieldkit.tui.widgets.rows import Column, Grid, GridCell, Rows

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
    "Outcome",
    "Page",
    "Panel",
    "Plot",
    "Reading",
    "Rows",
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
