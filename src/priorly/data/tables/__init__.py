"""Tables in memory, of any library, behind one interface."""

from priorly.data.tables.inputs import Examples, as_examples, as_table
from priorly.data.tables.kinds import infer_schema, uniform_schema
from priorly.data.tables.labels import Labels
from priorly.data.tables.table import SparseRows, Table

__all__ = [
    "Examples",
    "Labels",
    "SparseRows",
    "Table",
    "as_examples",
    "as_table",
    "infer_schema",
    "uniform_schema",
]
