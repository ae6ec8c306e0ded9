"""The lifter step on paper."""

from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper

ON_PAPER = OnPaper([Blank("Total weight", "kg"), Blank("Rating on the lifter's plate", "kg")])
