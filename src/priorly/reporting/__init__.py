"""Figures and the HTML report: the only users of matplotlib."""
