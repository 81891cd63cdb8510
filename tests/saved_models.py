"""A model of every kind, with every kind of term: the fixtures of a model file format.

For a new format, `python tests/saved_models.py` makes a new folder of them, with what each
predicted before and after learning more. The files of a released format are never rewritten.
"""

import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from toy_encoder import write_encoder

import priorly
from priorly.model import storage
from priorly.model.statistics import class_tables

FIXTURES = Path(__file__).parent / "model" / "fixtures"
SPECIES = np.array(["Adelie", "Gentoo"])
PENGUINS = priorly.datasets.penguins().with_columns(
    note=pl.format("a {} bird seen on {} in {}", "sex", "island", "year"),
    heavy=pl.col("body_mass_g") > 4000,
    seen=pl.date(2020, 1, 1) + pl.duration(days=2 * pl.int_range(pl.len())),
    ring=pl.format("r{}", pl.int_range(pl.len())),
    nest=pl.format("n{}", pl.int_range(pl.len()) % 90),
)
NUMBERS = ["bill_length_mm", "bill_depth_mm"]


def rows_for(model):
    rows = PENGUINS[1::12]
    if getattr(model, "n_features_in_", None) == 1 and not hasattr(model, "feature_names_in_"):
        return rows["heavy"].fill_null(False).to_numpy()[:, None] * 1
    return rows if hasattr(model, "feature_names_in_") else rows.select(NUMBERS).to_numpy()


def answers(model):
    found = [model.predict_log_proba(rows_for(model))]
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows_for(model), PENGUINS[1::12]["species"])
        found.append(model.predict_log_proba(rows_for(model)))
    return np.hstack(found)


def plain_models():
    table, labels = PENGUINS[::3].drop("species", "seen", "ring", "nest"), PENGUINS[::3]["species"]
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
    with patch.multiple(class_tables, _SMALL_CELLS=0, _CELLS_FOR_EACH_ENTRY=0):
        yield "sparse", priorly.CategoricalNB().fit(table["island", "sex"], labels)
    known = {
        "near": priorly.Gaussian([40, 18], np.eye(2)),
        "far": priorly.Gaussian([47, 15], [[9, 1], [1, 2]]),
    }
    yield "known", priorly.BayesClassifier(known)
    coins = {"near": priorly.Bernoulli(0.2), "far": priorly.Bernoulli(0.7)}
    dice = {"near": priorly.Categorical([0.2, 0.8]), "far": priorly.Categorical([0.6, 0.4])}
    yield "known-coins", priorly.BayesClassifier(coins)
    yield "known-dice", priorly.BayesClassifier(dice)


def auto_models(encoder):
    random = np.random.default_rng(0)
    measured = PENGUINS.drop_nulls(NUMBERS)
    yield "auto", priorly.AutoBayes().fit(measured.select(*NUMBERS, "island", "species"), "species")

    yield "auto-migrated", priorly.load(FIXTURES / "format-1" / "auto.model")

    texts = PENGUINS.select("note", "species")
    model = priorly.AutoBayes({"note": "text"}).fit(texts, "species")
    yield "auto-words", model.partial_fit({"note": ["a rare bird seen at sea"]}, ["Gentoo"])

    fruits = {"note": ["cat", "goat", "wolf", "deer", "fig", "lime", "pear", "plum"] * 2}
    model = priorly.AutoBayes({"note": "text"}, encoder=encoder)
    yield "auto-encoder", without_its_path(model.fit(fruits, SPECIES.repeat(4).tolist() * 2))

    # Rules of several columns, a season, an unusual month and pairs of levels.
    rows = measured.sample(3000, with_replacement=True, seed=0).select(
        *(pl.col(name) + random.normal(size=3000) for name in NUMBERS),
        pl.col("island", "seen", "nest").shuffle(1),
        pl.col("sex").shuffle(2),
    )
    length, depth = rows.select(NUMBERS).to_numpy().T
    nests, islands = (rows[name].rank("dense").to_numpy() - 1 for name in ("nest", "island"))
    scores = 2.0 * ((length > 44) ^ (depth > 17)) + 2 * (length > 2.6 * depth)
    scores += 3 * random.choice([-1, 1], (90, 3))[nests, islands]
    scores += 3 * rows["seen"].dt.strftime("%Y%m").eq("202006").to_numpy()
    labels = SPECIES[(scores + random.logistic(size=3000) > 2) * 1]
    yield "auto-rules", priorly.AutoBayes().fit(rows, labels)
    yield "auto-pairs", priorly.AutoBayes(interactions="pairs").fit(rows, labels)
    first = priorly.AutoBayes().fit(rows[:150].select(NUMBERS), labels[:150])
    yield "auto-updated", first.partial_fit(rows[150:400].select(NUMBERS), labels[150:400])

    # Each bird is measured four times, and has a class that its measurements do not tell.
    birds = np.arange(len(measured)).repeat(4)
    visits = measured[birds].select("ring", "flipper_length_mm", "body_mass_g", *NUMBERS)
    labels = random.choice(SPECIES, len(measured))[birds]

    def moving(*names):
        wobbles = (pl.col(name) * random.normal(1, 2e-4, len(birds)) for name in names)
        return visits.with_columns(wobbles)

    yield "auto-key", priorly.AutoBayes(group="ring").fit(moving(*NUMBERS), labels)
    copies = visits.drop("ring").with_row_index().sample(900, seed=0)
    yield "auto-copies", priorly.AutoBayes().fit(copies.drop("index"), labels[copies["index"]])
    near_copies = moving(*visits.columns[1:]).drop("ring")
    yield "auto-near-copies", priorly.AutoBayes().fit(near_copies, labels)


def without_its_path(model):
    """Without this machine's path to the encoder, which `PRIORLY_ENCODER` then has to give."""
    fitted = model.classifier_
    terms = tuple(
        replace(term, encoder=replace(term.encoder, name="toy"))
        if hasattr(term, "encoder")
        else term
        for term in fitted.plan.families
    )
    model.set_params(encoder="toy").classifier_ = replace(
        fitted,
        recipe=replace(fitted.recipe, encoder="toy"),
        plan=replace(fitted.plan, families=terms),
    )
    return model


if __name__ == "__main__":
    folder = FIXTURES / f"format-{storage.VERSION}"
    folder.mkdir(parents=True)
    encoder = write_encoder(folder / "encoder")
    os.environ["PRIORLY_ENCODER"] = str(encoder)
    for name, model in *plain_models(), *auto_models(encoder):
        model.save(folder / f"{name}.model")
        np.save(folder / f"{name}.npy", answers(priorly.load(folder / f"{name}.model")))
