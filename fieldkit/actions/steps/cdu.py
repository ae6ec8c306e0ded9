"""Stopping the CDU, or only this rack's branch of it."""

from fieldkit.actions.steps.shared import from_plan

from_script = from_plan.scripted(from_plan.stop_coolant)
