import numpy as np
import pytest
from sklearn import discriminant_analysis, naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import priorly
from priorly.estimators.names import MODELS

NAIVE = ["GaussianNB", "BernoulliNB", "CategoricalNB", "MultinomialNB", "ComplementNB"]
DISCRIMINANT = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]


@pytest.mark.parametrize(
    "name", [*NAIVE, *DISCRIMINANT, "NaiveBayes", "RegularizedDiscriminantAnalysis"]
)
def test_check_estimator(name):
    results = check_estimator(getattr(priorly, name)(), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 50
    assert not failed


@pytest.mark.parametrize("name", NAIVE + DISCRIMINANT)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("priors", [False, True])
def test_changing_the_import_keeps_attributes_and_results(name, n_classes, priors):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X[y < n_classes], y[y < n_classes]
    if name in ("BernoulliNB", "CategoricalNB"):
        X = (X.rank(pct=True) * 3.999).astype(int)
    module = naive_bayes if name in NAIVE else discriminant_analysis
    theirs = getattr(module, name)()
    options = {"var_smoothing": 0, "store_covariance": True}
    # scikit-learn's LDA mixes priors into the covariance, and its complement model ignores them.
    if priors and name not in ("ComplementNB", "LinearDiscriminantAnalysis"):
        options |= dict.fromkeys(
            ["priors", "class_prior"], [0.2, 0.8] if n_classes == 2 else [0.2, 0.3, 0.5]
        )
    theirs.set_params(**{key: options[key] for key in options.keys() & theirs.get_params()})
    settings = {key: value for key, value in theirs.get_params().items() if "_estimator" not in key}
    ours = getattr(priorly, name)(**settings).fit(X, y)
    theirs.fit(X, y)
    for attribute in (key for key in vars(theirs) if key.endswith("_") and key[0] != "_"):
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        if attribute == "feature_names_in_":
            assert list(found) == list(expected)
        elif attribute in ("scalings_", "rotations_"):  # an axis has no sign
            np.testing.assert_allclose(np.abs(found), np.abs(expected), rtol=1e-5, atol=1e-9)
        else:
            np.testing.assert_allclose(found, expected, rtol=1e-7, err_msg=attribute)
    for method in "predict", "predict_proba", "predict_joint_log_proba", "decision_function":
        if hasattr(theirs, method):
            expected = getattr(theirs, method)(X)
            np.testing.assert_allclose(
                getattr(ours, method)(X), expected, atol=1e-8, err_msg=method
            )
    if hasattr(theirs, "transform"):
        np.testing.assert_allclose(
            np.abs(ours.transform(X)), np.abs(theirs.transform(X)), atol=1e-8
        )


def test_pipelines_searches_and_calibration():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(priorly.LinearDiscriminantAnalysis(), priorly.GaussianNB())
    grid = {"lineardiscriminantanalysis__n_components": [1, 9]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert search.best_params_ == {"lineardiscriminantanalysis__n_components": 9}
    assert CalibratedClassifierCV(priorly.MultinomialNB(), cv=3).fit(X, y).score(X, y) > 0.85


def test_raw_text_equals_a_vectoriser_and_multinomial_nb():
    texts = ["Win CASH now, win!", "lunch at 1 then?", "cash for lunch", "Ça va, ÇA VA", "now now"]
    labels, query = [1, 0, 1, 0, 0], ["win lunch now", "ça unknown va", "", "cash for 1"]
    for ngrams, presence in (1, False), (3, True):
        words = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, ngrams), binary=presence)
        theirs = make_pipeline(words, naive_bayes.MultinomialNB()).fit(texts, labels)
        ours = priorly.NaiveBayes(ngrams=ngrams, presence=presence).fit(texts, labels)
        np.testing.assert_allclose(ours.predict_proba(query), theirs.predict_proba(query))


def test_cross_val_predict_takes_splitters_groups_and_other_models():
    X, y = load_wine(return_X_y=True)
    ours, theirs = priorly.GaussianNB(), naive_bayes.GaussianNB(var_smoothing=0)
    shuffled = KFold(4, shuffle=True, random_state=0)
    purged = [(train[5:], test) for train, test in shuffled.split(X)]
    for cv in 7, shuffled, purged:
        expected = cross_val_predict(theirs, X, y, cv=cv, method="predict_proba")
        for model in ours, theirs:
            np.testing.assert_allclose(priorly.cross_val_predict(model, X, y, cv), expected)
    grouped = (
        priorly.cross_val_predict(m, X, y, 3, groups=np.arange(178) % 9) for m in (ours, theirs)
    )
    np.testing.assert_allclose(*grouped)
    with pytest.raises(priorly.PriorlyError, match="exactly once"):
        priorly.cross_val_predict(ours, X, y, TimeSeriesSplit())


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.recipe])
def test_an_estimator_and_its_recipe_have_the_same_parameters_and_defaults(name):
    estimator, recipe = MODELS[name].estimator_type(), MODELS[name].recipe_type()
    assert estimator.get_params() == recipe.field_values()
    assert recipe.estimator == type(estimator).__name__
