"""Learned word slopes, teaching, and updates of a text model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.metrics import log_loss

import priorly
from priorly import AutoBayes, NaiveBayes, PriorlyError
from priorly._runtime.kernels import margins
from priorly.autobayes.terms.word_weights import WordWeightTerm
from priorly.autobayes.terms.words import WordTerm
from priorly.model.ranking import top_words

pytestmark = pytest.mark.filterwarnings("ignore::priorly.Notice")

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
WORDS = np.array(["".join(row) for row in np.random.default_rng(0).choice(LETTERS, (900, 6))])


def tickets(count, seed, n_classes=3):
    """Two cues give the class. A topic gives ten words together, and only leans to a class."""
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=count)

    def classes(fidelity, size):
        at_random = random.integers(n_classes, size=(count, size))
        return np.where(random.random((count, size)) < fidelity, y[:, None], at_random)

    cues = 20 * classes(0.8, 2) + random.integers(20, size=(count, 2))
    topics = 100 + 20 * classes(0.4, 1) + random.integers(20, size=(count, 10))
    filler = random.integers(200, 900, size=(count, 4))
    return [" ".join(row) for row in WORDS[np.hstack([cues, topics, filler])]], y


def loss(model, n_classes=3):
    X, y = tickets(2000, 99, n_classes)
    return log_loss(y, model.predict_proba(X))


def terms_of(model, kind):
    return [term for term in model.classifier_.plan.families if isinstance(term, kind)]


@pytest.fixture(scope="module")
def fitted():
    return AutoBayes().fit(*tickets(2400, 0))


@pytest.fixture
def model(fitted):
    return fitted.fit_like(*tickets(2400, 0))


def test_descent_finds_the_least_squared_hinge_loss():
    random = np.random.default_rng(0)
    X, signs = random.random((12, 3), np.float32), random.choice(np.float32([-1, 1]), (12, 8))
    variances, start = random.random((2, 3, 8), np.float32) + 0.5
    slopes, ridges = start.copy(), np.full(12, 0.5)
    rows = np.arange(0, 37, 3), np.tile(np.arange(3, dtype=np.int32), 12), X.ravel()
    scratch = np.zeros((12, 8), np.float32), np.zeros((3, 8), np.float32)
    order = np.tile(np.arange(12), 300)
    margins.descend(*rows, signs, ridges, variances, 0.0, X**2 @ variances, order, *scratch, slopes)

    def objective(w, lane):
        shortfalls = np.maximum(0, 1 - signs[:, lane] * (X @ w))
        return ((w - start[:, lane]) ** 2 / variances[:, lane]).sum() + (shortfalls**2).sum() / 0.5

    for lane in 0, 7:
        assert_allclose(slopes[:, lane], minimize(objective, np.zeros(3), (lane,)).x, atol=1e-3)


def test_learned_slopes_see_through_words_that_come_together(fitted):
    X, y = tickets(2000, 99)
    assert fitted.score(X, y) > NaiveBayes().fit(*tickets(2400, 0)).score(X, y) + 0.1
    assert abs(fitted.predict_proba(X).max(axis=1).mean() - fitted.score(X, y)) < 0.03


def test_texts_that_say_nothing_give_the_prior():
    X, y = tickets(600, 0)
    model = AutoBayes().fit(X, np.random.default_rng(1).permutation(y))
    assert loss(model) < 1.02 * np.log(3)


def test_a_word_that_was_never_seen_counts_through_its_fragments(fitted):
    cues = [f"{word}ing" for word in WORDS[:60]]
    assert np.mean(fitted.predict(cues) == np.arange(60) // 20) > 0.9


@pytest.mark.parametrize("kind", [AutoBayes, NaiveBayes])
@pytest.mark.parametrize("unseen", ["\u200b", "\u00ad", "\u2060", "\ufeff", "\u200e", "\U000e0041"])
def test_invisible_characters_do_not_split_words(kind, unseen):
    X, y = tickets(60, 0)
    model = kind().fit(X, y)
    assert_allclose(model.predict_proba(list(map(unseen.join, X))), model.predict_proba(X))


def test_evidence_is_given_in_the_texts_own_words():
    X = [f"call 0{7700900000 + n} to win {WORDS[n]}" for n in range(30)]
    X += [f"we'll be {20 + n} years old {WORDS[30 + n]}" for n in range(30)]
    model = AutoBayes().fit(X, ["spam"] * 30 + ["ham"] * 30)
    explanation = model.explain(["We'll call 09061701461 in 40 years"])
    [words] = explanation.words().values()
    assert {"we'll", "40 years", "call 09061701461"} <= set(words)
    assert not {"we", "ll", "00", "00 years"} & set(words)
    assert_allclose(sum(words.values()), explanation.contributions[0, :, 0])
    assert "an 11-digit number" in [row[0] for row in top_words(model.classifier_.model).rows]


def test_reasons_for_many_rows_are_those_of_each_row_alone(fitted):
    X = [*tickets(5, 3)[0], "", "unheard", f"{WORDS[0]} İ\u200b {WORDS[0].upper()}, 3.50\0"]
    together = fitted.explain(X).reasons(4)
    for row, text in enumerate(X):
        own, alone = together.filter(row=row), fitted.explain([text]).reasons(4)
        assert own["reason"].to_list() == alone["reason"].to_list()
        assert_allclose(own["log_odds"], alone["log_odds"])


def misfiled(model):
    X, y = tickets(1000, 5)
    own = model.predict_proba(X)[np.arange(len(y)), y]
    return X, y, np.argsort(own)[:5]


def test_one_update_puts_a_message_right_and_spares_the_rest(model):
    X, y, worst = misfiled(model)
    was_right, before = model.predict(X) == y, loss(model)
    assert not was_right[worst].any()
    for row in worst:
        assert model.partial_fit([X[row]], [y[row]]).predict([X[row]]) == y[row]
    is_right = model.predict(X) == y
    assert is_right[worst].all() and (was_right & ~is_right).sum() <= 3
    assert loss(model) < 1.01 * before


def test_copies_of_a_message_teach_no_more_than_one(model):
    X, y, [row, *_] = misfiled(model)
    model.partial_fit([X[row]] * 2, [y[row]] * 2)
    assert model.predict_proba([X[row]])[0, y[row]] == pytest.approx(0.95)


def test_a_lesson_is_saved_merged_and_forgotten_with_its_message(model, tmp_path):
    X, y, (first, second, *_) = misfiled(model)
    model.partial_fit([X[first]], [y[first]])
    expected = model.predict_log_proba(X)
    model.partial_fit([X[second]], [y[second]]).save(tmp_path / "model")
    more = tickets(200, 6)
    merged = model.fit_like(*more).merge(priorly.load(tmp_path / "model"))
    assert merged.predict([X[second]]) == y[second]
    merged.forget(*more).forget([X[second]], [y[second]])
    assert_allclose(merged.predict_log_proba(X), expected, atol=1e-9)


def test_twelve_batches_come_close_to_one_fit_with_no_more_terms(fitted):
    (X, y), model = tickets(2400, 0), AutoBayes()
    for start in range(0, 2400, 200):
        model.partial_fit(X[start : start + 200], y[start : start + 200])
    assert loss(model) < 1.1 * loss(fitted)
    assert len(terms_of(model, WordTerm)) == len(terms_of(model, WordWeightTerm)) == 1
    with pytest.raises(PriorlyError, match="revised"):
        model.forget(X[:1], y[:1])


@pytest.mark.parametrize("count", [5, 300])
def test_rows_of_almost_no_weight_change_almost_nothing(model, count):
    (X, y), before = tickets(count, 7), loss(model)
    expected = model.predict_proba(X)
    model.partial_fit(X, (y + 1) % 3, sample_weight=np.full(count, 1e-6))
    assert_allclose(model.predict_proba(X), expected, atol=0.1)
    assert loss(model) == pytest.approx(before, rel=0.01)


def test_a_class_that_comes_later_gets_slopes(fitted):
    X, y = tickets(2400, 0)
    first = (y > 0) & (np.arange(2400) < 800)
    model = AutoBayes().fit(np.array(X)[first].tolist(), y[first])
    model.partial_fit(np.array(X)[~first].tolist(), y[~first])
    assert loss(model) < 1.1 * loss(fitted)


def test_rows_that_are_given_twice_do_not_make_it_overconfident(fitted, model):
    assert loss(model.partial_fit(*tickets(2400, 0))) < 1.1 * loss(fitted)


@pytest.mark.parametrize("empty_at_first", ["text", "amount"])
def test_a_table_with_a_text_takes_up_a_column_that_was_empty(empty_at_first):
    def table(count, seed):
        X, y = tickets(count, seed)
        amounts = 2 * y + np.random.default_rng(seed).normal(size=count)
        return pd.DataFrame({"text": X, "amount": amounts}), y

    (X, y), (test, labels) = table(1500, 0), table(2000, 1)
    X.loc[:299, empty_at_first] = None
    model = AutoBayes().fit(X[:300].assign(**{empty_at_first: np.nan}), y[:300])
    for rows in slice(300, 900), slice(900, None):
        model.partial_fit(X[rows], y[rows])
    once = log_loss(labels, AutoBayes().fit(X, y).predict_proba(test))
    assert log_loss(labels, model.predict_proba(test)) < 1.2 * once


def test_tickets_are_told_apart_by_their_error_codes():
    random = np.random.default_rng(0)
    codes = random.choice(["E401", "E404", "E500", "E503"], 700)
    tickets = [f"the printer shows {code} on page {random.integers(999)}" for code in codes]
    model = AutoBayes().fit(tickets[:400], codes[:400])
    assert model.score(tickets[600:], codes[600:]) == 1
    assert "e404" in model.top_words(12).names
    assert "e404" in model.explain(["it shows E404"]).reasons(1)["reason"][0].lower()
    model.partial_fit(tickets[400:600], codes[400:600])
    assert model.score(tickets[600:], codes[600:]) == 1
