"""Correlated columns share their evidence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

from priorly import (
    AutoBayes,
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
    RegularizedDiscriminantAnalysis,
)
from priorly.model.forms.sharing import Sharing, twin_groups

TEXTBOOK = [LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis]
EVERY = [*TEXTBOOK, RegularizedDiscriminantAnalysis, AutoBayes]
N_ROWS = 2000


@pytest.fixture(scope="module")
def loans():
    """`income` and `savings` correlate at 0.8, and `shoes` tells nothing."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(N_ROWS, 4)), columns=["income", "savings", "age", "shoes"])
    X["savings"] = 0.8 * X["income"] + 0.6 * X["savings"]
    return X, random.random(N_ROWS) < expit(2 * X["income"] + 0.4 * X["savings"] + X["age"] - 1.5)


def evidence(model, X):
    explanation = model.explain(X)
    assert_allclose(explanation.probabilities, model.predict_proba(X), atol=1e-7)
    return pd.DataFrame(np.diff(explanation.contributions, axis=1)[:, 0], columns=X.columns)


def noise(size):
    return np.random.default_rng(1).normal(0, size, N_ROWS)


@pytest.mark.parametrize("model", EVERY)
@pytest.mark.parametrize("error", [0, 1e-4, 0.1])
def test_a_near_copy_shares_its_original_s_evidence_and_changes_no_other(loans, model, error):
    X, y = loans
    copied = X.assign(cents=-100 * (X["income"] + noise(error)))
    before, after = evidence(model().fit(X, y), X), evidence(model().fit(copied, y), copied)
    assert_allclose(after["income"], after["cents"], atol=1e-9)
    after["income"] += after.pop("cents")
    assert_allclose(after.std(), before.std(), atol=0.02 if model in TEXTBOOK else 0.15)
    assert list(after.std().rank()) == list(before.std().rank())


@pytest.mark.parametrize("model", EVERY)
def test_a_total_beside_its_parts_does_not_inflate_the_evidence(loans, model):
    X, y = loans
    summed = X.assign(total=(X["income"] + X["age"] + X["shoes"]).round(3))
    before, after = evidence(model().fit(X, y), X), evidence(model().fit(summed, y), summed)
    assert after.abs().to_numpy().sum() < 1.25 * before.abs().to_numpy().sum()


@pytest.mark.parametrize("model", EVERY)
def test_units_and_column_order_change_nothing(loans, model):
    X, y = loans
    X = X.assign(cents=X["income"] + noise(0.01), total=X["savings"] + X["age"] + noise(0.1) ** 2)
    other = (X * [1e3, 1, 1e-4, 7, 100, 1] + 5).iloc[:, ::-1].add_prefix("x_")
    found = evidence(model().fit(other, y), other).iloc[:, ::-1]
    assert_allclose(
        found, evidence(model().fit(X, y), X), atol=1e-3 if model is AutoBayes else 1e-5
    )


@pytest.mark.parametrize("model", EVERY)
def test_a_missing_twin_gets_nothing_and_the_other_gets_all(loans, model):
    X, y = loans
    X = X.assign(cents=100 * (X["income"] + noise(0.01)))
    fitted = model().fit(X, y)
    whole, partial = evidence(fitted, X), evidence(fitted, X.assign(cents=np.nan))
    assert not partial["cents"].any()
    assert partial["income"].std() == pytest.approx(2 * whole["income"].std(), rel=0.25)


def test_without_weak_directions_lda_gives_slope_times_value(loans):
    X, y = loans[0][["income", "age"]], loans[1]
    means = X.groupby(y).mean().to_numpy() - X.mean().to_numpy()
    slopes = means @ np.linalg.inv(np.cov((X - X.groupby(y).transform("mean")).T, bias=True))
    expected = slopes * ((X - X.mean()).to_numpy()[:, None] - means / 2)
    assert_allclose(LinearDiscriminantAnalysis().fit(X, y).explain(X).contributions, expected)


