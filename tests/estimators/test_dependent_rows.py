"""Validation on rows with customers, copies and dates."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

import priorly
from priorly import AutoBayes, Notice, compare, cross_val_predict, metrics


def customers(n_customers=120, visits=6, seed=0):
    """Each customer has fixed traits and one label, which the traits do not predict."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(n_customers), visits))
    traits = random.normal(size=(3, n_customers))[:, who]
    traits += random.normal(size=traits.shape) / 50
    table = {"customer": [f"C{each:04}" for each in who], "y": who % 2}
    return pl.DataFrame(table | dict(zip("abc", traits, strict=True)))


def copied_noise():
    random = np.random.default_rng(0)
    once = pl.DataFrame(random.normal(size=(150, 3)), schema=list("abc"))
    once = once.with_columns(y=np.arange(150) % 2)
    return once[random.permutation(np.repeat(np.arange(150), 3))]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (customers(), "Rows with the same 'customer' were kept in one fold: 720 rows make 120"),
        (customers().drop("customer"), "near copies were kept in one fold"),
        (copied_noise(), "Copies of a row were kept in one fold: 450 rows make 150 groups"),
    ],
)
def test_compare_finds_no_signal_in_repeated_noise(table, said):
    found = compare(table, "y", models="knn")
    assert found.best.roc_auc < 0.62
    assert found.scheme == "5 folds of whole groups"
    assert said in str(found.notes) and not found.giveaways
    assert compare(table, "y", models="knn", detect=False).best.roc_auc > 0.9


@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray])
@pytest.mark.parametrize("copies", [1, 3])
def test_copies_are_found_in_a_wide_matrix(container, copies):
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat(np.arange(200), copies))
    counts = container(random.poisson(0.02, (200, 1000))[rows])
    found = compare(counts, rows % 2, models=[priorly.MultinomialNB()])
    assert found.grouping == (None if copies == 1 else "copies of a row")
    assert found.best.roc_auc < 0.62


def test_copies_of_a_text_stay_together():
    random = np.random.default_rng(0)
    texts = [" ".join(f"word{n}" for n in random.integers(5000, size=8)) for _ in range(200)]
    rows = np.repeat(np.arange(200), random.integers(1, 5, size=200))
    found = compare([texts[row] for row in rows], rows % 2, models="naive-bayes")
    assert "make 200 groups" in str(found.notes)
    assert found.best.roc_auc < 0.62


def test_independent_rows_keep_stratified_folds():
    found = compare(priorly.datasets.penguins(), "species", models="lda")
    assert (found.scheme, found.notes) == ("5 stratified folds", [])


def test_the_validated_model_is_the_one_that_fit_gives():
    table = customers(40).with_columns(day=np.arange(240) // 8)
    found = compare(table, "y", models=["auto", "lda"], group="customer", time="day", folds=2)
    fitted = AutoBayes(group="customer", time="day").fit(table, "y")
    assert np.array_equal(
        found["AutoBayes"].model.predict_proba(table), fitted.predict_proba(table)
    )
    assert list(found["LDA"].model.kinds_) == ["a", "b", "c"]


def test_a_named_group_goes_with_rows_of_weight_zero():
    table, weights = customers(40), np.arange(240) % 3
    found = compare(table, "y", models="lda", groups="customer", sample_weight=weights)
    kept = np.flatnonzero(weights)
    expected = compare(
        table[kept], "y", models="lda", group="customer", sample_weight=weights[kept]
    )
    assert found.best.log_loss == pytest.approx(expected.best.log_loss)


def dated(label_of_day):
    random = np.random.default_rng(0)
    day = random.permutation(np.arange(600) // 5)
    when = np.datetime64("2021-01-01") + day
    return pl.DataFrame({"when": when, "x": random.normal(size=600) / 100, "y": label_of_day[day]})


def test_dated_rows_are_predicted_from_earlier_ones():
    table = dated(np.random.default_rng(1).integers(2, size=120)).drop("x")
    found = compare(table, "y", models="knn")
    assert "periods" in found.scheme
    assert "in time order by 'when'" in str(found.notes)
    assert found.best.roc_auc < 0.62
    assert compare(table, "y", models="knn", detect=False).best.roc_auc > 0.9


@pytest.mark.parametrize("by_name", [True, False])
def test_times_may_be_written_as_text_and_some_may_be_missing(by_name):
    table = dated(np.arange(120) % 2).with_columns(pl.col("when").cast(pl.String))
    table[list(range(7)), "when"] = None
    X, time = (table, "when") if by_name else (table.drop("when"), table["when"].to_list())
    found = compare(X, "y", models="lda", time=time)
    assert "7 rows have no time" in str(found.notes)
    assert found.scored_rows.min() >= 7
    first_period = table["when"].gather(np.delete(np.arange(600), found.scored_rows))
    assert first_period.max() < table["when"].gather(found.scored_rows).min()


def test_dates_do_not_order_the_folds_if_a_class_comes_late():
    found = compare(dated(np.arange(120) // 60), "y", models="lda")
    assert "folds" in found.scheme
    assert found.giveaways == ["when"]


def test_cross_val_predict_keeps_groups_together_unless_given_a_number():
    table, model = customers(), priorly.NaiveBayes()
    with pytest.warns(Notice, match="'customer' were kept in one fold"):
        assert metrics.roc_auc(table["y"], cross_val_predict(model, table, "y")) < 0.62
    assert np.array_equal(
        cross_val_predict(model, table, "y", 10),
        cross_val_predict(model, table, "y", StratifiedKFold(10)),
    )


@pytest.mark.parametrize("groups", [None, "customer"])
def test_cross_val_predict_follows_the_models_own_group(groups):
    table = customers(60)
    scores = cross_val_predict(AutoBayes(group="customer"), table, "y", 2, groups=groups)
    assert metrics.roc_auc(table["y"], scores) < 0.7
