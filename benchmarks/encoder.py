"""AutoBayes with a pretrained encoder: five text sets, and ten examples a class."""

import time

import numpy as np

from benchmarks.text import Split, load, log_loss, svm
from benchmarks.timing import header, row
from priorly import AutoBayes, PriorlyError

ENCODER = "Xenova/all-MiniLM-L6-v2"
SETS = ["ag_news_7600", "banking77", "mr", "ohsumed", "trec6"]
FEW_SHOT_SETS, EXAMPLES_A_CLASS, DRAWS = ["banking77", "ag_news_7600"], 10, 5


def quality(split: Split, encoder: str | None) -> tuple[float, float]:
    """Accuracy and log-loss."""
    model = AutoBayes({0: "text"}, encoder=encoder).fit(split.train_texts, split.train_labels)
    scores = model.predict_log_proba(split.test_texts)
    codes = np.searchsorted(model.classes_, split.test_labels)
    return (scores.argmax(axis=1) == codes).mean(), log_loss(scores, codes)


def few_examples(split: Split, seed: int) -> Split:
    random, labels = np.random.default_rng(seed), split.train_labels
    by_class = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    rows = np.concatenate([random.choice(own, EXAMPLES_A_CLASS, replace=False) for own in by_class])
    texts = [split.train_texts[position] for position in rows]
    return split._replace(train_texts=texts, train_labels=labels[rows])


def five_sets() -> None:
    header("Set", "With an encoder: accuracy / log-loss", "Texts", "Fit and prediction, s")
    results = []
    for name in SETS:
        split, start = load(name), time.perf_counter()
        accuracy, loss = quality(split, ENCODER)
        seconds, n_texts = time.perf_counter() - start, len(split.train_texts + split.test_texts)
        results.append((accuracy, loss))
        row(name, f"{accuracy:.3f} / {loss:.3f}", f"{n_texts:,}", f"{seconds:.1f}")
    row("**mean**", "**{:.3f} / {:.3f}**".format(*np.mean(results, axis=0)), "", "")


def ten_a_class() -> None:
    header(f"Ten examples a class, mean of {DRAWS} draws", "With an encoder", "Without", "The SVM")
    for name in FEW_SHOT_SETS:
        accuracies = []
        for seed in range(DRAWS):
            split = few_examples(load(name), seed)
            peer = svm(split.train_texts).fit(split.train_texts, split.train_labels)
            ours = [quality(split, encoder)[0] for encoder in (ENCODER, None)]
            accuracies.append([*ours, peer.score(split.test_texts, split.test_labels)])
        row(name, *(f"{accuracy:.3f}" for accuracy in np.mean(accuracies, axis=0)))


def main() -> None:
    try:
        AutoBayes({0: "text"}, encoder=ENCODER).fit(["one text", "another"], [0, 1])
    except PriorlyError as error:
        print(f"\n{error}")
        return
    five_sets()
    ten_a_class()


if __name__ == "__main__":
    main()
