"""Finding the rows that belong together: copies, near copies, and the rows of one key."""
