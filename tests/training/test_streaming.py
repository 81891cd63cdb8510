"""A fit in batches equals the fit in memory."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from priorly import PriorlyError
from priorly.data.files import Reader, Wanted, sources
from priorly.data.tables import as_examples
from priorly.model.classifier import fit
from priorly.training.recipes import (
    LinearRecipe,
    NaiveBayesRecipe,
    QuadraticRecipe,
    RegularizedRecipe,
)
from priorly.training.streaming import (
    Part,
    batches,
    count_lazy,
    fit_lazy,
    fit_parts,
    map_lazy,
    sample,
)
from priorly.training.streaming.files import fit_files
from priorly.training.streaming.passes import first_pass

N = 900


@pytest.fixture(autouse=True)
def small_everything(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(batches, "GATHERED_BYTES", 4000)
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 120)


@pytest.fixture(scope="module")
def table():
    """Sorted by class, with columns whose first rows mislead."""
    random = np.random.default_rng(0)
    label = np.repeat(["a", "b", "c"], N // 3)
    return pl.DataFrame(
        {
            "x": random.normal(size=N).round(4) + (label == "b"),
            "level": np.char.add(random.choice(["p", "q"], N), np.where(label == "c", "z", "")),
            "almost_bit": np.r_[random.integers(0, 2, N - 1), 2],
            "rare_bit": np.arange(N) == N - 5,
            "whole_at_first": np.r_[random.integers(0, 9, N - 1), 0.5],
            "label": label,
        }
    ).cast({"rare_bit": pl.Int64})


def assert_same_model(streamed, whole, X):
    assert streamed.schema.kinds == whole.schema.kinds
    assert_allclose(streamed.summary.weights, whole.summary.weights)
    assert_allclose(streamed.model.predict_proba(X), whole.model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("recipe", [NaiveBayesRecipe(), LinearRecipe(), QuadraticRecipe()])
def test_files_and_lazy_frames(table, tmp_path, recipe):
    whole = fit(recipe, as_examples(table, "label"))
    table.write_csv(tmp_path / "t.csv")
    reader = Reader(tmp_path / "t.csv", wanted=Wanted(target="label"))
    assert_same_model(fit_files(recipe, reader), whole, table)
    assert_same_model(fit_lazy(recipe, table.lazy(), "label"), whole, table)


def test_lazy_frames_with_labels_and_weights_beside_them(table):
    X, y, weights = table.drop("label"), table["label"].to_numpy(), np.arange(N) // 200
    whole = fit(NaiveBayesRecipe(), as_examples(X, y, weights))
    assert_same_model(fit_lazy(NaiveBayesRecipe(), X.lazy(), y, weights), whole, X)
    assert_allclose(count_lazy(whole.plan, X.lazy(), y).weights, [300, 300, 300])
    assert_allclose(map_lazy(whole.model.predict_proba, X.lazy()), whole.model.predict_proba(X))
    with pytest.raises(PriorlyError, match="900 rows, but there are 899"):
        fit_lazy(NaiveBayesRecipe(), X.lazy(), y[1:])
    with pytest.raises(PriorlyError, match="0 rows"):
        fit_lazy(NaiveBayesRecipe(), table.lazy().head(0), "label")


@pytest.mark.parametrize(
    ("recipe", "columns", "passes"),
    [
        (NaiveBayesRecipe(), ["x", "level"], 1),
        (NaiveBayesRecipe(), ["x", "almost_bit"], 2),
        (RegularizedRecipe(), ["x", "whole_at_first"], 2),
    ],
)
def test_a_second_pass_only_when_needed(table, recipe, columns, passes):
    calls = []

    def parts():
        calls.append(None)
        return (Part.of(rows, "label") for rows in table[[*columns, "label"]].iter_slices(100))

    assert fit_parts(recipe, parts).summary.weights.tolist() == [300, 300, 300]
    assert len(calls) == passes


def test_the_sample_is_the_lowest_keys_whatever_the_batches():
    X, y = np.arange(5000.0)[:, None] + 2, np.arange(5000) >= 4999
    expected = {0, 4999, *np.argsort(np.random.default_rng(0).random(5000))[:120]}
    for step in 70, 1000:
        parts = (Part.of(X[i : i + step], y[i : i + step]) for i in range(0, 5000, step))
        drawn = first_pass(None, parts).sample.shrunk(120).part
        assert (drawn.X[:, 0] - 2).tolist() == sorted(expected)
