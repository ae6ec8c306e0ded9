"""Questions and messages in a box. Enter never confirms one that records something."""
