"""The panels themselves, which load only when their step is opened."""
