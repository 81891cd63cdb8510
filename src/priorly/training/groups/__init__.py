"""Finding the rows that belong together: copies, near copies, and the rows of one key."""

from priorly.training.groups.finding import Groups, find_groups

__all__ = ["Groups", "find_groups"]
