"""The new position's power and cooling, with any figures that the plan lacks."""

from fieldkit.actions import plan_steps

from_script = plan_steps.scripted(plan_steps.check_figures)
