"""The sign-off's sections for kinds of step. A kind that has one has a module here, under its name."""
