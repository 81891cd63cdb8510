"""Runs the tests that the installed scikit-learn ships against priorly's classes.

Every one that fails must be named in docs/from-scikit-learn.md, with the reason.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "from-scikit-learn.md"
RUNNER = """
import sys, priorly, pytest
from sklearn import discriminant_analysis, naive_bayes
for module in discriminant_analysis, naive_bayes:
    for name in set(module.__all__) & set(priorly.__all__):
        setattr(module, name, getattr(priorly, name))
modules = ["sklearn.tests.test_naive_bayes", "sklearn.tests.test_discriminant_analysis"]
pytest.main(["--pyargs", *modules, "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider"])
"""


def test_every_failure_is_a_documented_difference(tmp_path):
    import sklearn

    if not (Path(sklearn.__file__).parent / "tests").is_dir():
        pytest.skip("this build of scikit-learn ships no tests")
    output = subprocess.check_output([sys.executable, "-c", RUNNER], cwd=tmp_path, text=True)
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", output, re.MULTILINE))
    assert int(re.search(r"(\d+) passed", output)[1]) > 70
    assert failed <= set(re.findall(r"`(test_\w+)`", PAGE.read_text()))
