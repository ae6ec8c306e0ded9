"""Opening a project: its folder, keys, records and caches."""
