"""Means and centred cross-products, for full covariances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly._runtime.compiling import narrow
from priorly._runtime.kernels.gaussian import centre_rows
from priorly._runtime.products import cross_products
from priorly._runtime.stored import Stored, expect, expect_array
from priorly.data.tables.labels import Labels, rows_by_code
from priorly.model.statistics.base import Statistics, ratio, widen
from priorly.model.statistics.moments import Moments

# Each BLAS call has a fixed cost that smaller tiles do not repay.
_TILE_CELLS = 2**18


@dataclass(frozen=True)
class PairwiseSums(Stored, tag="pairwise-sums"):
    """By class, over the rows that have both columns i and j: their weight and sum of centred i."""

    weight: Floats
    sums: Floats


@dataclass(frozen=True)
class CrossProducts(Statistics, tag="cross-products"):
    """`products` is (classes, columns, columns), or if `pooled` one matrix summed over classes.

    It is centred on the class means and runs over the rows that have both columns.
    `pairs` is None until a cell is missing.
    """

    moments: Moments
    products: Floats
    pooled: bool
    pairs: PairwiseSums | None = None

    @classmethod
    def of(cls, X: Floats, labels: Labels, moments: Moments, *, pooled: bool) -> "CrossProducts":
        """Summarise rows whose `moments` are known, in tiles that stay in cache."""
        n_classes, width = moments.weight.shape
        products = np.zeros((1 if pooled else n_classes, width, width))
        is_incomplete = has_missing(moments, labels.class_weights)
        pairs = PairwiseSums(*np.zeros((2, n_classes, width, width))) if is_incomplete else None
        by_class = is_incomplete or not pooled
        groups = rows_by_code(labels.codes, n_classes) if by_class else [np.arange(len(X))]
        step = max(_TILE_CELLS // max(width, 1), 2 * width)
        scratch = np.empty((min(step, len(X)), width))
        reading = labels.codes, labels.kernel_weights, moments.origin, moments.offset
        for k, rows in enumerate(groups):
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                tile = scratch[: len(some)]
                centre_rows(X, some, *reading, tile, narrow(X))
                products[0 if pooled else k] += cross_products(tile)
                if pairs:
                    present = ~np.isnan(X[some]) * np.sqrt(labels.rows(some).row_weights)[:, None]
                    pairs.weight[k] += cross_products(present)
                    pairs.sums[k] += tile.T @ present
        return cls(moments, products, pooled, pairs)

    @classmethod
    def of_rows(cls, X: Floats, labels: Labels, *, pooled: bool) -> "CrossProducts":
        moments = Moments.of(X, labels.codes, labels.kernel_weights, len(labels.classes))
        return cls.of(X, labels, moments, pooled=pooled)

    def merge(self, other: Self) -> "CrossProducts":
        """S = S₁ + S₂ + n₁ n₂ / (n₁ + n₂) d d', for means that are d apart (Chan and others)."""
        moments = self.moments.merge(other.moments)
        if self.pairs is None and other.pairs is None:
            both = self.moments.weight * ratio(other.moments.weight, moments.weight)
            apart = self.moments.distance_from(other.moments) * np.sqrt(both)
            outer = apart.T @ apart if self.pooled else apart[:, :, None] * apart[:, None, :]
            products: Floats = outer.reshape(self.products.shape)
            products += self.products
            products += other.products
            return CrossProducts(moments, products, self.pooled)
        (products, pairs), (more, more_pairs) = self._about(moments), other._about(moments)
        pairs = PairwiseSums(pairs.weight + more_pairs.weight, pairs.sums + more_pairs.sums)
        return CrossProducts(moments, products + more, self.pooled, pairs)

    def with_classes(self, positions: Integers, n_classes: int) -> "CrossProducts":
        def wider(array: Floats) -> Floats:
            return widen(array, positions, n_classes)

        return CrossProducts(
            self.moments.with_classes(positions, n_classes),
            self.products if self.pooled else wider(self.products),
            self.pooled,
            self.pairs and PairwiseSums(wider(self.pairs.weight), wider(self.pairs.sums)),
        )

    def take_columns(self, columns: Integers) -> "CrossProducts":
        def taken(array: Floats) -> Floats:
            return array.take(columns, axis=1).take(columns, axis=2)

        if np.array_equal(columns, np.arange(self.products.shape[1])):
            return self
        pairs = self.pairs and PairwiseSums(taken(self.pairs.weight), taken(self.pairs.sums))
        moments = self.moments.take_columns(columns)
        return CrossProducts(moments, taken(self.products), self.pooled, pairs)

    def check(self, n_classes: int, n_columns: int) -> None:
        self.moments.check(n_classes, n_columns)
        square = (n_columns, n_columns)
        expect_array(self.products, (1 if self.pooled else n_classes, *square), signed=True)
        expect((self.products.diagonal(axis1=1, axis2=2) >= 0).all(), "cross-products")
        if self.pairs:
            expect_array(self.pairs.weight, (n_classes, *square))
            expect_array(self.pairs.sums, (n_classes, *square), signed=True)

    def scatter(self) -> tuple[Floats, Floats]:
        """Cross-products about each pair's own means, and each class's weight behind them."""
        if self.pairs is None:
            return self.products, self.moments.weight[:, :1, None]
        sums = self.pairs.sums
        drift = ratio(sums * sums.swapaxes(1, 2), self.pairs.weight)
        return self.products - (drift.sum(axis=0) if self.pooled else drift), self.pairs.weight

    def _about(self, moments: Moments) -> tuple[Floats, PairwiseSums]:
        """The products and pairs if centred on other means.

        If column i's values rise by d_i, the sums S_ij rise by d_i n_ij, and the products by
        H_ij + H_ji, where H_ij is d_j times the mean of the old and new S_ij.
        """
        width = self.products.shape[1]
        weight = self.pairs.weight if self.pairs else self.moments.weight[:, :1, None]
        weight = np.broadcast_to(weight, (len(weight), width, width))
        step = np.where(self.moments.weight > 0, self.moments.distance_from(moments), 0)
        sums, formula = step[:, :, None] * weight, "kij,kj->ij" if self.pooled else "kij,kj->kij"
        half = np.einsum(formula, sums, step / 2)
        if self.pairs:
            half += np.einsum(formula, self.pairs.sums, step)
            sums += self.pairs.sums
        return self.products + (half + half.mT), PairwiseSums(weight, sums)


def has_missing(moments: Moments, class_weights: Floats) -> bool:
    """Whether any cell of the rows behind `moments` was missing."""
    return bool((moments.weight != class_weights[:, None]).any())
