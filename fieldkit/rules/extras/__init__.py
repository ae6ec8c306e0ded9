"""Extra evidence for existing steps, one plug-in each. `rules.engine.extras` lists what one may define."""
