"""Model files of every released format keep opening, whole.

The files are never rewritten. For a new format, `python tests/test_released_formats.py` makes a
new folder with a model of each kind, and what each predicted before and after learning more.
"""

import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import priorly
from priorly._runtime.stored import Stored
from priorly.model import storage

FIXTURES = Path(__file__).parent / "fixtures"
FILES = sorted(FIXTURES.glob("format-*/*.model"))
PENGUINS = priorly.datasets.penguins().with_columns(
    note=pl.format("a {} bird seen on {} in {}", "sex", "island", "year"),
    heavy=pl.col("body_mass_g") > 4000,
)
NUMBERS = ["bill_length_mm", "bill_depth_mm"]


def rows_for(model):
    rows = PENGUINS[1::12]
    return rows if hasattr(model, "feature_names_in_") else rows.select(NUMBERS).to_numpy()


def answers(model):
    found = [model.predict_log_proba(rows_for(model))]
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows_for(model), PENGUINS[1::12]["species"])
        found.append(model.predict_log_proba(rows_for(model)))
    return np.hstack(found)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_predicts_and_learns_as_it_did(path):
    expected = np.load(path.with_suffix(".npy"))
    np.testing.assert_allclose(answers(priorly.load(path)), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_is_whole_when_saved_again(path, tmp_path):
    priorly.load(path).save(tmp_path / "again.model")
    model = priorly.load(tmp_path / "again.model")
    expected = np.load(path.with_suffix(".npy"))
    np.testing.assert_allclose(answers(model), expected, rtol=1e-5, atol=1e-7)
    if path.stem.startswith("auto"):
        rows = rows_for(model)
        np.testing.assert_allclose(model.explain(rows).probabilities, model.predict_proba(rows))
        assert len(model.sample(3, random_state=0)[0]) == 3


def test_retuning_constants_moves_no_saved_model(monkeypatch):
    """Every private constant and every default of a stored field grows by half."""

    def scores():
        models = map(priorly.load, FILES)
        return np.hstack([model.predict_log_proba(rows_for(model)) for model in models])

    before = scores()
    for name, module in list(sys.modules.items()):
        if name.startswith(("priorly.autobayes", "priorly.model")) and "format_1" not in name:
            for key, value in list(vars(module).items()):
                if re.fullmatch("_[A-Z_]+", key) and isinstance(value, int | float | np.ndarray):
                    monkeypatch.setattr(
                        module, key, type(value)(1.5 * value) if np.isscalar(value) else 1.5 * value
                    )
    for kind in Stored.registry.values():
        for key, value in (kind.__init__.__kwdefaults__ or {}).items():
            if isinstance(value, float):
                monkeypatch.setitem(kind.__init__.__kwdefaults__, key, 1.5 * value)
    np.testing.assert_allclose(scores(), before, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("version", range(1, storage.VERSION))
def test_each_format_has_a_file_of_each_estimator(version):
    found = {
        type(priorly.load(path)).__name__ for path in FIXTURES.glob(f"format-{version}/*.model")
    }
    assert found == {name for name in priorly.__all__ if hasattr(getattr(priorly, name), "save")}


def models_of_each_kind():
    table, labels = PENGUINS[::3].drop("species"), PENGUINS[::3]["species"]
    kinds = {
        "note": "text",
        "year": "binned",
        "body_mass_g": "kernel",
        "flipper_length_mm": "poisson",
    }
    numbers = table.select(NUMBERS).to_numpy()
    plain = table.drop("note")
    yield "naive", priorly.NaiveBayes(kinds, ngrams=2).fit(table, labels)
    yield "gaussian", priorly.GaussianNB(priors=[0.2, 0.3, 0.5]).fit(numbers, labels)
    yield "bernoulli", priorly.BernoulliNB(binarize=17.0).fit(numbers, labels)
    yield "categorical", priorly.CategoricalNB().fit(table["island", "year"], labels)
    yield "multinomial", priorly.MultinomialNB(alpha=[1, 2]).fit(numbers, labels)
    yield "complement", priorly.ComplementNB().fit(numbers, labels)
    yield "lda", priorly.LinearDiscriminantAnalysis().fit(plain, labels)
    yield "qda", priorly.QuadraticDiscriminantAnalysis().fit(plain, labels)
    yield "rda", priorly.RegularizedDiscriminantAnalysis().fit(plain, labels)
    yield "auto", priorly.AutoBayes({"note": "text"}).fit(table, labels)
    # The label is the parity of two bits and shows in a word, which calls for pairs and words.
    random = np.random.default_rng(0)
    first, second = random.integers(2, size=(2, 600))
    tangled = {
        "bill_length_mm": 40 + 8 * first + random.normal(size=600),
        "bill_depth_mm": 15 + 4 * second + random.normal(size=600),
        "island": np.array(["Dream", "Biscoe"])[first ^ (random.random(600) < 0.1)],
        "note": [
            f"a bird seen in {2007 + bit}" for bit in first ^ second ^ (random.random(600) < 0.2)
        ],
    }
    species = np.array(["Adelie", "Gentoo"])[first ^ second]
    yield "auto-tangled", priorly.AutoBayes({"note": "text"}).fit(tangled, species)
    known = {
        "near": priorly.Gaussian([40, 18], np.eye(2)),
        "far": priorly.Gaussian([47, 15], [[9, 1], [1, 2]]),
    }
    yield "known", priorly.BayesClassifier(known)


if __name__ == "__main__":
    folder = FIXTURES / f"format-{storage.VERSION}"
    folder.mkdir(parents=True)
    for name, model in models_of_each_kind():
        model.save(folder / f"{name}.model")
        np.save(folder / f"{name}.npy", answers(model))
