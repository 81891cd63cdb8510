"""Settings chosen from the rows, by validation."""
