"""With `interactions` at "pairs" or "none", the whole model is look-up tables."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priorly
from priorly import AutoBayes, datasets
from priorly.cli import main
from priorly.errors import PriorlyError
from priorly.model.forms.lookup import Lookup


@pytest.mark.parametrize(("interactions", "order"), [("none", 1), ("pairs", 2)])
def test_no_more_columns_act_together_than_are_allowed(customers, interactions, order):
    X, y = customers(1500, 0)
    X = X.drop(columns="note")
    model = AutoBayes(interactions=interactions).fit(X, y)
    assert {type(form) for form in model.classifier_.model.forms} == {Lookup}

    def mixed_difference(columns):
        """It is 0 for a sum of functions of which none reads all these columns."""
        total = 0
        for swaps in product([False, True], repeat=len(columns)):
            swapped = {c: X[c].to_numpy()[50:100] for c in np.compress(swaps, columns).tolist()}
            logs = model.predict_log_proba(X[:50].assign(**swapped))
            total += (-1) ** sum(swaps) * (logs - logs[:, :1])
        return total

    columns = ["height", "weight", "first", "second"]
    for chosen in combinations(columns, order + 1):
        assert_allclose(mixed_difference(chosen), 0, atol=1e-9)
    assert np.abs(mixed_difference(columns[:order])).max() > 0.5


@pytest.mark.parametrize("interactions", ["none", "pairs"])
def test_the_command_line_sets_it_and_the_file_keeps_it(tmp_path, interactions):
    source, out = str(datasets.path("penguins")), str(tmp_path / "model")
    main(["fit", source, "--target", "species", "--interactions", interactions, "--out", out])
    assert priorly.load(out).interactions == interactions


def test_another_value_is_refused():
    with pytest.raises(PriorlyError, match="interactions is 2, but must be 'all'"):
        AutoBayes(interactions=2).fit([[0], [1]], [0, 1])


def test_show_lists_tables_that_add_up_to_the_model():
    rows = {"sky": ["blue", "grey", "grey", "blue"] * 20, "wind": ["no", "no", "gale", "gale"] * 20}
    model = AutoBayes(interactions="pairs").fit(rows, ["dry", "dry", "wet", "dry"] * 20)
    tables = [each for each in model.show().sections() if "log-odds against dry" in each.title]
    cells = {"grey", "gale"}
    evidence = sum(line[-1] for table in tables for line in table.rows if set(line[:-1]) <= cells)
    [[dry, wet]] = model.predict_log_proba({"sky": ["grey"], "wind": ["gale"]})
    assert_allclose(np.log(1 / 3) + evidence, wet - dry)
