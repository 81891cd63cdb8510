"""A small version of the TabArena benchmark, as a guard of quality."""

import pytest

from benchmarks import arena

TABLES = ["NATICUSdroid", "anneal", "credit-g", "maternal_health_risk", "qsar-biodeg", "splice"]


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(("interactions", "most"), [("all", 0.935), ("pairs", 1.1)])
def test_the_error_stays_in_its_place_beside_catboosts(data, interactions, most):
    if not arena.ARENA.is_dir():
        pytest.skip("the TabArena tables are absent")
    errors = {name: arena.measure(name, interactions=interactions).error for name in TABLES}
    assert arena.score(errors, TABLES) < most
