"""Statistics, families, the fitted model and its file; and what a model does."""
