"""Checks the new position's power and cooling, and takes any values that the plan lacks."""

from fieldkit.actions.steps.shared import from_plan
from fieldkit.actions.steps.shared.protocol import StepActions

ACTIONS = StepActions(from_plan.scripted(from_plan.check_figures))
