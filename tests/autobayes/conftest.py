import numpy as np
import pandas as pd
import pytest

from priorly import AutoBayes


def draw_customers(rows, seed):
    """Three classes, and every kind of column: correlated, skewed, gappy, crowded and text."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    height = random.normal(size=rows) + 0.5 * y
    first, second = random.integers(2, size=(2, rows))
    second = np.where(random.random(rows) < 0.7, first ^ (y == 1), second)
    words = np.array(["red", "green", "blue", "tea", "milk", "rain", "sun", "road"])
    picks = np.where(random.random((rows, 5)) < 0.2, y[:, None], random.integers(8, size=(rows, 5)))
    table = pd.DataFrame(
        {
            "height": height,
            "weight": np.where(y == 2, -height, height) + random.normal(scale=0.5, size=rows),
            "spend": np.exp(random.normal(size=rows) + 0.4 * y) * (random.random(rows) < 0.6),
            "age": np.where(random.random(rows) < 0.05 + 0.1 * y, np.nan, random.random(rows)),
            "first": np.array(["no", "yes"])[first],
            "second": np.array(["no", "yes"])[second],
            "town": [
                f"t{n}" for n in 3 * random.integers(30, size=rows) + (y + picks[:, 0] // 6) % 3
            ],
            "note": [" ".join(row) for row in words[picks]],
        }
    )
    return table, np.array(["a", "b", "c"])[y]


@pytest.fixture(scope="session")
def customers():
    return draw_customers


@pytest.fixture(scope="session")
def fitted():
    return AutoBayes().fit(*draw_customers(1500, 0))


@pytest.fixture(scope="session")
def fresh():
    return draw_customers(200, 1)[0]
