import sys

import pytest


@pytest.fixture(autouse=True)
def _close_figures():
    """Docstring examples leave figures open, and matplotlib warns when there are many."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
