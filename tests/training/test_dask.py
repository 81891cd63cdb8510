"""On a cluster of real processes, the model is the one that one machine fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import priorly
from priorly import PriorlyError
from priorly.cli import main
from priorly.data.tables import as_examples
from priorly.model import storage
from priorly.model.classifier import fit
from priorly.training.recipes import LinearRecipe, NaiveBayesRecipe, RegularizedRecipe
from priorly.training.routes import lazy_rows
from priorly.training.validation.out_of_fold import out_of_fold

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

from priorly.training.dask import files  # noqa: E402
from priorly.training.dask.partitions import map_partitions  # noqa: E402
from priorly.training.dask.validation import out_of_fold_dask  # noqa: E402

N = 240
NO_ROWS = np.empty((0, 3))


def fit_dask(recipe, *rows):
    return lazy_rows(*rows).fit(recipe)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as local, distributed.Client(local):
        yield local


@pytest.fixture(scope="module")
def frame():
    """Sorted by class, so that partitions lack classes, levels and words."""
    random = np.random.default_rng(0)
    label = np.repeat(["a", "b", "c"], N // 3)
    words = [
        " ".join(random.choice([f"{c}word", "one", "two", "six", "ten", "red", "tan"], 6))
        for c in label
    ]
    return pd.DataFrame(
        {
            "x": random.normal(size=N) + (label == "b"),
            "z": np.r_[random.integers(0, 2, N - 1), 2],
            "level": np.char.add(random.choice(["red", "tan"], N), np.where(label == "c", "s", "")),
            "note": words,
            "label": label,
        }
    )


def test_frames(frame):
    X, y, weights = frame.drop(columns="label"), frame["label"], np.arange(N) // 30
    lazy, recipe = dd.from_pandas(frame, npartitions=10), NaiveBayesRecipe()
    whole = fit(recipe, as_examples(frame, "label"))
    for arguments in (lazy, "label"), (lazy.drop(columns="label"), lazy["label"]):
        fitted = fit_dask(recipe, *arguments)
        assert fitted.schema == whole.schema
        assert_allclose(fitted.model.predict_proba(X), whole.model.predict_proba(X), atol=1e-10)
    weighted = fit_dask(recipe, lazy.drop(columns="label"), y.to_numpy(), weights).model
    expected = fit(recipe, as_examples(X, y, weights)).model.predict_proba(X)
    assert_allclose(
        map_partitions(weighted.predict_proba, lazy, NO_ROWS).compute(), expected, atol=1e-10
    )
    some = lazy[lazy["label"] != "a"]
    assert lazy_rows(some, "label").count(whole.plan).weights.tolist() == [80, 80]
    assert (
        map_partitions(whole.model.predict, some, whole.model.classes[:0]).compute().tolist()
        == whole.model.predict(X[80:]).tolist()
    )


@pytest.mark.parametrize("recipe", [LinearRecipe(), RegularizedRecipe()])
def test_arrays(frame, recipe):
    X, y = frame[["x", "z"]].to_numpy(), frame["label"].to_numpy(str)
    lazy = da.from_array(X, chunks=(70, 1))
    fitted = fit_dask(recipe, lazy, da.from_array(y, chunks=100))
    found = map_partitions(fitted.model.predict_proba, lazy, NO_ROWS)
    assert found.shape == (N, 3)
    assert_allclose(found.compute(), fit(recipe, as_examples(X, y)).model.predict_proba(X))
    expected = out_of_fold(recipe, as_examples(X, y), 3)
    assert_allclose(out_of_fold_dask(recipe, lazy, y, 3).compute(), expected, atol=1e-10)
    with pytest.raises(PriorlyError, match="240 rows, but there are 239"):
        fit_dask(recipe, lazy, y[1:])


def test_a_splitter_whose_folds_lack_classes(frame):
    recipe, lazy = NaiveBayesRecipe(), dd.from_pandas(frame, npartitions=4)
    expected = out_of_fold(recipe, as_examples(frame, "label"), KFold(3).split(frame))
    assert_allclose(
        out_of_fold_dask(recipe, lazy, "label", KFold(3)).compute(), expected, atol=1e-10
    )


def test_files_on_a_scheduler(frame, cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(files, "PIECE_ROWS", 25)
    frame[:100].to_csv(tmp_path / "1.csv", index=False)
    frame[100:180].to_parquet(tmp_path / "2.parquet")
    last = frame[180:].assign(level=frame["level"].str.upper(), z=frame["z"] / 2)
    last.to_csv(tmp_path / "3.csv", index=False)
    command = ["fit", str(tmp_path / "[123].*"), "--target", "label", "--model", "naive-bayes"]
    assert main([*command, "--out", str(tmp_path / "here")]) == 0
    address = cluster.scheduler_address
    assert main([*command, "--out", str(tmp_path / "there"), "--scheduler", address]) == 0
    here, there = storage.load(tmp_path / "here"), storage.load(tmp_path / "there")
    assert sorted(there.levels()["level"]) == ["red", "reds", "tan", "tans"]
    assert_allclose(there.model.predict_proba(frame), here.model.predict_proba(frame), atol=1e-10)
    last.assign(x=[*last["x"][:-1], "oops"]).to_csv(tmp_path / "3.csv")
    assert main([*command, "--out", str(tmp_path / "there"), "--scheduler", address]) == 1
    assert "3.csv, line 61: 'oops'" in capsys.readouterr().err


def test_labels_stay_with_their_rows_when_dask_sorts_them(frame):
    shuffled = frame.sample(frac=0.8, random_state=0)
    X, y = shuffled[["x", "level"]], shuffled["label"]
    weights = pd.Series(np.arange(len(y)) % 3, y.index)
    lazy, expected = dd.from_pandas(X, npartitions=3), priorly.NaiveBayes().fit(X, y, weights)
    for rows in lazy, lazy.shuffle("level"):
        model = priorly.NaiveBayes().fit(rows, y, weights)
        assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-10)
        assert model.score(rows, y) == expected.score(X, y)
    for labels in y.to_numpy(), y.reset_index(drop=True), y.set_axis(y.index // 2):
        with pytest.raises(PriorlyError, match="name their column"):
            model.score(lazy, labels)


def test_every_method_takes_a_frame(frame, tmp_path):
    X, y = frame[["x", "z"]], frame["label"]
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
    whole = dd.read_parquet(tmp_path)
    lazy = whole[["x", "z"]]  # Dask fuses the partitions of so narrow a read
    model = priorly.LinearDiscriminantAnalysis().fit(lazy, y.to_numpy())
    assert_allclose(model.means_, X.groupby(y).mean())
    for method in model.transform, model.decision_function, model.discriminant_scores:
        assert_allclose(method(lazy).compute(), method(X), atol=1e-10)
    assert_allclose(model.explain(lazy).contributions, model.explain(X).contributions)
    assert model.score(whole, "label") == model.score(lazy, whole["label"]) == model.score(X, y)
    found, expected = priorly.evaluate(model, whole, "label"), priorly.evaluate(model, X, y)
    assert found.cross_entropy == pytest.approx(expected.cross_entropy)


def test_integer_categories_stay_categorical(frame):
    coded = frame[["x", "label"]].assign(shop=np.arange(N) // 50)
    lazy = dd.from_pandas(coded, npartitions=4).astype({"shop": "category"})
    model = priorly.NaiveBayes().fit(lazy, "label")
    expected = priorly.NaiveBayes().fit(coded.astype({"shop": "category"}), "label")
    assert model.kinds_["shop"] == "categorical"
    assert_allclose(model.predict_proba(coded), expected.predict_proba(coded), atol=1e-10)


def test_validation_keeps_groups_and_copies_in_one_fold():
    """Each customer has a class by chance, so only a leak can predict it."""
    random = np.random.default_rng(0)
    customer = random.permutation(1200) % 300
    label, height = random.integers(2, size=300)[customer], random.normal(size=300)[customer]
    rows = pd.DataFrame({"customer": customer.astype(str), "height": height, "label": label})
    rows["customer"] = "c" + rows["customer"]
    visits = rows.assign(spent=random.normal(size=1200))
    model = priorly.NaiveBayes()

    def auc(frame, **options):
        lazy = dd.from_pandas(frame, npartitions=3)
        scores = priorly.cross_val_predict(model, lazy, "label", **options).compute()
        return priorly.metrics.roc_auc(label, scores[:, 1])

    assert auc(visits, cv=3) > 0.95
    assert auc(visits, cv=3, groups="Customer") < 0.6
    with pytest.warns(priorly.Notice, match="1,200 rows make 300 groups"):
        assert auc(visits) < 0.6
    with pytest.warns(priorly.Notice, match="kept in one fold"):
        assert auc(rows) < 0.6
