"""Rows that belong together: honest about new groups, and mindful of known ones."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import priorly
from priorly import AutoBayes
from priorly.data.tables import as_examples, infer_schema
from priorly.errors import Notice, PriorlyError
from priorly.training.groups import find_groups


def flip(log_odds, random):
    return (random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(int)


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def people(count, seed, visits=6, moving=("spend",)):
    """Each person keeps a class, of which only `age` says anything."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(count, 4)), columns=["age", "income", "debt", "spend"])
    y = flip(1.5 * table.age.to_numpy(), random)
    table["person"] = [f"p{seed}-{n}" for n in range(count)]
    rows = np.arange(count).repeat(visits)
    table = table.iloc[rows].reset_index(drop=True)
    for name in moving:
        table[name] += random.normal(scale=0.02, size=len(table))
    return table, y[rows]


SHAPES = {
    "a key that is named": ({"group": "person"}, [], ("spend",)),
    "a key that is found": ({}, [], ("spend",)),
    "no key, steady columns": ({}, ["person"], ("spend",)),
    "no key, every column moves": ({}, ["person"], ("age", "income", "debt", "spend")),
}


@pytest.fixture(scope="module", params=SHAPES)
def panel(request):
    settings, dropped, moving = SHAPES[request.param]
    X, y = people(400, 0, 7, moving)
    X, is_last = X.drop(columns=dropped), np.arange(len(y)) % 7 == 6
    model = AutoBayes(**settings).fit(X[~is_last], y[~is_last])
    return model, X[is_last], y[is_last]


def test_new_people_get_honest_probabilities(panel):
    X, y = people(3000, 1, visits=1)
    best = log_loss(y, 1 / (1 + np.exp(-1.5 * X.age)))
    assert loss(panel[0], X, y) < best + 0.03


def test_known_people_are_remembered(panel):
    model, X, y = panel
    assert model.score(X, y) > 0.95  # without memory, 0.74


def test_a_model_of_groups_is_saved_explained_and_sampled(panel, tmp_path):
    model, X, _ = panel
    model.save(tmp_path / "model")
    loaded = priorly.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(loaded.explain(X).probabilities, model.predict_proba(X))
    assert list(loaded.sample(5, random_state=0)[0].columns) == list(X.columns)


def test_products_are_remembered_from_sales_that_are_exact_copies():
    random = np.random.default_rng(0)
    products, labels = random.uniform(1, 99, (600, 2)).round(2), random.integers(5, size=600)
    sold = random.integers(200, size=4000)
    model = AutoBayes().fit(products[sold], labels[sold])
    assert model.score(products[:200], labels[:200]) == 1
    assert loss(model, products[200:], labels[200:]) < np.log(5) + 0.05


def test_cells_are_stored_only_where_rows_come_again_and_again():
    X, y = people(1500, 0, visits=1)
    X = X.drop(columns="person")
    for copied, is_stored in (60, False), (1200, True):
        rows = np.append(np.arange(1500), np.arange(copied))
        notices = AutoBayes().fit(X.iloc[rows], y[rows]).classifier_.notices
        assert any("the model holds the" in notice for notice in notices) == is_stored


def test_where_rows_come_as_copies_one_that_came_once_is_remembered_too():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 4)), random.integers(2, size=600)
    rows = np.r_[:600, :200]
    probabilities = AutoBayes().fit(X[rows], y[rows]).predict_proba(X[200:])
    assert probabilities[np.arange(400), y[200:]].mean() > 0.9


def test_near_copies_are_found_among_a_few_coarse_columns():
    def members(count, seed, visits):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "months": random.geometric(0.07, count),
                "kilograms": random.normal(80, 13, count),
                "day": random.choice(list("MTWRFSU"), count),
                "course": random.choice(["yoga", "cycling", "weights"], count),
            }
        )
        y, rows = flip(table.months.to_numpy() / 10 - 1.5, random), np.arange(count).repeat(visits)
        wobble = random.normal(1, 0.02, len(rows))
        return table.iloc[rows].assign(kilograms=table.kilograms[rows] * wobble), y[rows]

    every, single = (AutoBayes().fit(*members(600, 0, visits)) for visits in (6, 1))
    assert loss(every, *members(3000, 1, 1)) < loss(single, *members(3000, 1, 1)) + 0.05


def test_the_groups_that_were_found_are_named():
    with pytest.warns(Notice, match="Treated as groups: rows with the same 'person'"):
        AutoBayes().fit(*people(200, 0))


