"""The sign step on paper."""

from fieldkit.writers.method.kinds.shared.protocol import Blank, OnPaper

ON_PAPER = OnPaper([Blank("Supervisor's name"), Blank("Signature")])
