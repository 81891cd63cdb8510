"""Every term that AutoBayes can choose, alone and after updates."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from export.runtimes import Web
from export.tables import blanked, mixed_table, parts_of, scoring_with

import priorly
from priorly.autobayes import recipe
from priorly.model.features.keys import KeyIndex
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.oblivious import ObliviousTrees


@pytest.fixture(autouse=True)
def every_term(monkeypatch):
    """Every candidate gets some weight, so that a new kind of term is exported here at once."""
    fit_weights, fit_added_weights = recipe.fit_weights, recipe.fit_added_weights

    def raised(*arguments):
        weights, offsets = fit_weights(*arguments)
        return [own + 0.05 for own in weights], offsets

    monkeypatch.setattr(recipe, "fit_weights", raised)

    def raised_added(*arguments):
        return [weights + 0.05 for weights in fit_added_weights(*arguments)]

    monkeypatch.setattr(recipe, "fit_added_weights", raised_added)


def new_rows():
    rows = mixed_table(100, seed=1)[0]
    rows = rows.with_columns(pl.col("shop").replace({"s1": "new", "s2": "S2 "}))
    extreme = rows.head(10).with_columns(pl.col(pl.Float64) * 1e100)
    return pl.concat([rows, blanked(rows, 0.3), blanked(rows.head(1), 1), extreme])


def test_every_term_is_exact_in_onnx(onnx):
    model = priorly.AutoBayes().fit(*mixed_table(1000))
    joint = {"LinearDiscriminants", "StudentMixture", "Trees", "ObliviousTrees", "PairIndex"}
    assert joint <= parts_of(model)
    onnx.check(model, pl.concat([new_rows()] * 6))  # several tiles of rows
    assert onnx.run(model, new_rows().head(0))[1].shape == (0, 3)


def test_every_term_is_exact_in_onnxruntime_web(tmp_path):
    Web(tmp_path).check(priorly.AutoBayes().fit(*mixed_table(1000)), new_rows())


def test_many_numbers_are_projected_as_in_python(onnx):
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    rows = pl.DataFrame(random.normal(size=(400, 70)) * (1 + y[:, None] / 9) + y[:, None] / 9)
    model = priorly.AutoBayes().fit(rows, y)
    standardisers = [getattr(form, "standardiser", None) for form in model.model_.forms]
    assert any(each and each.axes is not None for each in standardisers)
    onnx.check(model, blanked(rows, 0.1))


def test_ratios_and_finer_bins_are_exact_in_onnx(onnx):
    random = np.random.default_rng(0)
    cells = np.exp(2 * random.normal(size=(16_000, 2))) * (random.random((16_000, 2)) > 0.1)
    rows = pl.DataFrame(cells, schema=["debt", "income"])
    model = priorly.AutoBayes().fit(rows, cells[:, 0] > 3 * cells[:, 1])
    [grid] = [form.forest.grid for form in model.model_.forms if isinstance(form, ObliviousTrees)]
    assert {number.rule for number in grid.derived} == {"ratio", "value"}
    onnx.check(model, blanked(rows.head(500), 0.1))


def test_generations_of_pairs_are_exact_everywhere(any_format):
    """An update can leave the terms of two plans, whose bins and levels differ."""
    tables = mixed_table(300), mixed_table(500, seed=2)
    old, new = (priorly.AutoBayes(interactions="pairs").fit(*table) for table in tables)
    model = scoring_with(old, *old.model_.forms, *new.model_.forms)
    assert "PairIndex" in parts_of(model)
    any_format.check(model, new_rows())


def orders(n=600, seed=0):
    """Weekends, nights, slow deliveries, later months and some customers are riskier."""
    random = np.random.default_rng(seed)
    seconds = np.sort(random.random(n)) * 7e7
    placed = pl.Series([datetime(1969, 6, 1) + timedelta(seconds=each) for each in seconds])
    wait, customer = random.integers(1, 20, n), random.integers(60 + 20 * seed, size=n)
    sent = (placed + pl.Series([timedelta(days=int(days)) for days in wait])).dt.date()
    risk = (placed.dt.weekday() > 5).to_numpy() * 2.0 + (placed.dt.hour() < 6).to_numpy() * 2.0
    risk += wait / 5 + 2 * (seconds > 3e7) + customer % 3 - 5
    rows = pl.DataFrame({"placed": placed, "sent": sent, "customer": customer})
    return rows, risk + random.logistic(size=n) > 0


def test_dates_and_named_groups_are_exact_everywhere(any_format):
    interactions = "all" if any_format.name == "onnx" else "pairs"
    model = priorly.AutoBayes(interactions=interactions, group="customer").fit(*orders())
    assert {"weekday", "hour", "season", "duration", "BinIndex"} <= parts_of(model)
    any_format.check(model, pl.concat([orders()[0][::3], blanked(orders(100, seed=1)[0], 0.2)]))


def repeated_things(noise, seed=0):
    """Each of 150 things is seen 8 times, and its class has nothing to do with its cells."""
    things = np.random.default_rng(0)
    cells, y = things.normal(size=(150, 8)), things.integers(2, size=150)
    cells = cells.repeat(8, axis=0) + noise * np.random.default_rng(seed).normal(size=(1200, 8))
    return pl.DataFrame(cells), y.repeat(8)


def test_groups_known_by_nearness_in_onnx(onnx):
    model = priorly.AutoBayes().fit(*repeated_things(0.01))
    assert "NearestIndex" in parts_of(model)
    onnx.check(model, blanked(repeated_things(0.01, seed=1)[0], 0.03))


def test_combinations_of_cells_are_exact_everywhere(any_format):
    keys = np.array([[0, 1], [1, 0], [1, 2], [2, 0], [2, 1]])
    index = KeyIndex(("size",), (np.array([-1.5, 2.0]),), ("kind",), (("a", "b"),), keys)
    rows = pl.DataFrame({"size": [None, -1.5, 2, 3]}).join(
        pl.DataFrame({"kind": [None, "a", "b", "B", "new"]}), how="cross"
    )
    form = Lookup(index, np.pad(np.random.default_rng(0).normal(size=(5, 2)), [(0, 1), (0, 0)]))
    model = scoring_with(priorly.NaiveBayes().fit(rows, np.arange(len(rows)) % 2), form)
    assert len(np.unique(model.predict_proba(rows)[:, 0])) == 6
    any_format.check(model, rows)


def test_sql_and_scorecards_refuse_the_other_terms_and_name_the_remedy(tmp_path):
    model = priorly.AutoBayes().fit(*mixed_table(200))
    with pytest.raises(priorly.PriorlyError, match=r'SQL cannot hold.*interactions="pairs"'):
        model.export(tmp_path / "model.sql")
    with pytest.raises(priorly.PriorlyError, match=r'no table of points.*interactions="none"'):
        model.export(tmp_path / "model.csv")
    assert not list(tmp_path.iterdir())
