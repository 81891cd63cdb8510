"""Taking rows back out. test_every_family.py has the property that all families share."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from mailbag import typical
from numpy.testing import assert_allclose

import priorly
from priorly import AutoBayes, NaiveBayes, PriorlyError


def texts(count, first=0):
    labels = np.array(["ham", "spam"] * (count // 2))
    return [typical(label, first + n).get_content() for n, label in enumerate(labels)], labels


def test_autobayes_equals_its_structure_with_the_other_rows_counted():
    X, y = texts(60)
    model = AutoBayes().fit(X, y)
    expected = model.fit_like(X[15:], y[15:]).predict_log_proba(X)
    assert_allclose(model.forget(X[:15], y[:15]).predict_log_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("kind", [AutoBayes, NaiveBayes])
@pytest.mark.parametrize("label", ["ham", "a new class"])
def test_an_update_is_undone_and_its_words_leave_the_file(kind, label, tmp_path):
    X, y = texts(60)
    secret = ["free prize winner, the password is swordfish"]
    model = kind().fit(X, y)
    expected = model.predict_log_proba(X + secret)
    model.partial_fit(secret, [label]).save(tmp_path / "with")
    model.forget(secret, [label]).save(tmp_path / "without")
    assert_allclose(priorly.load(tmp_path / "without").predict_log_proba(X + secret), expected)

    def holds_secret(name):
        with zipfile.ZipFile(tmp_path / name) as archive:
            return any(b"swordfish" in archive.read(member) for member in archive.namelist())

    assert holds_secret("with") and not holds_secret("without")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["win big"], ["spam"], "has not counted"),
        (["win cash"], ["ham"], "has not counted"),
        (["win cash", "win cash"], ["spam", "spam"], "has not counted"),
        (["see"], ["ham"], "has not counted"),  # "you" would be left in a class without rows
        (["win cash"], ["junk"], "but the model has"),
        (["win cash", "win now", "see you"], ["spam", "spam", "ham"], "no rows"),
    ],
)
def test_a_refusal_leaves_the_model_as_it_was(X, y, message):
    model = NaiveBayes({0: "text"}).fit(["win cash", "win now", "see you"], ["spam", "spam", "ham"])
    before = model.classifier_
    with pytest.raises(PriorlyError, match=message):
        model.forget(X, y)
    assert model.classifier_ is before


def test_bits_that_were_never_zero_cannot_be_forgotten_as_zeros():
    model = priorly.BernoulliNB().fit([[1], [1], [0]], ["a", "a", "b"])
    with pytest.raises(PriorlyError, match="has not counted"):
        model.forget([[0]], ["a"])


def test_declared_classes_and_levels_stay():
    X = pd.DataFrame({"colour": pd.Categorical(["red", "red", "blue"], ["red", "blue", "green"])})
    y, classes = ["a", "b", "c"], ["a", "b", "c"]
    model = NaiveBayes().partial_fit(X, y, classes).forget(X[2:], y[2:])
    expected = NaiveBayes().partial_fit(X[:2], y[:2], classes)
    assert model.classes_.tolist() == classes
    assert_allclose(model.predict_joint_log_proba(X), expected.predict_joint_log_proba(X))


def test_autobayes_refuses_once_an_update_has_revised_its_terms():
    model = AutoBayes().fit(*texts(2))
    X, y = texts(200, first=2)
    with pytest.raises(PriorlyError, match="revised"):
        model.partial_fit(X, y).forget(X[:1], y[:1])


@pytest.mark.parametrize("interactions", ["pairs", "none"])
def test_a_glass_box_of_categories_forgets(interactions):
    X = np.random.default_rng(0).choice(["a", "b", "c"], (200, 3))
    y = (X[:, 0] == X[:, 1]) | (X[:, 2] == "a")
    model = AutoBayes(interactions=interactions).fit(X, y)
    expected = model.fit_like(X[50:], y[50:]).predict_proba(X)
    assert_allclose(model.forget(X[:50], y[:50]).predict_proba(X), expected)


def test_autobayes_refuses_numbers():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    with pytest.raises(PriorlyError, match="means and variances"):
        AutoBayes().fit(X, y).forget(X[:1], y[:1])
