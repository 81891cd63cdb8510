"""The sentence term: with a toy encoder made here, and with a real one if it is downloaded."""

import shutil
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import polars as pl
import pytest
from mailbag import write_folders
from numpy.testing import assert_allclose
from toy_encoder import VOCABULARY, WORDS, word_vectors, write_encoder

import priorly
from priorly import AutoBayes, PriorlyError
from priorly.autobayes.terms.sentences import SentenceTerm
from priorly.cli import main
from priorly.data.tables import as_examples
from priorly.model.families.base import Classes
from priorly.model.features.encoder import Encoder

# No word comes twice, so counts can tell nothing.
X, Y = WORDS["animal"][:8] + WORDS["fruit"][:8], ["animal"] * 8 + ["fruit"] * 8
UNSEEN, UNSEEN_LABELS = ["horse", "sheep", "peach", "grape"], ["animal"] * 2 + ["fruit"] * 2
AS_TEXT = {0: "text"}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.delenv("PRIORLY_ENCODER", raising=False)
    return write_encoder(tmp_path / "toy")


@pytest.fixture
def hub(toy, tmp_path, monkeypatch):
    """A stand-in for the Hub, which holds the toy as made/toy and notes what it sends."""
    cache, downloads = tmp_path / "cache" / "abc123", []

    def download(name, file, *, revision, local_files_only):
        if not local_files_only and name == "made/toy" and (toy / file).exists():
            cache.mkdir(parents=True, exist_ok=True)
            downloads.append(shutil.copy(toy / file, cache))
        if name != "made/toy" or not (cache / file).exists():
            raise FileNotFoundError(file)
        return cache / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return SimpleNamespace(cache=cache, downloads=downloads)


def test_words_that_training_never_saw_are_understood(toy):
    assert AutoBayes(AS_TEXT).fit(X, Y).predict_proba(UNSEEN).max() < 0.7
    model = AutoBayes(AS_TEXT, encoder=toy).fit(X, Y)
    assert model.predict(UNSEEN).tolist() == UNSEEN_LABELS
    assert model.predict_proba(UNSEEN).max(axis=1).min() > 0.8
    assert_allclose(model.predict_proba(["", None]), 0.5)
    assert "(meaning)" in str(model.explain(["horse"]))


def test_the_term_equals_its_formula(toy):
    texts, labels = [*X[:11], "cat fig", " "], [*Y[:11], "fruit", "fruit"]
    examples = as_examples(texts, labels)
    term = SentenceTerm((0,), row_weight=1.0, encoder=Encoder.named(str(toy)), temperature=1.0)
    classes = Classes(examples.labels.classes, examples.labels.class_weights)
    form = term.estimate(term.summarise(examples.table, examples.labels), classes).form
    scores = form.contributions(examples.table)[:, :, 0]

    table = dict(zip(VOCABULARY, word_vectors().astype(float), strict=True))
    x = np.array([np.mean([table[word] for word in text.split()], axis=0) for text in texts[:-1]])
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    groups = x[:8], x[8:]
    scatter = sum(np.cov(group.T) * (len(group) - 1) for group in groups)
    sphere_rows = term.sphere_rows * 4
    covariance = (scatter + sphere_rows * x.var(axis=0).mean() * np.eye(4)) / (10 + sphere_rows)
    precision = np.linalg.inv(covariance)
    expected = [
        -np.einsum("ij,jk,ik->i", x - group.mean(axis=0), precision, x - group.mean(axis=0)) / 2
        + np.trace(precision @ scatter / 10) / (2 * len(group))
        for group in groups
    ]
    assert_allclose(scores[:-1, 1] - scores[:-1, 0], expected[1] - expected[0], atol=1e-4)
    assert not scores[-1].any()


def test_it_merges_and_learns_new_classes_but_cannot_forget(toy):
    model = AutoBayes(AS_TEXT, encoder=toy).fit(X, Y)
    merged = model.fit_like(X[:5], Y[:5]).merge(model.fit_like(X[5:], Y[5:]))
    assert_allclose(merged.predict_proba(UNSEEN), model.predict_proba(UNSEEN))
    assert model.partial_fit(["zzz"] * 8, ["other"] * 8).predict(["qqq"]).tolist() == ["other"]
    with pytest.raises(PriorlyError, match="means and variances"):
        model.forget(X[:1], Y[:1])


