"""Odd cells, names and labels are read as Python reads them."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from export.tables import blanked, parts_of
from scipy import stats

import priorly
from priorly import limits
from priorly.model.statistics import class_tables

ODD = ["it's", 'say "no"', "a; DROP TABLE data; --", "/* x */", "back\\", "100%s?", "{1,2}", "é😀"]


def with_random_labels(model, rows, copies=8):
    """Fitted so that every distinct row has probabilities of its own."""
    rows = pl.concat([rows] * copies)
    random = np.random.default_rng(0)
    return model.fit(rows, np.arange(2).repeat(len(rows) // 2), 0.5 + random.random(len(rows)))


def test_names_levels_and_labels_stay_text(runtime):
    random = np.random.default_rng(0)
    levels = [*ODD, "two\r\nlines", "a.c", "(x|y)+"]
    rows = pl.DataFrame({name: random.choice(levels, 200) for name in [*ODD, "select", "_1"]})
    model = priorly.CategoricalNB().fit(rows, random.choice(ODD, 200))
    others = rows.select(pl.all().str.to_uppercase().replace("A.C", "abc"))
    runtime.check(model, pl.concat([rows, others]))


def test_levels_match_up_to_case_and_spacing_unless_that_is_ambiguous(runtime):
    levels = ["New York", "Straße", "Москва", "ΟΔΟΣ", "us", "US", " padded ", "a b", "ab", "fine"]
    model = with_random_labels(priorly.CategoricalNB(), pl.DataFrame({"place": levels}))
    cells = ["new  york", "\tNEW\u00a0YORK\r\n", "NewYork", "STRASSE", "МОСКВА", "οδος", "Us"]
    cells += ["us ", "padded", "A   B", "AB", "ﬁne", " ", "new", None]
    rows = pl.DataFrame({"place": [*levels, *cells]})
    assert len(np.unique(model.predict_proba(rows[len(levels) :])[:, 0])) == 9
    runtime.check(model, rows)


def test_levels_match_up_to_a_final_period(runtime):
    levels = [">50K", "etc.", "wait..", "end .", ".", "no", "no."]
    model = with_random_labels(priorly.CategoricalNB(), pl.DataFrame({"word": levels}))
    cells = [">50k.", ">50K..", ">50K .", "etc", "ETC. ", "etc..", "wait.", "WAIT..", "wait..."]
    cells += ["end", "end ", "End  .", " .", "..", " ", "NO", "No."]
    runtime.check(model, pl.DataFrame({"word": [*levels, *cells]}))


TYPED = {
    "whole": [-3, 0, 2, 10**12],
    "many": list(range(-20, 60, 2)),
    "real": [0.1, 2.0, -1e-9, 1e30],
    "flag": [True, False],
    "day": [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)],
    "moment": [datetime(1950, 1, 1, 0, 0, 0, 999_999), datetime(2024, 5, 6, 7, 8, 9, 123_456)],
    "zoned": [datetime(2024, 5, 6, hour, tzinfo=ZoneInfo("Asia/Tokyo")) for hour in (3, 22)],
    "clock": [time(0, 0), time(9, 30), time(23, 59, 59, 500_000)],
    "wait": [timedelta(days=-1), timedelta(seconds=1.5), timedelta(days=40)],
}


@pytest.mark.parametrize("kind", ["categorical", "binned", "gaussian"])
def test_columns_of_every_type(kind, runtime):
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {name: [own[k] for k in random.integers(len(own), size=120)] for name, own in TYPED.items()}
    )
    model = priorly.NaiveBayes(dict.fromkeys(TYPED, kind)).fit(rows, random.integers(3, size=120))
    shifted = rows.with_columns(pl.col("whole", "many", "real") + 1)
    runtime.check(model, pl.concat([blanked(rows, 0.2), shifted]))


def test_a_cell_on_an_edge_stays_below_it_and_the_next_double_does_not(runtime):
    values = np.random.default_rng(0).random(60) + 1e9  # single precision cannot tell them apart
    model = priorly.NaiveBayes({"x": "binned"}).fit({"x": values}, np.arange(60) % 3)
    [edges] = model.model_.forms[0].index.edges
    runtime.check(model, pl.DataFrame({"x": [*edges, *np.nextafter(edges, np.inf), np.nan]}))


def test_integers_beyond_doubles_are_exact_in_sql(database):
    rows = pl.DataFrame({"key": [2**60, 2**60 + 1, 5]})
    model = with_random_labels(priorly.CategoricalNB(), rows)
    database.check(model, pl.concat([rows, rows + 1]))


def test_integers_beyond_doubles_are_refused_in_onnx(onnx):
    model = with_random_labels(priorly.CategoricalNB(), pl.DataFrame({"key": [2**60 + 1, 5]}))
    with pytest.raises(priorly.PriorlyError, match=r"'key'.*into strings"):
        onnx.session(model)


@pytest.mark.parametrize(
    "model",
    [
        priorly.GaussianNB(),
        priorly.NaiveBayes({"x": "kernel"}),
        priorly.LinearDiscriminantAnalysis(),
        priorly.QuadraticDiscriminantAnalysis(),
    ],
    ids=["gaussian", "kernel", "lda", "qda"],
)
def test_extreme_rows_neither_overflow_nor_underflow(model, runtime):
    rows = pl.DataFrame({"x": [0.0, -2, 2, 1, 0, 9, -9, -1], "y": [0.0, 1, 3, 7, 5, 2, 1, 4]})
    model.fit(rows, list("aaaabbbb"))
    cells = [5e-324, -1e-300, 1e-170, 60, -1e4, 1e30, -1e150, 1e200, -1.7e308, np.inf]
    runtime.check(model, pl.DataFrame({"x": cells, "y": 1.0}), unscored=np.abs(cells) > 1e154)


def test_units_and_origins_cost_no_digits(runtime):
    random = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = (random.normal(size=(90, 3)) + y[:, None]) * [1e-100, 1e100, 1] + [0, 0, 1e12]
    for model in priorly.GaussianNB(), priorly.QuadraticDiscriminantAnalysis():
        runtime.check(model.fit(pl.DataFrame(X), y), pl.DataFrame(X))


def test_cells_that_python_refuses_get_no_answer(runtime):
    kinds = {"bit": "bernoulli", "count": "poisson"}
    model = priorly.NaiveBayes(kinds).fit({"bit": [0, 1, 1], "count": [1, 5, 2]}, list("aab"))
    rows = pl.DataFrame({"bit": [1.0, 2, 0.5, 0], "count": [3.0, 1, 1, -1]})
    runtime.check(model, rows, unscored=np.arange(4) > 0)


@pytest.mark.parametrize("pooling", [0, 0.5, 1])
def test_missing_cells_among_columns_that_repeat_each_other(pooling, onnx):
    random = np.random.default_rng(0)
    y = np.arange(150) % 3
    X = random.normal(size=(150, 4)) * (1 + y[:, None]) + y[:, None]
    combinations = np.array([[1, 2, 0, 0], [0, 1e3, -50, 0], [1e-3, 0, 0, 0]])
    rows = pl.DataFrame(np.hstack([X, X @ combinations.T]))
    model = priorly.RegularizedDiscriminantAnalysis(pooling, 0).fit(rows, y)
    assert model.model_.forms[0].gaussian.total is not None
    broken = rows * pl.DataFrame(1 + random.normal(size=rows.shape) / 10)
    onnx.check(model, blanked(pl.concat([rows, broken]), 0.3))


def test_known_distributions(runtime):
    bells = {
        "a": priorly.Gaussian([0, 0], [[1, 0.5], [0.5, 2]]),
        "b": priorly.Gaussian([1, 2], np.eye(2)),
    }
    model = priorly.BayesClassifier(bells, [0.2, 0.8], columns=["u", "v"])
    runtime.check(model, pl.DataFrame({"u": [0.0, 1, -3], "v": [0.5, 2, 1]}))


@pytest.mark.parametrize("ending", ["onnx", "sql", "csv"])
def test_a_form_that_no_exporter_knows_is_refused_by_name(ending, tmp_path):
    model = priorly.BayesClassifier({"a": stats.gamma(2), "b": stats.gamma(3)})
    with pytest.raises(priorly.PriorlyError, match="Densities"):
        model.export(tmp_path / f"model.{ending}")


def test_sparse_counts_are_exported_up_to_a_limit(any_format, monkeypatch):
    monkeypatch.setattr(class_tables, "_SMALL_CELLS", 0)
    rows = pl.DataFrame({"key": [f"k{number}" for number in range(60)] * 2})
    model = priorly.CategoricalNB().fit(rows, np.arange(120) % 20)
    assert "SparseLookup" in parts_of(model)
    any_format.check(model, blanked(rows, 0.1))
    monkeypatch.setattr(limits, "EXPORTED_CELLS", 1000)
    with pytest.raises(priorly.PriorlyError, match="Levels times classes"):
        any_format.run(model, rows)


def test_three_hundred_columns_and_ten_thousand_levels(runtime):
    random = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    rows = pl.DataFrame(random.normal(size=(len(y), 299)) + y[:, None] / 10).with_columns(
        shop=pl.Series([f"Shop {number}" for number in random.permutation(len(y)) // 2])
    )
    model = priorly.NaiveBayes({"shop": "categorical"}).fit(rows, y)
    shouted = rows[:10].with_columns(pl.col("shop").str.to_uppercase())
    runtime.check(model, pl.concat([blanked(rows[:30], 0.1), shouted]))


def test_a_model_of_an_array_reads_one_matrix_or_numbered_columns(onnx, database):
    X = np.random.default_rng(0).normal(size=(40, 3))
    model = priorly.GaussianNB().fit(X, X[:, 0] > 0)
    [found] = onnx.session(model).run(["probabilities"], {"X": X})
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-9)
    found = database.run(model, pl.DataFrame(X, ["x0", "x1", "x2"]))[1]
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake"])
def test_the_dialects_that_are_not_run_here_parse_and_keep_text(dialect, tmp_path):
    rows = pl.DataFrame({ODD[2]: ODD, "day": [date(2024, 1, day) for day in range(1, 9)]})
    rows = rows.with_columns(size=np.arange(8.0))
    with_random_labels(priorly.NaiveBayes(), rows).export(tmp_path / "m.sql", dialect=dialect)
    [view] = sqlglot.parse((tmp_path / "m.sql").read_text(), dialect=dialect)
    assert set(ODD) <= {each.this for each in view.find_all(sqlglot.exp.Literal)}
    assert ODD[2] in {each.name for each in view.find_all(sqlglot.exp.Column)}


def test_a_scorecard_holds_no_formula(scorecard):
    model = priorly.CategoricalNB().fit({"=A1": ["@x", "-5"]}, ["=B1", "=C1"])
    cells = [(line["column"], line["level"]) for line in scorecard.lines(model)]
    assert set(cells[1:3]) == {("'=A1", "-5"), ("'=A1", "'@x")}


def test_words_that_duckdb_reads_as_booleans_keep_their_levels(tmp_path):
    rows = pl.DataFrame({"paid": ["Yes", "No", None], "late": ["F", "T", "T"]})
    model, database = with_random_labels(priorly.CategoricalNB(), rows), duckdb.connect()
    rows.write_csv(tmp_path / "rows.csv")
    database.read_csv(tmp_path / "rows.csv").create("data")
    model.export(tmp_path / "model.sql")
    found = database.execute((tmp_path / "model.sql").read_text()).table("predictions").pl()
    assert found.dtypes[:2] == [pl.Boolean] * 2
    np.testing.assert_allclose(found.select("p_0", "p_1"), model.predict_proba(rows))


@pytest.mark.parametrize("name", ["Prediction", "p_1", "priorly_1"])
def test_a_column_with_a_name_that_the_view_needs_is_refused(name, tmp_path):
    model = with_random_labels(priorly.GaussianNB(), pl.DataFrame({name: [0.5, 2.0]}))
    with pytest.raises(priorly.PriorlyError, match=f"two columns called '{name.lower()}'"):
        model.export(tmp_path / "model.sql")


def test_spark_finds_no_variable_to_substitute_in_a_level(tmp_path):
    model = with_random_labels(priorly.CategoricalNB(), pl.DataFrame({"x": ["${env:HOME}", "b"]}))
    model.export(tmp_path / "model.sql", dialect="spark")
    script = (tmp_path / "model.sql").read_text()
    assert "${" not in script and r"'$\u007Benv:HOME}'" in script
