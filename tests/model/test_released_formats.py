"""Model files of every released format keep opening, whole. `saved_models.py` made them."""

import re
import sys
import zipfile

import numpy as np
import pytest
from saved_models import FIXTURES, answers, rows_for

import priorly
from priorly._runtime.stored import Stored
from priorly.model import storage

FILES = sorted(FIXTURES.glob("format-*/*.model"))


@pytest.fixture(autouse=True)
def toy_encoder(monkeypatch):
    monkeypatch.setenv("PRIORLY_ENCODER", str(FIXTURES / "format-2" / "encoder"))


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


@pytest.mark.parametrize("version", range(1, storage.VERSION + 1))
def test_each_format_has_a_file_of_each_estimator(version):
    found = {
        type(priorly.load(path)).__name__ for path in FIXTURES.glob(f"format-{version}/*.model")
    }
    assert found == {name for name in priorly.__all__ if hasattr(getattr(priorly, name), "save")}


def test_the_newest_format_has_a_file_with_each_kind_of_record():
    tags = set()
    for path in FIXTURES.glob(f"format-{storage.VERSION}/*.model"):
        priorly.load(path)
        manifest = zipfile.ZipFile(path).read("manifest.json").decode()
        tags.update(re.findall(r'"tag": "([^"]+)"', manifest))
    ours = {tag for tag, kind in Stored.registry.items() if kind.__module__.startswith("priorly.")}
    assert ours - tags == set()
