"""The sign-off PDF, and the files of an as-built pack."""
