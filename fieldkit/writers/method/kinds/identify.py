"""The identify step on paper."""

from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper

ON_PAPER = OnPaper([Blank("Name on the rack's label")])
