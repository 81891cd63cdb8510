"""What the rows said, with no smoothing or prior mixed in. Records add up and never change."""
