import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from examples import LDA, NB, QDA, QUERY, WORD_LABELS, WORDS, X, Y, close, each_gaussian
from scipy import sparse, stats

from priorly import BernoulliNB, ComplementNB, MultinomialNB, NaiveBayes, PriorlyError, datasets
from priorly.data.tables.text import Tokeniser

TEXTS = ["one one two", "two three three three"]


def test_the_terms_of_the_log_odds():
    explanation = NB().fit(X, Y).explain(QUERY)
    assert np.diff(explanation.base)[0] == close(0.223143551314)
    assert np.diff(explanation.contributions[0].T)[:, 0] == close([-0.184450702629, 0.111571775657])
    assert explanation.evidence() == [(0, 4, close(-0.184450702629)), (1, 3, close(0.111571775657))]
    assert "(total)             0.1503   b" in str(explanation)


def test_a_text_is_explained_word_by_word():
    explanation = NaiveBayes().fit(TEXTS, WORD_LABELS).explain(["One three ONE unknown"])
    words = explanation.words()[0]
    assert words == {
        "one": close(2 * np.log([3 / 6, 1 / 7])),
        "three": close(np.log([1 / 6, 4 / 7])),
    }
    assert sum(words.values()) == close(explanation.contributions[0, :, 0])


def test_the_column_that_rules_a_class_out_is_shown():
    model = BernoulliNB(alpha=0).fit([[1, 0], [1, 1], [0, 1], [1, 0]], list("aabb"))
    assert model.explain([[0, 1]]).evidence() == [(0, 0, np.inf), (1, 1, 0)]


def test_the_vocabulary_comes_from_training_rows_only():
    assert MultinomialNB().fit(WORDS, WORD_LABELS).predict_proba([[0, 4, 0]])[0, 0] == close(
        2401 / 3697
    )
    unused = " ".join(f"word{number}" for number in range(1000))
    model = NaiveBayes().fit([*TEXTS, unused], [*WORD_LABELS, "a"], [1, 1, 0])
    probabilities = model.predict_proba(["two two two two", "", unused, None])[:, 0]
    assert probabilities == close([2401 / 3697, 0.5, 0.5, 0.5])


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Cafe\u0301 CAFÉ ＣＡＦÉ", ["café"]),
        ("ΟΔΟΣ οδος", ["οδοσ"]),
        ("Привет, мир!", ["привет", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("免费领取 ok", ["免", "免费", "费", "费领", "领", "领取", "取", "ok"]),
        ("ฟรี", ["ฟ", "ฟรี", "รี"]),
        ("hi😀\0there\ud800", ["hi", "😀", "there"]),
    ],
)
def test_words_in_any_script(text, terms):
    assert list(Tokeniser().count([text])[0]) == terms


def test_rare_words_can_be_left_out():
    model = NaiveBayes(min_count=3).fit([*TEXTS, "two"], [*WORD_LABELS, "a"])
    assert sorted(model.top_words().names) == ["three", "two"]
    assert model.predict_proba(["one two"])[0, 0] == close(9 / 11)


def test_columns_rank_by_mutual_information():
    table = {"noise": list("rgrg"), "tell": list("xxyy")}
    assert list(NaiveBayes(alpha=0).fit(table, list("aabb")).top_columns()) == [
        ("tell", close(1)),
        ("noise", close(0)),
    ]
    assert [
        (word, favours) for word, _, favours, _ in NaiveBayes().fit(TEXTS, WORD_LABELS).top_words(2)
    ] == [
        ("three", "b"),
        ("one", "a"),
    ]


@each_gaussian
def test_draws_reproduce_priors_means_and_covariances(model):
    fitted = model().fit(np.c_[X, np.full(9, 0.1)], Y)
    drawn, labels = fitted.sample(100_000, 0)
    assert np.array_equal(drawn, fitted.sample(100_000, 0)[0])
    assert (drawn[:, 2] == 0.1).all()
    assert abs((labels == "a").mean() - 4 / 9) < 5 * np.sqrt(20 / 81 / 100_000)
    own = {label: np.cov(X[label == Y].T, bias=True) for label in "ab"}
    for label in "ab":
        rows, pooled = drawn[labels == label, :2], (4 * own["a"] + 5 * own["b"]) / 9
        covariance = {NB: np.diag(own[label].diagonal()), LDA: pooled, QDA: own[label]}[model]
        variances = covariance.diagonal()
        assert (
            abs(rows.mean(0) - X[label == Y].mean(0)) < 5 * np.sqrt(variances / len(rows))
        ).all()
        errors = np.sqrt((covariance**2 + np.outer(variances, variances)) / len(rows))
        assert (abs(np.cov(rows.T) - covariance) < 5 * errors).all()


