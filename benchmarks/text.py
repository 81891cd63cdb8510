"""AutoBayes on eight public text sets, beside a linear SVM on tf-idf: quality, then speed."""

import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.autobayes import quality
from benchmarks.timing import DATA, header, milliseconds, row
from priorly import AutoBayes, read_table

SETS = ["ag_news_7600", "banking77", "mr", "ohsumed", "trec6", "imdb", "newsgroups20", "waimai_zh"]
SHORT_TEXT = 400
# Single letters and punctuation count too, which serves the SVM better than the default pattern.
TOKEN = r"\w+|[^\w\s]"
BATCHES, LESSONS = 12, 20


class Split(NamedTuple):
    train_texts: list[str]
    train_labels: np.ndarray
    test_texts: list[str]
    test_labels: np.ndarray


class Result(NamedTuple):
    accuracy: float
    log_loss: float
    fit_seconds: float
    predict_seconds: float


def load(name: str) -> Split:
    """A set under its own split."""
    frame = pl.read_parquet(DATA / "texts" / f"{name}.parquet")
    train, test = (frame.filter(pl.col("split") == split) for split in ("train", "test"))
    return Split(
        train["text"].to_list(),
        train["target"].to_numpy(),
        test["text"].to_list(),
        test["target"].to_numpy(),
    )


def svm(texts: list[str]) -> Any:
    """On words and pairs, and on character n-grams too if the texts are short."""
    features = [TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True)]
    if np.mean([len(text) for text in texts]) < SHORT_TEXT:
        features.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True))
    return make_pipeline(make_union(*features), LinearSVC(random_state=0))


def log_loss(scores: np.ndarray, codes: np.ndarray) -> float:
    return -log_softmax(scores, axis=1)[np.arange(len(codes)), codes].mean()


def log_loss_of_margins(margins: np.ndarray, codes: np.ndarray) -> float:
    """Each half of the rows is scored at the temperature that suits the other half best."""

    def judged(tuning: slice, scoring: slice) -> float:
        best = minimize_scalar(
            lambda scale: log_loss(scale * margins[tuning], codes[tuning]), bounds=(0.1, 30)
        )
        return log_loss(best.x * margins[scoring], codes[scoring])

    even, odd = slice(0, None, 2), slice(1, None, 2)
    return (judged(even, odd) + judged(odd, even)) / 2


def fastest(call: Callable[[], Any], runs: int = 3, budget: float = 2.5) -> tuple[Any, float]:
    """The call's answer, and its best time in as many runs as start within the budget."""
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return answer, min(times)


def measure(model: Any, split: Split) -> Result:
    _, fit_seconds = fastest(lambda: model.fit(split.train_texts, split.train_labels))
    is_ours = isinstance(model, AutoBayes)
    predict = model.predict_log_proba if is_ours else model.decision_function
    scores, predict_seconds = fastest(lambda: predict(split.test_texts))
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    codes = np.searchsorted(model.classes_, split.test_labels)
    loss = log_loss(scores, codes) if is_ours else log_loss_of_margins(scores, codes)
    return Result((scores.argmax(axis=1) == codes).mean(), loss, fit_seconds, predict_seconds)


def eight_sets() -> None:
    header("Set", "Accuracy / log-loss", "The SVM's")
    results = {}
    for name in "trec6", "ohsumed":  # loads the kernels
        AutoBayes().fit(*load(name)[:2]).predict(load(name).test_texts)
    for name in SETS:
        split = load(name)
        results[name] = measure(AutoBayes(), split), measure(svm(split.train_texts), split)
        row(name, *(f"{side.accuracy:.3f} / {side.log_loss:.3f}" for side in results[name]))
    means = np.mean(list(results.values()), axis=0)
    row("**mean**", *(f"**{side[0]:.3f} / {side[1]:.3f}**" for side in means))

    header("Set", "The SVM's fit, ms", "Ours", "Ratio", "Its prediction, ms", "Ours", "Ratio")
    ratios = []
    for name, (ours, peer) in results.items():
        pairs = (peer.fit_seconds, ours.fit_seconds), (peer.predict_seconds, ours.predict_seconds)
        ratios.append([slow / fast for slow, fast in pairs])
        cells = [(milliseconds(a), milliseconds(b), f"{a / b:.1f}x") for a, b in pairs]
        row(name, *cells[0], *cells[1])
    fit, predict = map(geometric_mean, zip(*ratios, strict=True))
    row("**geometric mean**", "", "", f"**{fit:.1f}x**", "", "", f"**{predict:.1f}x**")


def updates() -> None:
    """Feed the training rows in batches; then teach, one by one, test rows that are misfiled."""
    header(
        "Set",
        f"Log-loss after {BATCHES} batches, over that of one fit",
        f"Of {LESSONS} misfiled texts, right after one update each",
        "Errors among the others, before and after",
    )
    for name in "ag_news_7600", "banking77", "mr", "trec6", "waimai_zh":
        texts, labels, test_texts, test_labels = load(name)
        model, fed = AutoBayes().fit(texts, labels), AutoBayes()
        for rows in np.array_split(np.arange(len(texts)), BATCHES):
            fed.partial_fit([texts[i] for i in rows], labels[rows])
        codes = np.searchsorted(model.classes_, test_labels)
        losses = [log_loss(each.predict_log_proba(test_texts), codes) for each in (fed, model)]

        was_wrong = model.predict(test_texts) != test_labels
        lessons = np.flatnonzero(was_wrong)[:LESSONS]
        for i in lessons:
            model.partial_fit([test_texts[i]], [test_labels[i]])
        is_wrong = model.predict(test_texts) != test_labels
        errors = ", ".join(str(np.delete(each, lessons).sum()) for each in (was_wrong, is_wrong))
        row(name, f"{losses[0] / losses[1]:.2f}", LESSONS - is_wrong[lessons].sum(), errors)


def sms() -> None:
    frame = read_table(DATA / "SMSSpamCollection", header=False)
    loss, accuracy = quality(AutoBayes(), frame[:, 1].to_list(), frame[:, 0].to_numpy())
    print(f"\nAccuracy / log-loss on SMS spam, over five folds: {accuracy:.3f} / {loss:.3f}.")


def main() -> None:
    from benchmarks import encoder, mail  # the first of which imports this module

    if not DATA.is_dir():
        print("The public data sets are absent: set PRIORLY_DATA to their folder.")
        return
    eight_sets()
    sms()
    updates()
    mail.main()
    encoder.main()
