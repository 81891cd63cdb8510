"""Jointly Gaussian columns: linear, quadratic and regularised discriminant analysis."""