def test_with_equal_covariances_qda_explains_as_lda_does(loans):
    X = pd.concat([loans[0], loans[0] + [1, 0.8, 0.5, 0]])
    lda, qda = (evidence(model().fit(X, np.arange(len(X)) // N_ROWS), X) for model in TEXTBOOK)
    assert_allclose(qda, lda, atol=1e-8)


def test_offsets_leave_an_idle_column_idle():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"signal": random.normal(size=3000), "idle": random.integers(2, size=3000)})
    model = AutoBayes().fit(X, X["signal"] + random.normal(0, 0.1, 3000) > 1)
    [offsets] = [block.offsets for block in model.model_.likelihoods if block.is_offset]
    assert abs(evidence(model, X)["idle"].mean()) < 0.25 * np.ptp(offsets)


@given(st.integers(0, 2**32 - 1), st.integers(1, 6), st.sampled_from([0, 1e-3, 0.3]))
def test_parts_add_up_for_any_covariance(seed, rank, error):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(6, rank))
    covariance = factors @ factors.T + error**2 * np.eye(6)
    deviations = np.sqrt(covariance.diagonal())
    sharing = Sharing(covariance, twin_groups(covariance / np.outer(deviations, deviations)))
    slopes, rows = random.normal(size=(2, 5, 6))
    assert_allclose(sharing.split(slopes, rows).sum(axis=1), (slopes * rows).sum(axis=1), atol=1e-8)
    regular = covariance + np.eye(6)
    assert sharing.log_determinant_parts(regular).sum() == pytest.approx(
        np.linalg.slogdet(regular)[1]
    )


def test_a_chain_of_neighbours_is_not_one_group_of_twins():
    places = np.arange(12)
    correlations = 0.97 ** np.abs(places[:, None] - places)
    assert max(map(len, twin_groups(correlations))) == 2


@pytest.mark.parametrize("interactions", ["all", "pairs", "none"])
@pytest.mark.parametrize("copy", ["logarithm", "renamed", "numbered"])
def test_any_kind_of_copy_is_one_driver_and_moves_no_other(loans, interactions, copy):
    random = np.random.default_rng(2)
    grade = random.integers(5, size=N_ROWS)
    X = loans[0].drop(columns="savings").assign(grade=np.array(list("ABCDE"))[grade])
    y = random.random(N_ROWS) < expit(2 * X["income"] + 0.5 * X["age"] + 2.0 * (grade % 2))
    mistyped = np.where(random.random(N_ROWS) < 0.01, 0, grade)
    original, cells = {
        "logarithm": ("income", np.exp(2 * X["income"])),
        "renamed": ("grade", np.array(list("vwxyz"))[mistyped]),
        "numbered": ("grade", 1.5 * grade),
    }[copy]
    before, after = (
        AutoBayes(interactions=interactions).fit(rows, y).explain(rows).drivers()
        for rows in (X, X.assign(copy=cells))
    )
    assert after.names == [(name, "copy") if name == original else name for name in before.names]
    assert_allclose([size for _, size in after], [size for _, size in before], atol=0.15)


def test_columns_that_both_tell_the_class_are_not_copies():
    random = np.random.default_rng(0)
    y = np.arange(600) % 2
    told = [np.array(["no", "yes"])[y ^ (random.random(600) < 0.02)] for _ in range(2)]
    X = pd.DataFrame(20 * y[:, None] + random.normal(size=(600, 2))).assign(a=told[0], b=told[1])
    assert AutoBayes().fit(X.rename(columns=str), y).explain(X.rename(columns=str)).twins == []


@pytest.mark.parametrize("table", ["churn", "Bank_Customer_Churn", "diabetes"])
def test_the_drivers_are_what_costs_most_to_drop(data, table):
    rows = pd.read_parquet(data / "arena" / f"{table}.parquet")[:3000]
    train, test = rows[::2], rows[1::2]

    def loss_without(names):
        dropped = list(names) if isinstance(names, tuple) else [names]
        model = AutoBayes().fit(train.drop(columns=dropped), "target")
        return log_loss(test["target"], model.predict_proba(test))

    ranked = AutoBayes().fit(train, "target").explain(test).drivers(None).names
    leading, trailing = ([loss_without(n) for n in part] for part in (ranked[:2], ranked[-2:]))
    assert min(leading) > max(trailing)
    if table == "churn":
        day = "total_day_minutes", "total_day_charge"
        assert {*ranked[:3]} == {day, "number_customer_service_calls", "international_plan"}


def test_copies_are_found_among_categories_alone():
    first, other = np.random.default_rng(0).choice(list("abc"), (2, 300))
    rows = {"first": first, "other": other, "second": np.char.upper(first)}
    assert AutoBayes().fit(rows, first == other).explain(rows).twins == [("first", "second")]


@pytest.mark.parametrize("model", [LinearDiscriminantAnalysis, AutoBayes])
def test_columns_whose_difference_tells_the_class_are_no_copies(model):
    random = np.random.default_rng(0)
    sizes = 3 * random.normal(size=(N_ROWS, 1)) + 0.3 * random.normal(size=(N_ROWS, 5))
    X = pd.DataFrame(np.exp(sizes) if model is AutoBayes else sizes).add_prefix("x")
    explanation = model().fit(X, sizes[:, 0] > sizes[:, 1] + 0.2).explain(X)
    (first, _), (second, least), (_, other), *_ = explanation.drivers()
    assert {first, second} == {"x0", "x1"} and other < least / 2
