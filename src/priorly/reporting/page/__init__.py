"""One self-contained HTML page about a table and the models that predict its classes."""

from priorly.reporting.page.document import Report, report

__all__ = ["Report", "report"]
