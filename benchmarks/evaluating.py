"""Metrics, validation, tuning and distributions beside scikit-learn and SciPy."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse, stats
from scipy.special import softmax
from sklearn import discriminant_analysis, naive_bayes
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict

import priorly
from benchmarks.timing import Race, header, row, times_as
from priorly import metrics
from priorly.model.distributions import Bernoulli, Categorical, Gaussian
from priorly.training.validation.tune_alpha import ALPHAS
from priorly.training.validation.tune_regularisation import POOLINGS, SHRINKAGES

close = partial(np.testing.assert_allclose, rtol=1e-7, atol=1e-9)
# The peer runs with each `n_jobs`, and the faster counts.
JOBS = [None, -1]


def predictions(rows: int, classes: int = 2, strings: bool = False):
    """True labels, predicted labels and probabilities from a model of middling skill."""
    random = np.random.default_rng(0)
    codes = random.integers(classes, size=rows)
    probabilities = softmax(random.normal(size=(rows, classes)) + np.eye(classes)[codes], axis=1)
    names = np.array([f"class {k}" for k in range(classes)]) if strings else np.arange(classes)
    return names[codes], names[probabilities.argmax(axis=1)], probabilities


def race(work, theirs, ours, *arguments, check=close, **options) -> Race:
    sides = (partial(side, *arguments, **options) for side in (theirs, ours))
    return Race(work, *sides, check)


def headline_races() -> Iterator[Race]:
    y, predicted, probabilities = predictions(5_000_000)
    score = probabilities[:, 1].copy()
    yield race("ROC AUC, 5,000,000 rows", peer.roc_auc_score, metrics.roc_auc, y, score)
    for work, theirs, ours, given in [
        ("Confusion matrix", peer.confusion_matrix, metrics.confusion_matrix, predicted),
        ("F1", peer.f1_score, metrics.f1, predicted),
        ("Cross entropy, one column", peer.log_loss, metrics.cross_entropy, score),
        ("Cross entropy, two columns", peer.log_loss, metrics.cross_entropy, probabilities),
    ]:
        yield race(f"{work}, same rows", theirs, ours, y, given)


def metric_races(rows: int, strings: bool, weighted: bool) -> Iterator[Race]:
    y, predicted, probabilities = predictions(rows, strings=strings)
    score = probabilities[:, 1].copy()
    options = {"sample_weight": np.random.default_rng(1).random(rows)} if weighted else {}

    def told(function):
        return partial(_on_flags, function) if strings else function

    for work, theirs, ours, given in [
        ("Accuracy", peer.accuracy_score, metrics.accuracy, predicted),
        ("Confusion matrix", peer.confusion_matrix, metrics.confusion_matrix, predicted),
        ("F1", peer.f1_score, metrics.f1, predicted),
        ("Cross entropy", peer.log_loss, metrics.cross_entropy, probabilities),
        ("Brier score", peer.brier_score_loss, metrics.brier_score, score),
        ("ROC AUC", peer.roc_auc_score, metrics.roc_auc, score),
        ("Average precision", peer.average_precision_score, metrics.average_precision, score),
    ]:
        yield race(work, told(theirs), ours, y, given, **options)
    curves = [
        ("ROC curve", peer.roc_curve, metrics.roc_curve, _same_roc),
        ("Precision-recall", peer.precision_recall_curve, metrics.precision_recall_curve, _same_pr),
    ]
    if not weighted:
        curves.append(("Calibration", calibration_curve, _five_bins, _same_calibration))
    for work, theirs, ours, check in curves:
        yield race(work, told(theirs), ours, y, score, check=check, **options)


def _on_flags(function, *arrays, **options):
    """scikit-learn sorts string labels slowly, so its user turns them into flags first."""
    return function(*(a == "class 1" if a.dtype.kind == "U" else a for a in arrays), **options)


def many_class_races(rows: int, classes: int) -> Iterator[Race]:
    y, predicted, probabilities = predictions(rows, classes)
    one_against_rest = partial(peer.roc_auc_score, multi_class="ovr")
    yield race("F1", peer.f1_score, metrics.f1, y, predicted, average="macro")
    yield race("Cross entropy", peer.log_loss, metrics.cross_entropy, y, probabilities)
    yield race("ROC AUC", one_against_rest, metrics.roc_auc, y, probabilities)


def distribution_races(points: int) -> Iterator[Race]:
    root = np.random.default_rng(0).normal(size=(20, 40))
    probabilities, matrix = np.arange(1, 11) / 55, root @ root.T
    pairs = {
        "Gaussian": (stats.norm(1, 2), Gaussian(1, 4)),
        "Bernoulli": (stats.bernoulli(0.3), Bernoulli(0.3)),
        "Categorical": (
            stats.rv_discrete(values=(range(10), probabilities)),
            Categorical(probabilities),
        ),
    }
    for d in (2, 20):
        parameters = np.ones(d), matrix[:d, :d]
        pairs[f"{d}-D Gaussian"] = stats.multivariate_normal(*parameters), Gaussian(*parameters)
    for name, (theirs, ours) in pairs.items():
        x, log_density = ours.sample(points, 0), getattr(theirs, "logpmf", None) or theirs.logpdf
        yield race(name, log_density, ours.logpdf, x)


def _five_bins(y, score):
    return metrics.calibration_curve(y, score, bins=5)


def _same_roc(theirs, ours) -> None:
    close(peer.auc(*theirs[:2]), peer.auc(ours.false_positive_rate, ours.true_positive_rate))


def _same_pr(theirs, ours) -> None:
    close(theirs[0][-2::-1], ours.precision)


def _same_calibration(theirs, ours) -> None:
    close(theirs, [ours.observed, ours.predicted])


def blobs(rows: int, columns: int, classes: int = 5):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    return random.normal(size=(rows, columns)) + random.normal(size=(classes, columns))[y] / 4, y


def gaussian_pairs():
    """scikit-learn's models, with their fastest solvers, beside ours."""
    yield "Gaussian NB", naive_bayes.GaussianNB(var_smoothing=0), priorly.GaussianNB()
    linear = discriminant_analysis.LinearDiscriminantAnalysis("lsqr")
    yield "LDA", linear, priorly.LinearDiscriminantAnalysis()
    quadratic = discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen")
    yield "QDA", quadratic, priorly.QuadraticDiscriminantAnalysis()


