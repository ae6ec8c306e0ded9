"""The cdu step on paper."""

from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper

ON_PAPER = OnPaper([Blank("Stopped", choices=("this rack's branch", "the whole CDU"))])
