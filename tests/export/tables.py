"""Tables for the tests of export."""

from dataclasses import replace

import numpy as np
import polars as pl

from priorly.estimators.predictor import Predictor
from priorly.model.families.base import Likelihood


def mixed_table(n, seed=0):
    """Three classes that differ in means, variances, levels and interactions."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n)
    X = random.normal(size=(n, 4)) * (1 + y[:, None] / 2) @ np.triu(np.ones((4, 4)))
    X[:, 3] += 2 * y
    left = random.integers(4, size=n)
    columns = {
        **dict(zip(["a", "b", "c", "d"], X.T, strict=True)),
        "income": np.exp(2 * random.normal(size=n) + y / 2),
        "left": np.array(list("wxyz"))[left],
        "right": np.array(list("wxyz"))[(left + y * (random.random(n) < 0.6)) % 4],
        "shop": [f"s{k}" for k in (random.geometric(0.03, n) + 3 * y) % 90],
        "member": random.random(n) < 0.3 + y / 5,
    }
    table = pl.DataFrame(columns)
    return table.with_columns(blanked(table.select("b", "shop"), 0.05)), np.array(list("pqr"))[y]


def blanked(rows, fraction):
    """With that fraction of the cells missing."""
    present = np.random.default_rng(0).random((rows.width, rows.height)) >= fraction
    return rows.select(
        pl.when(pl.Series(keep)).then(cells) for cells, keep in zip(rows, present, strict=True)
    )


def scoring_with(fitted, *forms):
    """A classifier with the fitted one's columns and priors, and these forms."""

    class Given(Predictor):
        model_ = replace(fitted.model_, likelihoods=tuple(map(Likelihood, forms)))

    return Given()


def parts_of(model):
    """The names of the model's forms, indexes and rules, so that a test can show what it covers."""
    names = set()
    for form in model.model_.forms:
        index = getattr(form, "index", form)
        names |= {type(form).__name__, type(index).__name__}
        if hasattr(index, "grid"):
            names |= {number.rule for number in index.grid.derived}
    return names
