"""Panels for extra evidence. Each module has `panel_for(step, plan)`, which may return None."""