def test_a_numbered_key_says_nothing_of_new_people():
    X, y = people(400, 0)
    order = np.argsort(y, kind="stable")
    X, y = X.iloc[order].assign(person=np.arange(len(y)) // 6), y[order]
    new = people(50, 1, visits=1)[0]
    model = AutoBayes().fit(X, y)
    low, high = (model.predict_proba(new.assign(person=number)) for number in (-5, 9000))
    np.testing.assert_array_equal(low, high)


def test_a_key_is_found_by_the_class_alone():
    """Nothing else about a person stays the same from row to row."""
    X, y = people(400, 0)
    X[["income", "debt", "spend"]] = np.random.default_rng(0).normal(size=(len(y), 3))
    model = AutoBayes().fit(X.drop(columns="age"), y)
    assert model.score(X, y) > 0.97
    assert loss(model, *people(2000, 1, visits=1)) < np.log(2) + 0.02


def test_sparse_account_numbers_are_a_key_though_the_class_varies_within_them():
    random = np.random.default_rng(0)
    account = random.integers(500, size=4000)
    y = flip(2.2 * random.normal(size=500)[account], random)
    rows = {"account": 10_000 + 37 * account, "x": random.normal(size=4000)}
    with pytest.warns(Notice, match="rows with the same 'account'"):
        AutoBayes().fit(rows, y)


def test_a_telling_count_in_a_small_table_is_no_key():
    """Its low values repeat, and nearly all of them have the common class."""
    for seed in range(40):
        random = np.random.default_rng(seed)
        seconds = random.exponential(250, 260).round()
        rows = {"seconds": seconds, "x": random.normal(size=260)}
        examples = as_examples(rows, flip(seconds / 120 - 5, random))
        assert find_groups(examples, infer_schema(examples)) is None


def test_a_key_may_be_the_only_column():
    X, y = people(100, 0)
    model = AutoBayes(group="person").fit(X[["person"]], y)
    assert model.score(X, y) == 1
    np.testing.assert_allclose(model.explain({"person": ["new"]}).probabilities[0, 1], y.mean())


def test_a_city_stays_evidence_and_acts_with_other_columns():
    random = np.random.default_rng(0)
    effects, slopes = random.normal(size=40), random.choice([-2, 2], 40)
    city, x = random.integers(40, size=16_000), random.normal(size=16_000)
    log_odds = effects[city] + slopes[city] * x
    X, y = pd.DataFrame({"city": [f"c{n}" for n in city], "x": x}), flip(log_odds, random)
    model = AutoBayes().fit(X[:12_000], y[:12_000])
    best = log_loss(y[12_000:], 1 / (1 + np.exp(-log_odds[12_000:])))
    assert loss(model, X[12_000:], y[12_000:]) < best + 0.06


def test_tight_clusters_of_one_class_are_not_entities():
    random = np.random.default_rng(0)
    centres, cluster = random.normal(size=(8, 3)) * 10, random.integers(8, size=1200)
    X = centres[cluster] + random.normal(scale=0.05, size=(1200, 3))
    assert loss(AutoBayes().fit(X[:800], cluster[:800] % 2), X[800:], cluster[800:] % 2) < 0.02


@pytest.mark.parametrize("with_code", [False, True], ids=["tight", "named by a column"])
def test_classes_are_not_taken_for_groups(with_code):
    random = np.random.default_rng(0)
    y = random.integers(30, size=600)
    X = pd.DataFrame(random.normal(size=(30, 4))[y] + random.normal(scale=0.01, size=(600, 4)))
    X = X.add_prefix("x").assign(code=[f"c{label * with_code}" for label in y])
    assert not any("groups" in notice for notice in AutoBayes().fit(X, y).classifier_.notices)


def test_a_group_must_be_a_column():
    with pytest.raises(PriorlyError, match="nobody"):
        AutoBayes(group="nobody").fit(*people(20, 0))


@pytest.mark.parametrize("columns", [[], ["id"]], ids=["with the key", "without it"])
def test_new_patients_lose_nothing_to_the_repeated_visits_of_others(data, columns):
    visits = pd.read_csv(data / "pbcseq.csv")
    X, excess = visits.drop(columns=["died", *columns]), []
    for fold in range(3):
        is_new = visits.id % 3 == fold
        one_each = visits[~is_new].groupby("id").sample(1, random_state=0).index
        every, single = (
            loss(AutoBayes().fit(X.loc[rows], visits.died[rows]), X[is_new], visits.died[is_new])
            for rows in (visits.index[~is_new], one_each)
        )
        excess.append(every - single)
    assert np.mean(excess) < 0.03
