"""skops, which MLflow saves with, needs to trust only the estimator's own class."""

import pytest
import skops.io
from numpy.testing import assert_array_equal

import priorly

PENGUINS = priorly.datasets.penguins()


@pytest.mark.parametrize("kind", [priorly.AutoBayes, priorly.LinearDiscriminantAnalysis])
def test_a_saved_estimator_predicts_and_goes_on_learning(kind):
    model = kind().fit(PENGUINS, "species")
    content = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=content)
    assert trusted == [f"{kind.__module__}.{kind.__name__}"]
    loaded = skops.io.loads(content, trusted=trusted)
    assert_array_equal(loaded.predict_proba(PENGUINS), model.predict_proba(PENGUINS))
    assert loaded.partial_fit(PENGUINS[:6], "species").class_count_.sum() == 350
