"""What users import as `priorly.datasets`."""

from pathlib import Path

import polars as pl

from priorly.errors import PriorlyError, listing

__all__ = ["default", "diabetes", "path", "penguins", "scottish", "smarket"]

_FILES = ("penguins", "default", "smarket")


def path(name: str) -> Path:
    """The CSV file of `penguins`, `default` or `smarket`.

    Parameters
    ----------
    name : {"penguins", "default", "smarket"}
        The table.

    Returns
    -------
    pathlib.Path
        Its place inside the installed package.

    Examples
    --------
    >>> path("penguins").name
    'penguins.csv'
    """
    if name not in _FILES:
        raise PriorlyError(f"There is no bundled file {name!r}. Choose from {listing(_FILES)}.")
    return Path(__file__).with_name(f"{name}.csv")


def penguins() -> pl.DataFrame:
    """Measurements of Antarctic penguins, with a few missing values. The target is `species`.

    Collected by Kristen Gorman and Palmer Station LTER; Horst, Hill and Gorman (2020). CC0.

    Returns
    -------
    polars.DataFrame
        A row for each of 344 penguins.

    Examples
    --------
    >>> penguins().shape
    (344, 8)
    """
    return _read("penguins")


def default() -> pl.DataFrame:
    """Simulated credit card customers, of whom 3.33% fail to pay. The target is `default`.

    From *An Introduction to Statistical Learning* (James and others). BSD 3-clause.

    Returns
    -------
    polars.DataFrame
        A row for each of 10,000 customers.

    Examples
    --------
    >>> default().columns
    ['default', 'student', 'balance', 'income']
    """
    return _read("default")


def smarket() -> pl.DataFrame:
    """Daily S&P 500 returns from 2001 to 2005, in time order. The target is `Direction`.

    `Direction` is the sign of `Today`, so drop that column before fitting.
    From *An Introduction to Statistical Learning* (James and others). BSD 3-clause.

    Returns
    -------
    polars.DataFrame
        A row for each of 1,250 days.

    Examples
    --------
    >>> smarket().shape
    (1250, 9)
    """
    return _read("smarket")


def scottish() -> pl.DataFrame:
    """Five yes-or-no habits of thirteen people. The target is `nationality`.

    David Barber's example, as given in Andreas Kapourani's lab on naive Bayes and Gaussians.

    Returns
    -------
    polars.DataFrame
        A row for each of 13 people.

    Examples
    --------
    >>> scottish().row(0)
    (1, 0, 0, 1, 1, 'Scottish')
    """
    habits = {
        "Scottish": ["10011", "11001", "11110", "11010", "11011", "10110", "10100"],
        "English": ["00111", "10110", "11001", "11000", "01001", "00010"],
    }
    rows = [(*map(int, bits), label) for label, people in habits.items() for bits in people]
    names = ["shortbread", "lager", "whiskey", "porridge", "football", "nationality"]
    return pl.DataFrame(rows, schema=names, orient="row")


def diabetes() -> pl.DataFrame:
    """Three measurements of ten patients. The target is `Risk`.

    From Termeh Shafie's lecture on classification.

    Returns
    -------
    polars.DataFrame
        A row for each of 10 patients.

    Examples
    --------
    >>> diabetes().row(0, named=True)
    {'Age': 25, 'BMI': 22, 'Glucose': 82, 'Risk': 'low'}
    """
    return pl.DataFrame(
        {
            "Age": [25, 30, 28, 35, 45, 50, 55, 42, 33, 60],
            "BMI": [22, 24, 23, 26, 31, 33, 35, 30, 28, 34],
            "Glucose": [82, 90, 88, 95, 125, 135, 142, 120, 110, 150],
            "Risk": ["low"] * 4 + ["high"] * 4 + ["low", "high"],
        }
    )


def _read(name: str) -> pl.DataFrame:
    return pl.read_csv(path(name), null_values="NA", infer_schema_length=None)
