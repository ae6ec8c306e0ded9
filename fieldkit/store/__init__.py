"""Records and attachments in SQLite."""
