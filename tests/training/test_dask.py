"""On a cluster of real processes, the model is the one that one machine fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from priorly import PriorlyError
from priorly.cli import main
from priorly.data.tables import as_examples
from priorly.model import storage
from priorly.model.classifier import fit
from priorly.training.recipes import LinearRecipe, NaiveBayesRecipe, RegularizedRecipe
from priorly.training.validation.out_of_fold import out_of_fold

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

from priorly.training.dask import count_dask, files, fit_dask, out_of_fold_dask, predict_dask  # noqa: E402

N = 240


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
    assert_allclose(predict_dask(weighted, lazy, "predict_proba").compute(), expected, atol=1e-10)
    some = lazy[lazy["label"] != "a"]
    assert count_dask(whole.plan, some, "label").weights.tolist() == [80, 80]
    assert (
        predict_dask(whole.model, some).compute().tolist() == whole.model.predict(X[80:]).tolist()
    )


@pytest.mark.parametrize("recipe", [LinearRecipe(), RegularizedRecipe()])
def test_arrays(frame, recipe):
    X, y = frame[["x", "z"]].to_numpy(), frame["label"].to_numpy(str)
    lazy = da.from_array(X, chunks=(70, 1))
    fitted = fit_dask(recipe, lazy, da.from_array(y, chunks=100))
    found = predict_dask(fitted.model, lazy, "predict_proba")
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
