"""The sign-off's own section for a kind of step, where it has one, in a module under the kind's name."""
