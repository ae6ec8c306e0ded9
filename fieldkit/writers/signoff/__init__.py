"""The sign-off PDF."""