def test_a_saved_model_accepts_a_copy_of_its_encoder_and_no_other(toy, tmp_path, monkeypatch):
    model = AutoBayes(AS_TEXT, encoder=toy).fit(X, Y)
    expected = model.predict_proba(UNSEEN)
    model.save(tmp_path / "model")
    loaded, moved = priorly.load(tmp_path / "model"), toy.rename(tmp_path / "moved")
    with pytest.raises(PriorlyError, match="needs the encoder"):
        loaded.predict(UNSEEN)
    write_encoder(toy, seed=1)
    with pytest.raises(PriorlyError, match="not the encoder that this model"):
        loaded.predict(UNSEEN)
    monkeypatch.setenv("PRIORLY_ENCODER", str(moved))
    assert_allclose(loaded.predict_proba(UNSEEN), expected)


def test_a_model_file_never_downloads_by_itself(hub, tmp_path, monkeypatch):
    AutoBayes(AS_TEXT, encoder="made/toy").fit(X, Y).save(tmp_path / "model")
    shutil.rmtree(hub.cache)
    hub.downloads.clear()
    model = priorly.load(tmp_path / "model")
    for call in lambda: model.predict(UNSEEN), lambda: model.partial_fit(X * 20, Y * 20):
        with pytest.raises(PriorlyError, match="needs the encoder 'made/toy'"):
            call()
    assert not hub.downloads
    monkeypatch.setenv("PRIORLY_ENCODER", "made/toy")
    assert model.predict(UNSEEN).tolist() == UNSEEN_LABELS
    assert model.partial_fit(X * 20, Y * 20).predict(UNSEEN).tolist() == UNSEEN_LABELS


def test_mistakes_are_named(hub, toy):
    def refused(message, rows=X, kinds=AS_TEXT, **settings):
        with pytest.raises(PriorlyError, match=message):
            AutoBayes(kinds, **settings).fit(rows, Y)

    refused("was not found", encoder="made/other")
    refused("must be a name", encoder=True)
    refused("needs interactions='all'", encoder=toy, interactions="pairs")
    refused("no column is text", np.arange(16.0)[:, None] % 3, None, encoder="made/toy")
    assert not hub.downloads
    (toy / "model.onnx").write_bytes(b"cut short")
    refused("does not run as a sentence encoder", encoder=toy)
    (toy / "model.onnx").unlink()
    refused("in the ONNX format", encoder=toy)


def test_a_missing_extra_is_named(toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(PriorlyError, match=r"priorly\[encoder\]"):
        AutoBayes(AS_TEXT, encoder=toy).fit(X, Y)


def test_the_command_encodes_only_the_prose_of_mail(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path / "mail", 1)
    assert main(["fit", "mail", "--target", "folder", "--encoder", "toy", "--out", "model"]) == 0
    monkeypatch.chdir(tmp_path / "mail")
    assert main(["predict", "../model", "ham", "--out", "../out.csv"]) == 0
    terms = priorly.load("../model").classifier_.plan.families
    encoded = {term.columns[0] for term in terms if isinstance(term, SentenceTerm)}
    assert encoded == {"subject", "body"}


def test_a_real_encoder_routes_texts_that_share_no_word(real_encoder):
    model = AutoBayes(AS_TEXT, encoder=real_encoder).fit(X, Y)
    texts = ["a lion", "one banana", "bears hunting elk", "ripe cherries" + " and jam" * 2000]
    assert model.predict(texts).tolist() == ["animal", "fruit", "animal", "fruit"]
    # A text's vector does not depend on the others in its batch.
    table = as_examples(pl.DataFrame({"text": texts}), Y[:4]).table
    encoder = Encoder.named(real_encoder)
    assert_allclose(encoder.vectors(table, "text")[1][0], encoder.runner().encode(texts[0]))
