"""The plan's cable list, with any feeds, lines and lengths that it lacks."""

from fieldkit.actions.steps.shared import from_plan

from_script = from_plan.scripted(from_plan.map_topology)
