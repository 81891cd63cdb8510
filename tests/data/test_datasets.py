import numpy as np
import polars as pl
import pytest

from priorly import PriorlyError, datasets


def test_penguins_have_numeric_measurements_and_gaps():
    penguins = datasets.penguins()
    assert penguins["bill_length_mm"].dtype == pl.Float64
    assert penguins.null_count().row(0) == (0, 0, 2, 2, 2, 2, 11, 0)


def test_textbook_tables_have_their_published_class_counts():
    assert (datasets.default()["default"] == "Yes").sum() == 333
    assert (datasets.smarket()["Direction"] == "Up").sum() == 648


def test_scottish_habits_have_the_published_frequencies():
    counts = datasets.scottish().group_by("nationality").sum().sort("nationality")
    assert counts.rows() == [("English", 3, 3, 2, 3, 3), ("Scottish", 7, 4, 3, 5, 3)]


def test_diabetes_gives_the_published_likelihoods():
    high = datasets.diabetes().filter(Risk="high").drop("Risk").to_numpy()
    variance = high.var(axis=0, ddof=1)
    squares = ([45, 25, 115] - high.mean(axis=0)) ** 2
    density = np.exp(-squares / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    assert density == pytest.approx([0.041566835, 0.0002329876, 0.0092573944], rel=1e-6)


def test_an_unknown_file_is_refused():
    with pytest.raises(PriorlyError, match="penguins"):
        datasets.path("iris")
