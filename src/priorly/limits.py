"""Sizes past which input is refused before it can exhaust memory."""

from priorly.errors import LimitError

CLASSES = 10_000
LEVELS = 2_000_000
VOCABULARY = 20_000_000
CELL_CHARACTERS = 10_000_000
COVARIANCE_COLUMNS = 10_000
AUTOBAYES_COLUMNS = 20_000
# Numbers in one block's statistics: 4 GB.
RECORD_CELLS = 500_000_000
EXPORTED_CELLS = 100_000_000
MODEL_FILE_BYTES = 8_000_000_000
WORKBOOK_BYTES = 4_000_000_000
SHEET_CELLS = 100_000_000
# A message or text file past one of these is read in part, so that it cannot stop a mailbox.
DOCUMENT_BYTES = 100_000_000
DOCUMENT_CHARACTERS = 2_000_000
HEADER_CHARACTERS = 10_000
MESSAGE_DEPTH = 30
MESSAGE_PARTS = 5_000


def enforce(found: int, limit: int, what: str, remedy: str) -> None:
    """Refuse when `found` is past `limit`."""
    if found > limit:
        raise LimitError(f"{what}: {found:,} is more than the limit of {limit:,}. {remedy}")


def enforce_levels(column: str | int, count: int) -> None:
    enforce(count, LEVELS, f"Levels in column {column!r}", "Drop the column, or group its levels.")


def enforce_record(cells: int) -> None:
    remedy = "Use fewer columns, levels or classes, or a model without a covariance for each class."
    enforce(cells, RECORD_CELLS, "Numbers in the model's statistics", remedy)
