"""How correlated columns share a Gaussian's evidence.

A Gaussian's score is a sum of slopes times deviations, u · d. Where columns nearly determine one
another, their slopes are huge and opposite, so the plain products u_j d_j cancel. The cause is the
weak directions, in which the columns hardly vary. With R the correlation matrix, G a function of R
that is 1 for small eigenvalues and 0 for large ones, S = sqrt(I - G) and W = sqrt(G),

    part_j = (S u)_j (S d)_j + (W R^(1/2) u)_j (W R^(-1/2) d)_j.

The parts add up to u · d, and without weak directions they are the plain products. The second
product is in whitened coordinates, where nothing is magnified.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from priorly._runtime.arrays import Floats, Integers
from priorly.data.schema import Names
from priorly.model.statistics.correlation import correlation

# Columns that correlate at least this well, with either sign, are near copies.
TWIN_CORRELATION = 0.95
# A difference tells the class if the classes make up this fraction of its variance; noise on a
# copy gives at most 0.025. A variance below the second figure may be that of rounding.
_TELLING, _ROUNDING = 0.07, 1e-3
# G falls from 1 to 0 between these eigenvalues. For two columns they are correlations of 0.9 and
# 0.7. A gradual fall keeps two nearly equal eigenvalues from being treated differently.
_WEAK, _STRONG = 0.1, 0.3
# Below this eigenvalue the columns are exact combinations, which cannot be whitened.
_EXACT = 1e-10


def likeness(correlations: Floats, means: Floats, weights: Floats | None = None) -> Floats:
    """The `correlations` within the classes, but 0 where two columns' difference tells the class.

    A price and a cost may correlate at 0.99, yet are no copies if the margin is what matters.
    `means` (classes, columns) are in the standard deviations within the classes.
    """
    weights = np.full(len(means), 1 / len(means)) if weights is None else weights / weights.sum()
    deviations = means - weights @ means
    between = (deviations.T * weights) @ deviations
    scales = np.sqrt(1 + between.diagonal())
    between, within = (each / np.outer(scales, scales) for each in (between, correlations))
    # Variances of the difference of two columns of unit variance, or of their sum if opposed.
    of_means = np.add.outer(between.diagonal(), between.diagonal()) - 2 * np.sign(within) * between
    of_rows = 2 - 2 * np.sign(within) * (within + between)
    return correlations * (of_means <= _TELLING * (of_rows + _ROUNDING))


def twin_groups(correlations: Floats) -> list[Integers]:
    """The positions in each group of two or more columns that are all near copies of each other.

    Groups start from the closest pairs, and grow by the column that is closest to all members.
    """
    sizes = np.abs(correlations)
    np.fill_diagonal(sizes, 0)
    closest, groups = sizes.max(axis=0, initial=0), []
    for first in np.argsort(-closest, kind="stable")[: np.sum(closest >= TWIN_CORRELATION)]:
        members, to_all = [first], sizes[first]
        while to_all.max() >= TWIN_CORRELATION:
            members.append(to_all.argmax())
            to_all = np.minimum(to_all, sizes[members[-1]])
        if len(members) > 1:
            groups.append(np.sort(members))
            sizes[members] = sizes[:, members] = 0
    return groups


def named_twins(groups: list[Integers], sources: Integers, numbers: Names) -> list[Names]:
    """The groups by name. Variable v comes from `numbers[sources[v]]`, or else is left out."""
    named = [
        tuple(numbers[source] for source in sources[group] if source < len(numbers))
        for group in groups
    ]
    return [names for names in named if len(names) > 1]


class _Directions(NamedTuple):
    """Eigenvalues, and their eigenvectors as the rows of (directions, columns)."""

    values: Floats
    vectors: Floats

    def applied(self, rows: Floats, factors: Floats | float) -> Floats:
        """The rows' components along these directions, each multiplied by its factor."""
        return (rows @ self.vectors.T * factors) @ self.vectors


@dataclass(frozen=True)
class Sharing:
    """The rule for one `covariance`. The columns in each group of `twins` get equal parts."""

    covariance: Floats
    twins: list[Integers]

    @property
    def is_plain(self) -> bool:
        """Whether each column's part is its own slope times its own deviation."""
        return not (self.twins or any(len(found.values) for found in self._directions))

    def split(self, slopes: Floats, deviations: Floats) -> Floats:
        """The parts of slopes · deviations. The arrays broadcast, and end in the columns."""
        if self.is_plain:
            return slopes * deviations
        pairs = zip(self.slope_factors(slopes), self.deviation_factors(deviations), strict=True)
        return self._pooled(reduce(np.add, (u * d for u, d in pairs)))

    def slope_factors(self, slopes: Floats) -> list[Floats]:
        """The first factor of each product in the formula."""
        return self._factors(slopes * self._scales, 0.5)

    def deviation_factors(self, deviations: Floats) -> list[Floats]:
        """The second factor of each product in the formula."""
        return self._factors(deviations / self._scales, -0.5)

    def _factors(self, rows: Floats, power: float) -> list[Floats]:
        """S x and W R^power x, and then any part along exact combinations, left as it is."""
        weak, exact = self._directions
        apart = [exact.applied(rows, 1.0)] if len(exact.values) else []
        rows = rows - apart[0] if apart else rows
        # sin² + cos² = 1, so these are the eigenvalues of W and of I - S.
        angles = np.interp(weak.values, [_WEAK, _STRONG], [np.pi / 2, 0])
        whitened, removed = np.sin(angles), 1 - np.cos(angles)
        along = rows @ weak.vectors.T
        return [
            rows - (along * removed) @ weak.vectors,
            (along * whitened * weak.values**power) @ weak.vectors,
            *apart,
        ]

    def log_determinant_parts(self, regular: Floats) -> Floats:
        """Parts of log det `regular`, an invertible form of the covariance.

        They are the diagonal of the matrix logarithm. A column that is independent of the others
        gets the logarithm of its variance.
        """
        values, vectors = np.linalg.eigh(self._scaled(regular))
        return self._pooled(2 * np.log(self._scales) + vectors**2 @ np.log(values))

    @cached_property
    def _scales(self) -> Floats:
        """Standard deviations, widened so that a group of twins weighs as much as one column.

        A new copy of a column then leaves the other columns' parts as they were.
        """
        scales = correlation(self.covariance)[1]
        for group in self.twins:
            scales[group] *= np.sqrt(len(group))
        return scales

    @cached_property
    def _directions(self) -> tuple[_Directions, _Directions]:
        """The weak directions, and those in which the columns do not vary at all."""
        values, vectors = np.linalg.eigh(self._scaled(self.covariance))
        is_exact = values < _EXACT
        is_weak = (values < _STRONG) & ~is_exact
        return (
            _Directions(values[is_weak], vectors.T[is_weak]),
            _Directions(values[is_exact], vectors.T[is_exact]),
        )

    def _scaled(self, covariance: Floats) -> Floats:
        return covariance / self._scales[:, None] / self._scales

    def _pooled(self, parts: Floats) -> Floats:
        for group in self.twins:
            mean = sum(parts[..., column] for column in group.tolist()) / len(group)
            parts[..., group] = np.asarray(mean)[..., None]
        return parts
