"""Naive Bayes on a CSV file, as a skilled user of Polars and scikit-learn would write it."""

import pickle
import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs


def levels_of(column: pl.Series) -> pl.Enum:
    return pl.Enum(column.cast(pl.String).unique().sort())


def codes(rows: pl.DataFrame, levels: dict[str, pl.Enum]):
    coded = (pl.col(name).cast(pl.String).cast(own).to_physical() for name, own in levels.items())
    return rows.select(coded).to_numpy()


def fit(data: str, target: str, out: str) -> None:
    from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

    rows = pl.read_csv(data)
    classes = levels_of(rows[target])
    y, X = codes(rows, {target: classes}).ravel(), rows.drop(target)
    parts = {}
    if numbers := X.select(cs.numeric()).columns:
        parts["numbers"] = numbers, GaussianNB().fit(X[numbers].to_numpy(), y)
    if "text" in X:
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer()
        parts["text"] = words, MultinomialNB().fit(words.fit_transform(X["text"].to_list()), y)
    elif levels := {column.name: levels_of(column) for column in X.select(cs.string())}:
        parts["levels"] = levels, CategoricalNB().fit(codes(X, levels), y)
    Path(out).write_bytes(pickle.dumps((classes.categories, parts)))


def predict(data: str, saved: str, out: str) -> None:
    import numpy as np
    from scipy.special import softmax

    classes, parts = pickle.loads(Path(saved).read_bytes())
    X = pl.read_csv(data)
    inputs = {
        "numbers": lambda names: X[names].to_numpy(),
        "levels": lambda levels: codes(X, levels),
        "text": lambda words: words.transform(X["text"].to_list()),
    }
    scores = 0
    for kind, (encoding, model) in parts.items():
        scores += model.predict_joint_log_proba(inputs[kind](encoding))
    scores -= (len(parts) - 1) * np.log(model.class_count_)
    found = pl.DataFrame(softmax(scores, axis=1), classes.to_list(), orient="row")
    found.insert_column(0, classes.gather(scores.argmax(axis=1)).alias("prediction")).write_csv(out)


def parse(data: str) -> None:
    pl.read_csv(data)


def copy(data: str, out: str) -> None:
    """Parse every cell, and write a label and five numbers of full precision for each row."""
    pl.read_csv(data).select("label", cs.matches("^x[0-4]$") / 7).write_csv(out)


if __name__ == "__main__":
    {"fit": fit, "predict": predict, "parse": parse, "copy": copy}[sys.argv[1]](*sys.argv[2:])
