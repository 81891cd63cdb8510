"""A fit in batches equals the fit in memory."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priorly
from priorly import PriorlyError
from priorly.data.files import Reader, Wanted, sources
from priorly.data.tables import as_examples
from priorly.model.classifier import fit
from priorly.model.fitting import Recipe
from priorly.training.recipes import (
    LinearRecipe,
    NaiveBayesRecipe,
    QuadraticRecipe,
    RegularizedRecipe,
)
from priorly.training.routes import lazy_rows
from priorly.training.streaming import fitting
from priorly.training.streaming.batch import TrainingBatch
from priorly.training.streaming.files import fit_files
from priorly.training.streaming.fitting import Stream
from priorly.training.streaming.lazy import map_lazy
from priorly.training.streaming.passes import PlanningPass

N = 900


def fit_lazy(recipe, *rows):
    return lazy_rows(*rows).fit(recipe)


@pytest.fixture(autouse=True)
def small_everything(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(fitting, "GATHERED_BYTES", 4000)
    monkeypatch.setattr(Recipe, "planning_rows", 120)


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
    assert_allclose(lazy_rows(X.lazy(), y).count(whole.plan).weights, [300, 300, 300])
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

    def batches():
        calls.append(None)
        return (
            TrainingBatch.of(rows, "label") for rows in table[[*columns, "label"]].iter_slices(100)
        )

    assert Stream(batches).fit(recipe).summary.weights.tolist() == [300, 300, 300]
    assert len(calls) == passes


def test_the_sample_is_the_lowest_keys_whatever_the_batches():
    X, y = np.arange(5000.0)[:, None] + 2, np.arange(5000) >= 4999
    expected = {0, 4999, *np.argsort(np.random.default_rng(0).random(5000))[:120]}
    for step in 70, 1000:
        batches = (TrainingBatch.of(X[i : i + step], y[i : i + step]) for i in range(0, 5000, step))
        drawn = PlanningPass(NaiveBayesRecipe()).read(batches)[0].shrunk(120).batches[0]
        assert (drawn.X[:, 0] - 2).tolist() == sorted(expected)


def sampled(recipe, table, step):
    batches = (TrainingBatch.of(rows, "label") for rows in table.iter_slices(step))
    sample, _ = PlanningPass(recipe).read(batches)
    return sample.shrunk(sample.size).batches[0]


def test_the_sample_keeps_rare_classes_and_the_order_of_rows(monkeypatch):
    monkeypatch.setattr(Recipe, "planning_rows", 4000)
    label = np.zeros(100_000, int)
    label[::4000], label[1::500] = 1, 2
    table = pl.DataFrame({"row": np.arange(100_000.0) + 2, "label": label})
    drawn = sampled(NaiveBayesRecipe(), table, 7000)
    assert drawn.labels.class_weights[1:].tolist() == [25, 40]
    assert drawn.X["row"].is_sorted()


def test_a_rare_class_is_learned_as_in_memory(monkeypatch):
    monkeypatch.setattr(priorly.AutoBayes.recipe_type, "planning_rows", 6000)
    random = np.random.default_rng(0)
    label = np.arange(60_000) % 1000 == 0
    X = random.normal(size=(60_000, 3)) + np.outer(label, [3, 2, 0])
    table = pl.DataFrame(X).with_columns(label=label)
    streamed = priorly.AutoBayes().fit(table.lazy(), "label")
    assert_allclose(streamed.class_prior_, [0.999, 0.001])
    probabilities = streamed.predict_proba(table)[:, 1]
    assert probabilities.sum() == pytest.approx(60, rel=0.25)
    exact = 1 / (1 + 999 * np.exp(6.5 - X @ [3, 2, 0]))
    losses = [-np.log(np.where(label, p, 1 - p)).mean() for p in (probabilities, exact)]
    assert losses[0] < 1.15 * losses[1]


@dataclass(frozen=True)
class GroupedRecipe(NaiveBayesRecipe, tag="test-grouped-recipe"):
    group: str | None = None


@pytest.mark.parametrize("group", [None, "customer"])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_groups_enter_the_sample_whole(monkeypatch, group, dtype):
    monkeypatch.setattr(Recipe, "planning_rows", 2000)
    row = np.arange(40_000)
    customer = np.where(row % 10 == 0, -1, row % 10_000)  # -1 is no customer, and stays a tenth
    table = pl.DataFrame({"row": row, "customer": customer, "label": row % 2})
    drawn = sampled(GroupedRecipe(group=group), table.cast({"customer": dtype}), 5000).X
    sizes = drawn["customer"].value_counts(sort=True)["count"]
    assert 140 < sizes[0] < 260
    assert 4 * (sizes == 4).sum() > (1700 if group else 700)


@pytest.mark.parametrize(
    "reorder",
    [
        lambda query: query.unique(),
        lambda query: query.group_by("x").agg(pl.col("label").first()),
        lambda query: query.join(query.select("x"), on="x"),
        lambda query: query.select(pl.all().sample(fraction=1, shuffle=True)),
    ],
)
def test_labels_are_not_matched_by_position_with_an_unordered_query(table, reorder):
    query = reorder(table.lazy().select("x", "label"))
    X, y = query.drop("label"), query.select("label")
    model = priorly.NaiveBayes().fit(query, "label")
    for call in (
        priorly.NaiveBayes().fit,
        model.score,
        lambda X, y: priorly.evaluate(model, X, y),
        lambda X, y: priorly.cross_val_predict(model, X, y),
    ):
        for labels in y, y.collect().to_series():
            with pytest.raises(PriorlyError, match="no fixed order"):
                call(X, labels)
    with pytest.warns(priorly.Notice, match="another order"):
        model.predict(X)


def test_an_ordered_query_takes_lazy_labels(table):
    query = table.lazy().unique(maintain_order=True).filter(pl.col("x") > -1)
    X, y = query.drop("label"), query.select("label")
    expected = priorly.NaiveBayes().fit(query.collect(), "label").score(query.collect(), "label")
    assert priorly.NaiveBayes().fit(X, y).score(X, y) == expected


@pytest.mark.filterwarnings("error::polars.exceptions.PerformanceWarning")
def test_a_lazy_query_is_explained_as_its_rows_are(table):
    model = priorly.NaiveBayes().fit(table, "label")
    lazy, eager = (model.explain(rows).reasons(1) for rows in (table.lazy(), table))
    assert lazy.equals(eager)
