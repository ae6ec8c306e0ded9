"""Stopping the CDU, or only this rack's branch of it."""

from fieldkit.actions import plan_steps

from_script = plan_steps.scripted(plan_steps.stop_coolant)
