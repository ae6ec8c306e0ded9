"""The Textual app."""

import os

# Textual paints only what changed, but waits for its next frame to do so: up to 17 ms at its usual rate.
os.environ.setdefault("TEXTUAL_FPS", "200")
