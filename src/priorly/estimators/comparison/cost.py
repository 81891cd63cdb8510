"""How long a built-in model would take, from sizes alone and never from a clock.

The constants are rough seconds for one operation on a laptop with two cores. Naive Bayes and
AutoBayes take time in proportion to the table, and are never left out.
"""

from dataclasses import dataclass

from priorly.estimators.baselines.encoding import MOST_DENSE_DUMMIES
from priorly.estimators.baselines.neighbours import MOST_COLUMNS_FOR_A_TREE
from priorly.estimators.comparison.problem import Problem
from priorly.estimators.names import MODELS, NamedModel

_FACTORISATION = 2e-10  # for each cube of a covariance's width
_DENSE_PRODUCT = 4e-11  # for each multiplication in a product of matrices
_DENSE_PAIR, _SPARSE_PAIR = 1e-9, 1e-8  # for each pair of rows that k-NN compares
_TREE_QUERY = 3e-6  # for each row, doubling with each column
_LOGISTIC_CELL = 3e-7  # for each cell and class, over all the steps of a fit
# Tuning regularised DA factorises each class's covariance for every pooling in every inner fold.
_RDA_FACTORISATIONS = 25
_TEXTS_SAMPLED = 200


@dataclass(frozen=True)
class Sizes:
    rows: int
    classes: int
    fits: int
    numbers: int
    categorical: int
    levels: int
    # In a typical row.
    words: int
    is_sparse: bool

    @classmethod
    def of(cls, problem: Problem) -> "Sizes":
        schema, labels = problem.schema, problem.examples.labels
        table = problem.examples.table.aligned(schema)
        numbers, categorical, texts = (
            [name for name in schema.of_kind(kind) if name not in problem.named_columns]
            for kind in ("gaussian", "categorical", "text")
        )
        levels = sum(len(table.column(name).coded[0]) for name in categorical)
        sample = table.evenly_spaced(_TEXTS_SAMPLED)
        words = sum(len(text.split()) for name in texts for text in sample.texts(name))
        return cls(
            rows=table.n_rows,
            classes=len(labels.classes),
            fits=len(problem.scheme.splits) + 1,
            numbers=len(numbers),
            categorical=len(categorical),
            levels=levels,
            words=words // _TEXTS_SAMPLED,
            is_sparse=bool(texts) or levels > MOST_DENSE_DUMMIES or schema.container == "sparse",
        )

    def covariance_width(self, model: NamedModel) -> int | None:
        """None for a model that has no covariance."""
        if model is MODELS["lda"]:
            return self.numbers + self.levels
        return self.numbers if model in (MODELS["qda"], MODELS["rda"]) else None


def estimated_seconds(model: NamedModel, sizes: Sizes) -> float:
    """For all the folds, and for the fit on all rows."""
    width = sizes.covariance_width(model)
    if width is not None:
        matrices = 1 if model is MODELS["lda"] else sizes.classes
        factorisations = matrices * (_RDA_FACTORISATIONS if model is MODELS["rda"] else 1)
        products = sizes.rows * sizes.numbers**2 * (sizes.fits + 2 * matrices)
        return _FACTORISATION * sizes.fits * factorisations * width**3 + _DENSE_PRODUCT * products
    if model is MODELS["knn"]:
        # Each row is looked up once out of fold, and once for the training error.
        return 2 * sizes.rows * _neighbour_query(sizes)
    if model is MODELS["logistic"]:
        cells = sizes.numbers + sizes.words
        cells += sizes.categorical if sizes.is_sparse else sizes.levels
        return _LOGISTIC_CELL * sizes.fits * sizes.rows * cells * (sizes.classes - 1)
    return 0


def _neighbour_query(sizes: Sizes) -> float:
    width = sizes.numbers + sizes.levels
    if sizes.is_sparse:
        return _SPARSE_PAIR * sizes.rows
    by_brute_force = sizes.rows * (_DENSE_PAIR + _DENSE_PRODUCT * width)
    return _TREE_QUERY * 2**width if width <= MOST_COLUMNS_FOR_A_TREE else by_brute_force
