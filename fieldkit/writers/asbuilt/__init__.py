"""The as-built pack's tables, records and manifest."""
