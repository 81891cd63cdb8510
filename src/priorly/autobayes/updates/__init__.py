"""Learning from more rows without going stale. `revision.py` is the way in."""
