"""Creating and joining a project, and syncing it with a remote (which users call a "place")."""
