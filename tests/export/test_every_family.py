"""Every case of the shared family suite gives the same answers wherever it is run."""

import numpy as np
import polars as pl
import pytest
from model.test_every_family import FIXED, TUNED, each, fitted, make_table

import priorly
from priorly.model.forms.linear import Linear
from priorly.model.forms.lookup import Lookup
from priorly.model.forms.quadratic import JointGaussian

CASES = FIXED | TUNED
WITH_TEXT = {name: case for name, case in CASES.items() if "note" in case.columns}
WITHOUT_TEXT = {name: case for name, case in CASES.items() if name not in WITH_TEXT}


def respelt(rows):
    """With a level that training never saw, and levels in other case and spacing."""
    changes = {"r": " R\t", "g": "G", "v": "new"}
    return rows.with_columns(pl.col(pl.String).replace(changes))


def lacks_a_cell(model, rows):
    return np.isnan(model.model_.forms[0].matrix(model.model_.table(rows))).any(axis=1)


@each(WITHOUT_TEXT)
def test_an_export_is_the_model(case, runtime):
    model = fitted(case, *make_table(case, 0, True, 90))
    rows = pl.concat([make_table(case, 1, True)[0], respelt(make_table(case, 2, True)[0])])
    needs_every_cell = runtime.name != "onnx" and isinstance(model.model_.forms[0], JointGaussian)
    runtime.check(model, rows, unscored=needs_every_cell and lacks_a_cell(model, rows))


@each(WITH_TEXT)
@pytest.mark.parametrize("ending", ["onnx", "sql", "csv"])
def test_text_is_refused(case, ending, tmp_path):
    with pytest.raises(priorly.PriorlyError, match=r"'note' as text.*--drop"):
        fitted(case, *make_table(case, 0, False)).export(tmp_path / f"model.{ending}")
    assert not list(tmp_path.iterdir())


@each(WITHOUT_TEXT)
def test_a_scorecard_adds_up_to_the_model_or_is_refused(case, scorecard):
    model = fitted(case, *make_table(case, 0, True, 90))
    is_additive = all(isinstance(form, Lookup | Linear) for form in model.model_.forms)
    if is_additive and not model.model_.zero_counters:
        scorecard.check(model, respelt(make_table(case, 1, True)[0]))
    else:
        with pytest.raises(priorly.PriorlyError, match=r"kind 'binned'|alpha"):
            scorecard.lines(model)
