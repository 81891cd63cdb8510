"""Updates come close to one fit on all the rows, without keeping any."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import priorly
from priorly import AutoBayes

ROWS = 6000


def draw(count, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(count, 3)), columns=list("abc"))
    X["promo"] = random.choice(["no", "yes"], count)
    log_odds = X.a + X.b * X.c + 3 * (X.promo == "yes") - 1.5
    return X, (random.random(count) < 1 / (1 + np.exp(-log_odds))).to_numpy().astype(int)


def loss(model):
    X, y = draw(10_000, 1)
    return log_loss(y, model.predict_proba(X))


def in_batches(X, y, batches, **settings):
    model = AutoBayes(**settings)
    for rows in batches:
        model.partial_fit(X.iloc[rows], y[rows])
    return model


def first_then_the_rest(first):
    return [first, np.setdiff1d(np.arange(ROWS), first)]


BATCHES = {
    "a few rows": lambda X, y: first_then_the_rest(np.arange(30)),
    "one class": lambda X, y: first_then_the_rest(np.flatnonzero(y)[:1000]),
    "one end of a column": lambda X, y: first_then_the_rest(np.flatnonzero(X.b < -0.5)),
    "a constant column": lambda X, y: first_then_the_rest(np.flatnonzero(X.promo == "no")),
    "equal parts": lambda X, y: np.array_split(np.arange(ROWS), 5),
}


@pytest.fixture(scope="module")
def one_fit():
    return loss(AutoBayes().fit(*draw(ROWS, 0)))


@pytest.mark.parametrize("first", BATCHES)
def test_updates_come_within_a_twentieth_of_one_fit(first, one_fit):
    X, y = draw(ROWS, 0)
    model = in_batches(X, y, BATCHES[first](X, y))
    assert loss(model) < 1.05 * one_fit
    np.testing.assert_array_equal(model.class_count_, np.bincount(y))


@pytest.mark.parametrize("column", ["a", "promo"])
def test_a_column_that_was_empty_at_first_is_taken_up(column):
    X, y = draw(ROWS, 0)
    X.loc[:999, column] = None
    model = in_batches(X, y, first_then_the_rest(np.arange(1000)))
    assert loss(model) < 1.05 * loss(AutoBayes().fit(X, y))


def test_classes_that_come_one_at_a_time_are_not_told_apart_by_what_drawn_rows_lack():
    """Real rows have two equal columns and missing cells, which drawn rows only approach."""

    def table(count, seed):
        random = np.random.default_rng(seed)
        y = random.integers(2, size=count)
        code = random.choice([-9.5, 1.5, 2.5, 7.5], count)
        age = np.where(random.random(count) < 0.3, np.nan, random.normal(size=count))
        x = random.normal(size=count) + 2 * y
        return pd.DataFrame({"x": x, "age": age, "code": code, "again": code}), y

    (X, y), (new, labels) = table(2000, 0), table(4000, 1)
    updated = in_batches(X, y, [np.flatnonzero(y == 0), np.flatnonzero(y == 1)])
    once = log_loss(labels, AutoBayes().fit(X, y).predict_proba(new))
    assert log_loss(labels, updated.predict_proba(new)) < 1.1 * once


def test_a_small_batch_is_only_counted():
    X, y = draw(1050, 0)
    first = AutoBayes().fit(X[:1000], y[:1000])
    merged = first.merge(first.fit_like(X[1000:], y[1000:]))
    updated = first.partial_fit(X[1000:], y[1000:])
    np.testing.assert_allclose(updated.predict_proba(X), merged.predict_proba(X), rtol=1e-12)


def test_a_revised_model_keeps_no_rows_and_merges_exactly(tmp_path):
    X, y = draw(3000, 0)
    model = in_batches(X, y, [np.arange(100), np.arange(100, 2000)])
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    # Bin edges are cells of the table, but few rows give one in every column.
    is_stored = X[["a", "b", "c"]][:2000].map(lambda cell: np.float64(cell).tobytes() in content)
    assert is_stored.all(axis=1).mean() < 0.02

    loaded = priorly.load(tmp_path / "model")
    halves = [loaded.fit_like(X[rows], y[rows]) for rows in (slice(2000, 2500), slice(2500, None))]
    np.testing.assert_allclose(
        loaded.merge(halves[0]).merge(halves[1]).predict_proba(X),
        model.merge(model.fit_like(X[2000:], y[2000:])).predict_proba(X),
        rtol=1e-9,
    )


def test_monthly_snapshots_stay_honest_about_new_customers():
    def customers(count, seed):
        X, y = draw(count, seed)
        return X.assign(customer=[f"{seed}-{n}" for n in range(count)]), y

    X, y = customers(500, 0)
    random = np.random.default_rng(0)
    months = [X.assign(c=X.c + random.normal(scale=0.02, size=len(X))) for _ in range(6)]
    model = AutoBayes().fit(pd.concat(months[:3]), np.tile(y, 3))
    for month in months[3:]:
        model.partial_fit(month, y)
    whole = AutoBayes().fit(pd.concat(months), np.tile(y, 6))
    new, labels = customers(5000, 1)
    updated, once = (log_loss(labels, each.predict_proba(new)) for each in (model, whole))
    assert updated < 1.05 * once
    assert model.score(X, y) > 0.98


def test_an_unseen_level_is_reported_once_for_each_cell():
    X, y = draw(1200, 0)
    model = in_batches(X, y, np.array_split(np.arange(1200), 3))
    with pytest.warns(priorly.errors.Notice, match="3 in 'promo'"):
        model.predict(X[:3].assign(promo="maybe"))


@pytest.mark.parametrize(("group", "shuffled"), [("customer", False), (None, True)])
def test_updates_learn_what_a_customers_earlier_rows_are_worth(group, shuffled):
    random = np.random.default_rng(0)
    customer, x = np.tile(np.arange(300), 14), random.normal(size=4200)
    log_odds = 2.5 * random.normal(size=300)[customer] + 1.5 * x
    rows = pd.DataFrame({"customer": [f"c{n}" for n in customer], "x": x})
    rows["y"] = random.logistic(size=4200) < log_odds
    earlier, later = rows[:2400], rows[2400:]
    if shuffled:  # otherwise each batch holds each customer once
        earlier = earlier.sample(frac=1, random_state=0)
    model = AutoBayes(group=group)
    for start in range(0, 2400, 300):
        model.partial_fit(earlier[start : start + 300], "y")
    whole = AutoBayes(group=group).fit(earlier, "y")
    updated, once = (log_loss(later.y, each.predict_proba(later)) for each in (model, whole))
    assert updated < 1.05 * once


def test_a_new_class_is_not_told_apart_by_the_hours_of_drawn_dates():
    def table(count, seed, classes):
        random = np.random.default_rng(seed)
        days = np.datetime64("2023-01-02", "s") + 86_400 * random.integers(700, size=count)
        return pd.DataFrame({"day": days, "y": random.choice(classes, count)})

    model = AutoBayes().fit(table(750, 0, ["a", "b"]), "y")
    assert (model.sample(50, random_state=0)[0]["day"].dt.hour == 0).all()
    model.partial_fit(table(120, 1, ["c"]), "y")
    predicted = model.predict_proba(table(1000, 2, ["a"]))[:, 2].mean()
    assert predicted == pytest.approx(120 / 870, abs=0.04)


def test_updates_follow_a_drift_as_one_fit_does():
    random = np.random.default_rng(4)
    day, x = np.sort(random.integers(720, size=6000)), random.normal(size=6000)
    rows = pd.DataFrame({"day": np.datetime64("2022-01-01", "s") + 86_400 * day, "x": x})
    rows["y"] = random.logistic(size=6000) < x + (day - 360) / 200
    model, later = AutoBayes(), rows[5000:]
    for start in range(0, 5000, 625):
        model.partial_fit(rows[start : start + 625], "y")
    whole = AutoBayes().fit(rows[:5000], "y")
    updated, once = (log_loss(later.y, each.predict_proba(later)) for each in (model, whole))
    assert updated < 1.1 * once
