"""Dates: what is learned from them must hold for later rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import priorly
from priorly import AutoBayes
from priorly.errors import PriorlyError

START = pd.Timestamp("2020-01-01")


def draw(log_odds_of, first, last, seed, count=6000):
    """Rows between two day numbers, their classes, and the least log-loss that is possible."""
    random = np.random.default_rng(seed)
    days, x = random.uniform(first, last, count), random.normal(size=count)
    when = pd.Series(START + pd.to_timedelta(days, "D")).dt.floor("s")
    probabilities = 1 / (1 + np.exp(-x - np.asarray(log_odds_of(when.dt, days), float)))
    y = random.random(count) < probabilities
    return pd.DataFrame({"when": when, "x": x}), y, log_loss(y, probabilities)


def excess(model, X, y, least):
    return log_loss(y, model.predict_proba(X)) - least


CYCLES = {
    "weekends": lambda when, days: 3 * (when.day_of_week >= 5) - 1,
    "nights": lambda when, days: 3 * (when.hour < 6) - 1,
    "summers": lambda when, days: 2 * np.cos(2 * np.pi * (when.day_of_year - 200) / 365),
}


@pytest.mark.parametrize("cycle", CYCLES)
def test_a_cycle_holds_for_later_rows(cycle):
    model = AutoBayes().fit(*draw(CYCLES[cycle], 0, 1100, 0)[:2])
    assert excess(model, *draw(CYCLES[cycle], 1100, 1465, 1)) < 0.025


def accidents(when, days):
    """Each fortnight has a rate of its own, and the last one that is seen has the highest."""
    rates = np.random.default_rng(5).normal(scale=0.8, size=40)
    rates[19] = 3
    return rates[(days // 14).astype(int)]


def test_an_accident_of_the_last_period_is_not_carried_on():
    X, y, _ = draw(accidents, 0, 280, 0)
    later = draw(accidents, 280, 560, 1)
    dated, undated = AutoBayes().fit(X, y), AutoBayes().fit(X[["x"]], y)
    assert excess(dated, *later) < excess(undated, *later) + 0.01


def test_rows_of_a_period_that_was_seen_get_its_effect():
    X, y, _ = draw(accidents, 0, 280, 0)
    same_period = draw(accidents, 0, 280, 1)
    dated, undated = AutoBayes().fit(X, y), AutoBayes().fit(X[["x"]], y)
    assert excess(dated, *same_period) < excess(undated, *same_period) / 2


def test_a_lasting_change_is_carried_on():
    def rising(when, days):
        return np.minimum(days, 400) / 100 - 2

    X, y, _ = draw(rising, 0, 400, 0)
    later = draw(rising, 400, 450, 1)
    dated, undated = AutoBayes().fit(X, y), AutoBayes().fit(X[["x"]], y)
    assert excess(dated, *later) < excess(undated, *later) / 4


def test_a_mistyped_year_does_not_hide_where_the_dates_end():
    X, y, _ = draw(accidents, 0, 280, 0)
    X.loc[:2, "when"] = pd.Timestamp("2202-05-01")
    later = draw(accidents, 280, 560, 1)
    dated, undated = AutoBayes().fit(X, y), AutoBayes().fit(X[["x"]], y)
    assert excess(dated, *later) < excess(undated, *later) + 0.01


def test_a_duration_between_two_dates_is_seen():
    def tickets(first, seed):
        X, _, _ = draw(CYCLES["nights"], first, first + 900, seed, 3000)
        hours = np.random.default_rng(seed).exponential(5, len(X))
        return X.assign(closed=X.when + pd.to_timedelta(hours, "h")), hours > 4

    assert AutoBayes().fit(*tickets(0, 0)).score(*tickets(900, 1)) > 0.98


def test_a_named_time_may_be_a_number():
    def weeks(first, last, seed):
        X, y, least = draw(accidents, first, last, seed)
        return X.assign(when=(X.when - START).dt.days // 7), y, least

    X, y, _ = weeks(0, 280, 0)
    later = weeks(280, 560, 1)
    dated, undated = AutoBayes(time="when").fit(X, y), AutoBayes().fit(X[["x"]], y)
    assert excess(dated, *later) < excess(undated, *later) + 0.01


def test_a_named_time_must_have_an_order():
    with pytest.raises(PriorlyError, match="order is unknown"):
        AutoBayes(time="term").fit({"term": ["spring", "autumn"] * 5}, [0, 1] * 5)


def test_a_model_of_dates_with_gaps_is_saved_explained_and_sampled(tmp_path):
    X, y, _ = draw(
        lambda when, days: accidents(when, days) + 2 * (when.day_of_week == 0), 0, 280, 0
    )
    X.loc[::50, "when"] = pd.NaT
    model = AutoBayes().fit(X, y)
    model.save(tmp_path / "model")
    loaded = priorly.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(loaded.explain(X[:99]).probabilities, model.predict_proba(X[:99]))
    drawn = loaded.sample(200, random_state=0)[0].when
    assert X.when.min() <= drawn.min() < drawn.max() <= X.when.max()


def test_a_date_too_short_for_any_cycle_leaves_the_priors():
    X, y, _ = draw(lambda when, days: 0 * days, 0, 0.5, 0, 400)
    model = AutoBayes().fit(X[["when"]], y)
    later = draw(lambda when, days: 0 * days, 1, 2, 1, 20)[0]
    np.testing.assert_allclose(model.predict_proba(later)[:, 1], y.mean(), atol=0.02)


def test_next_months_flights_lose_nothing_to_their_dates(data):
    flights = pd.read_parquet(data / "flights.parquet")
    past, july = (flights[rows] for rows in (flights.when.dt.month < 7, flights.when.dt.month == 7))
    past = past.sample(min(len(past), 30_000), random_state=0)
    dated, undated = (
        log_loss(july.late, AutoBayes().fit(past.drop(columns=names), "late").predict_proba(july))
        for names in ([], ["when"])
    )
    assert dated < undated + 0.005