def validation_races() -> Iterator[Race]:
    cases = [
        ("10-fold {}, 300,000 by 40", blobs(300_000, 40), 10, JOBS),
        ("Leave-one-out {}, 1,000 by 20", blobs(1000, 20), LeaveOneOut(), [-1]),
    ]
    for work, data, cv, jobs in cases:
        for name, theirs, ours in gaussian_pairs():
            refit = partial(cross_val_predict, theirs, *data, cv=cv, method="predict_proba")
            once = partial(priorly.cross_val_predict, ours, *data, cv=cv)
            yield Race(work.format(name), [partial(refit, n_jobs=n) for n in jobs], once, close)


def tuning_races() -> Iterator[Race]:
    """scikit-learn has no pooling, so its grid holds as many values of shrinkage alone."""

    def searched(model, grid, data):
        searches = (GridSearchCV(model, grid, cv=5, scoring="neg_log_loss", n_jobs=n) for n in JOBS)
        return [partial(search.fit, *data) for search in searches]

    numbers, settings = blobs(20_000, 30), len(POOLINGS) * len(SHRINKAGES)
    quadratic = discriminant_analysis.QuadraticDiscriminantAnalysis(solver="eigen")
    yield Race(
        f"Tuning regularised DA, {settings} settings, 20,000 by 30",
        searched(quadratic, {"shrinkage": np.linspace(0, 1, settings)}, numbers),
        partial(priorly.RegularizedDiscriminantAnalysis().fit, *numbers),
        partial(_as_accurate, numbers),
    )
    words = word_counts(50_000, 20_000)
    yield Race(
        f"Tuning alpha, {len(ALPHAS)} settings, 50,000 texts",
        searched(naive_bayes.MultinomialNB(), {"alpha": ALPHAS}, words),
        partial(priorly.MultinomialNB(alpha="auto").fit, *words),
        partial(_as_accurate, word_counts(5000, 20_000, seed=1)),
    )


def word_counts(rows: int, vocabulary: int, seed: int = 0):
    """Texts of 40 words by Zipf's law, a tenth of them typical of one of 5 classes."""
    random = np.random.default_rng(seed)
    y = random.integers(5, size=rows)
    words = (vocabulary ** random.random((rows, 40))).astype(np.int32)
    words[:, :4] += 100 * y[:, None].astype(np.int32)
    places = np.arange(rows, dtype=np.int32).repeat(40), words.ravel() % vocabulary
    return sparse.csr_array((np.ones(words.size), places), shape=(rows, vocabulary)), y


def _as_accurate(data, theirs, ours) -> None:
    accuracies = [np.mean(model.predict(data[0]) == data[1]) for model in (theirs, ours)]
    assert accuracies[1] > accuracies[0] - 0.02, accuracies


def main() -> None:
    header()
    for each in chain(headline_races(), validation_races(), tuning_races()):
        each.run(0.3)
    header("Input", "Lowest ratio", "Highest ratio")
    for title, races in {
        "Metrics on 100 rows": metric_races(100, False, False),
        "Metrics on 100 rows, with string labels and weights": metric_races(100, True, True),
        "Metrics on 300,000 rows, with string labels": metric_races(300_000, True, False),
        "Metrics on 300,000 rows, with weights": metric_races(300_000, False, True),
        "Metrics on 50,000 rows of 50 classes": many_class_races(50_000, 50),
        "Log densities of 100 points": distribution_races(100),
        "Log densities of 1,000,000 points": distribution_races(1_000_000),
    }.items():
        ratios = [(each.ratio(0.05), each.work) for each in races]
        row(title, *(f"{times_as(ratio)} ({work})" for ratio, work in (min(ratios), max(ratios))))
