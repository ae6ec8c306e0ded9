"""Labels and reports."""
