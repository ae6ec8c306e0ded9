"""The plan's cable list, with any feeds, lines and lengths that it lacks."""

from fieldkit.actions import plan_steps

from_script = plan_steps.scripted(plan_steps.map_topology)
