"""Seeded inputs for the benchmarks."""

import numpy as np
import pandas as pd
from scipy import sparse


def gaussians(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    y = random.permutation(rows) % classes
    X = random.standard_normal((rows, columns))
    X += random.normal(scale=2 / np.sqrt(columns), size=(classes, columns))[y]
    return X, y


def levels(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten levels a column."""
    X, y = gaussians(rows, columns, classes)
    return np.clip(X * 2.5 + 5, 0, 9).astype(np.int64), y


def counts(
    rows: int, columns: int, classes: int, a_row: int
) -> tuple[sparse.csr_array, np.ndarray]:
    random = np.random.default_rng(0)
    cells = np.repeat(np.arange(rows), a_row), random.integers(columns, size=rows * a_row)
    values = random.integers(1, 4, size=rows * a_row).astype(float)
    X = sparse.coo_array((values, [axis.astype(np.int32) for axis in cells]), (rows, columns))
    return X.tocsr(), random.permutation(rows) % classes


def texts(
    rows: int, length: int, letters: str = "abcdefghijklmnopqrstuvwxyz"
) -> tuple[list, np.ndarray]:
    """Words drawn by Zipf's law from 50,000."""
    random = np.random.default_rng(0)
    sizes = random.integers(2, 10, size=50_000)
    words = np.array(["".join(random.choice(list(letters), size)) for size in sizes], object)
    y = random.permutation(rows) % 2
    drawn = (random.zipf(1.2, size=(rows, length)) + y[:, None]) % len(words)
    return [" ".join(row) for row in words[drawn].tolist()], y


def mixed(rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Ten numeric columns and five of strings, with string labels."""
    X, y = gaussians(rows, 15, 3)
    names = np.array([f"level {number}" for number in range(10)], object)
    columns = {f"number{j}": X[:, j] for j in range(10)}
    columns |= {
        f"name{j}": names[np.clip(X[:, j] * 2.5 + 5, 0, 9).astype(int)] for j in range(10, 15)
    }
    return pd.DataFrame(columns), pd.Series(np.array(["low", "middle", "high"], object)[y])
