import copy
import io
import json
import zipfile

import numpy as np
import pytest
from examples import NB, X, Y
from hypothesis import given, settings
from hypothesis import strategies as st

import priorly
from priorly import PriorlyError, datasets, limits
from priorly.errors import ModelFileError
from priorly.model import storage

PENGUINS = datasets.penguins()[::6].with_columns(note=datasets.penguins()[::6]["island"] + " isle")
MIXED_KINDS = {
    "note": "text",
    "year": "binned",
    "body_mass_g": "kernel",
    "flipper_length_mm": "poisson",
}


@pytest.fixture
def path(tmp_path):
    NB().fit(X, Y).save(tmp_path / "saved.model")
    return tmp_path / "saved.model"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("content", [b"", b"species,island\n", b"PK\x05\x06" + bytes(18), None])
def test_a_foreign_or_truncated_file(path, content):
    path.write_bytes(path.read_bytes()[:-40] if content is None else content)
    with pytest.raises(ModelFileError, match="not a priorly model file, or it is truncated"):
        priorly.load(path)


def test_a_newer_format(path):
    contents = members(path)
    manifest = {**json.loads(contents["manifest.json"]), "version": storage.VERSION + 1}
    rewrite(path, contents | {"manifest.json": json.dumps(manifest)})
    with pytest.raises(ModelFileError, match=r"newer than this release.*Upgrade"):
        priorly.load(path)


def test_an_absurdly_large_file(path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_FILE_BYTES", 100)
    with pytest.raises(ModelFileError, match="too large"):
        priorly.load(path)


def test_an_array_that_claims_a_huge_shape_or_holds_a_pickle(path):
    contents, huge, pickled = members(path), io.BytesIO(), io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(huge, header)
    np.save(pickled, np.array([print, print]), allow_pickle=True)
    for array in huge, pickled:
        rewrite(path, contents | {"1.npy": array.getvalue()})
        with pytest.raises(ModelFileError, match="do not fit together"):
            priorly.load(path)


def test_an_array_cannot_be_unpacked_over_and_over(path):
    contents = members(path)
    twice = contents["manifest.json"].replace(b'"array": 3', b'"array": 2')
    rewrite(path, contents | {"manifest.json": twice})
    with pytest.raises(ModelFileError, match="damaged"):
        priorly.load(path)


def test_a_failed_write_leaves_the_old_file_whole(path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        NB().fit(X + 1, Y).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture(scope="module", params=["naive", "lda", "qda", "auto"])
def saved(request, tmp_path_factory):
    model = {
        "naive": lambda: priorly.NaiveBayes(MIXED_KINDS),
        "lda": priorly.LinearDiscriminantAnalysis,
        "qda": priorly.QuadraticDiscriminantAnalysis,
        "auto": lambda: priorly.AutoBayes(),
    }[request.param]().fit(PENGUINS, "species")
    folder = tmp_path_factory.mktemp("fuzz")
    model.save(folder / "whole.model")
    return folder / "whole.model", folder / "damaged.model", model.predict_proba(PENGUINS)


@settings(max_examples=60)
@given(place=st.floats(0, 1, exclude_max=True), patch=st.binary(min_size=1, max_size=8))
def test_damaged_bytes_give_an_error_or_the_right_result(saved, place, patch):
    whole, damaged, expected = saved
    content = bytearray(whole.read_bytes())
    start = int(place * len(content))
    content[start : start + len(patch)] = patch
    damaged.write_bytes(content)
    try:
        model = priorly.load(damaged)
    except ModelFileError:
        return
    assert np.array_equal(model.predict_proba(PENGUINS), expected)


def places(node):
    for key in (
        range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
    ):
        yield node, key
        yield from places(node[key])


ODD_VALUES = [None, True, -1, 0, 1, 3, 10**12, 0.5, 1e308, "", "text", [], [0], {"range": 10**15}]


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_an_edited_manifest_gives_an_error_or_a_usable_model(saved, random):
    whole, damaged, _ = saved
    contents = members(whole)
    manifest = json.loads(contents["manifest.json"])
    (node, key), (donor, donor_key) = random.sample(list(places(manifest)), 2)
    node[key] = random.choice([copy.deepcopy(donor[donor_key]), random.choice(ODD_VALUES)])
    if random.random() < 0.2:
        del node[key]
    rewrite(damaged, contents | {"manifest.json": json.dumps(manifest)})
    try:
        probabilities = priorly.load(damaged).predict_proba(PENGUINS)
    except PriorlyError:
        return
    assert probabilities.sum(axis=1) == pytest.approx(np.ones(len(PENGUINS)))


def test_whatever_is_saved_can_be_loaded(path):
    NB(unbiased=1).fit(X, Y).save(path)
    with pytest.raises(PriorlyError, match="cannot hold tol='small'"):
        priorly.LinearDiscriminantAnalysis(tol="small").fit(X, Y).save(path)
    assert priorly.load(path).unbiased
