"""The topology step on paper."""

from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper

ON_PAPER = OnPaper(
    [Blank(title) for title in ("Power feeds", "Coolant lines", "Fibre trunks", "Copper cables")]
)
