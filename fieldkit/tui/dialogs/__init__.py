"""Questions and messages over the page on show. Enter never confirms one that records something."""