@each_gaussian
def test_whole_numbers_are_rounded_but_not_cut_to_their_range(model):
    drawn, _ = model().fit(X.astype(int), Y).sample(5000, 0)
    assert drawn.dtype.kind == "i"
    assert drawn[:, 0].max() > 8


@pytest.mark.parametrize("model", [NaiveBayes, LDA, QDA])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_draws_have_the_training_tables_names_and_types(model, library):
    rows = range(30)
    table = {
        "siblings": [None if row == 4 else row % 4 for row in rows],
        "paid": [row % 3 == 0 for row in rows],
        "town": ["Oslo", "Lima", "Pune"] * 10,
        "seen": [dt.datetime(2020, 1, 1 + row * 7 % 30, row % 24) for row in rows],
        "note": [f"a note about thing {row}" for row in rows],
    }
    fitted = model().fit(library(table), ["a", "b"] * 15)
    drawn, labels = fitted.sample({"b": 150, "a": 50}, 0)
    assert type(drawn) is type(library(table))
    assert labels.tolist() == ["b"] * 150 + ["a"] * 50
    drawn = pl.DataFrame(drawn)
    assert drawn.columns == list(table)
    assert (drawn["siblings"] % 1 == 0).all()
    assert (drawn["paid"].dtype, drawn["seen"].dtype) == (pl.Boolean, pl.Datetime)
    assert set(drawn["town"]) == {"Oslo", "Lima", "Pune"}
    assert "note" in " ".join(drawn["note"]).split()


def test_lda_draws_keep_level_frequencies_and_their_link_to_numbers():
    penguins = datasets.penguins().drop_nulls()
    drawn, _ = LDA().fit(penguins, "species").sample(20_000, 0, label="Gentoo")
    assert set(drawn["island"]) == {"Biscoe"}
    mass = dict(drawn.group_by("sex").agg(pl.col("body_mass_g").mean()).iter_rows())
    assert 500 < mass["male"] - mass["female"] < 900


def test_sparse_and_text_models_draw_their_own_containers():
    drawn, _ = (
        MultinomialNB().fit(sparse.csr_array(WORDS), WORD_LABELS).sample(20_000, 0, label="b")
    )
    assert sparse.issparse(drawn)
    assert drawn.mean(axis=0) == pytest.approx(np.array([1, 2, 4]) * 4 / 7, rel=0.05)
    texts, _ = NaiveBayes().fit(TEXTS, WORD_LABELS).sample(50, 0)
    assert set(" ".join(texts).split()) == {"one", "two", "three"}
    assert NaiveBayes().fit(TEXTS, WORD_LABELS).sample(0)[0] == []


def test_a_score_refuses_to_sample():
    with pytest.raises(PriorlyError, match="not a distribution"):
        ComplementNB().fit(WORDS, WORD_LABELS).sample(3)


def test_a_kernel_column_is_a_kernel_density():
    random = np.random.default_rng(0)
    values = np.r_[random.normal(-2, 0.5, 1500), random.normal(2, 1, 1500)]
    model = NaiveBayes({0: "kernel"}).fit(values[:, None], np.zeros(3000))
    grid = np.linspace(-3, 4, 50)
    expected = stats.gaussian_kde(values, 0.9 * 3000**-0.2)(grid)
    assert np.exp(model.predict_joint_log_proba(grid[:, None]))[:, 0] == close(expected, 0.01)


def test_a_binned_column_counts_by_bin():
    model = NaiveBayes({0: "binned"}).fit(np.arange(100.0)[:, None], np.arange(100) >= 25)
    # Ten bins of ten values; the third holds five of each class.
    low, high = 0.25 / 35 * np.array([11, 6, 1]), 0.75 / 85 * np.array([1, 6, 11])
    assert model.predict_proba([[-1e9], [22], [1e9]])[:, 0] == close(low / (low + high))


def test_users_text_stays_text_when_shown():
    model = NaiveBayes().fit({"<b>\x1b[2J": ["[/b]", "$x^$"]}, ["<i>", "a"])
    text, page = str(model.show()), model._repr_html_()
    assert all(part in text for part in ["<b>\\x1b[2J", "[/b]", "$x^$", "<i>"])
    assert "<b>" not in page
    assert "&lt;i&gt;" in page
