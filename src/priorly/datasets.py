"""Small public tables to try things on, as Polars frames. CREDITS.md holds their licences."""

from priorly.data.datasets import *  # noqa: F403
from priorly.data.datasets import __all__ as __all__
