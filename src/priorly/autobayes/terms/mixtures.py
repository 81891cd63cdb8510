"""The numbers as a mixture in each class, of components with covariances of their own.

A row belongs to the nearest of its class's fixed centres, so the components' sums add up like any
other statistics. Components have Student's t tails and are shrunk towards the pooled covariance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from priorly._runtime.arrays import Array, Floats, Integers
from priorly._runtime.kernels.mixtures import nearest_centres
from priorly._runtime.stored import Stored, expect, expect_array, expect_positions
from priorly.autobayes.gaussians import GaussianTerm, choose_standardiser
from priorly.autobayes.held_out import whole_model
from priorly.autobayes.planning import PlanningSample, once_for_each_sample
from priorly.autobayes.terms.base import Candidates, WeightedScore, class_places
from priorly.data.tables import Labels, Table
from priorly.data.tables.labels import rows_by_code
from priorly.model.families.base import Classes
from priorly.model.forms.mixture import StudentMixture
from priorly.model.statistics.base import Statistics
from priorly.model.statistics.cross_products import CrossProducts
from priorly.model.statistics.moments import Moments

_ROWS_FOR_COMPONENT = 40
_ROWS_CLUSTERED = 10_000
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Components(Statistics, tag="components"):
    """Cross-products in which each class takes `slots` places."""

    record: CrossProducts
    slots: int

    def merge(self, other: Self) -> "Components":
        return Components(self.record.merge(other.record), self.slots)

    def with_classes(self, positions: Integers, n_classes: int) -> "Components":
        places = (positions[:, None] * self.slots + np.arange(self.slots)).ravel()
        return Components(self.record.with_classes(places, n_classes * self.slots), self.slots)

    def check(self, n_classes: int, n_columns: int) -> None:
        expect(not self.record.pooled, "cross-products")
        self.record.check(n_classes * self.slots, n_columns)


@dataclass(frozen=True, eq=False)
class Clusters(Stored, tag="clusters", shared=True):
    """Class `classes[k]` has the first `sizes[k]` of `centres[k]`; a later class has one."""

    classes: Array
    centres: Floats
    sizes: Integers

    @property
    def slots(self) -> int:
        return self.centres.shape[1]

    def components(self, rows: Floats, labels: Labels) -> Labels:
        """The rows labelled by class and slot."""
        owners = class_places(labels.classes, self.classes)[labels.codes]
        slots = np.empty(len(rows), np.int32)
        nearest_centres(rows, owners, self.centres, self.sizes, slots)
        every = np.arange(len(labels.classes) * self.slots)
        return Labels(every, labels.codes * np.int32(self.slots) + slots, labels.weights)


@dataclass(frozen=True, kw_only=True)
class MixtureTerm(GaussianTerm[Components], tag="mixture-term"):
    clusters: Clusters
    degrees_of_freedom: float = 6.0
    # In each component, the pooled covariance counts for this many rows for each number.
    pseudo_rows: float = 0.3

    record = Components

    @property
    def pseudo_count(self) -> float:
        return self.pseudo_rows * (self.standardiser.n_axes + 2) * self.row_weight

    def summarise(self, batch: Table, labels: Labels) -> Components:
        def count() -> Components:
            rows = self.standardiser.numeric_rows(batch)
            record = CrossProducts.of_rows(
                rows, self.clusters.components(rows, labels), pooled=False
            )
            return Components(record, self.clusters.slots)

        # The sampler may hold the same mixture.
        return batch.derived((self.clusters, self.standardiser, labels), count)

    def estimate(self, statistics: Components, classes: Classes) -> WeightedScore[StudentMixture]:
        moments, products = statistics.record.moments, statistics.record.products
        live = np.flatnonzero(moments.weight[:, 0])
        weights = moments.weight[live, 0]
        pooled = self.pooled_covariance(statistics.record)
        scatter = products[live] + self.pseudo_count * pooled
        covariances = scatter / (weights + self.pseudo_count)[:, None, None]
        form = StudentMixture(
            self.standardiser,
            moments.weight[:, 0].reshape(-1, self.clusters.slots).sum(axis=1),
            self.floor + self.small_sample_ridge(statistics.record),
            self.weight,
            owners=live // self.clusters.slots,
            component_weights=weights,
            means=(moments.origin + moments.offset)[live],
            covariances=self.regularised(covariances, statistics.record),
            degrees_of_freedom=self.degrees_of_freedom,
        )
        return WeightedScore(form)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        slots, count = self.clusters.slots, self.standardiser.n_numbers
        shape = f"up to {slots} clusters in" if slots > 1 else "a covariance for"
        words = f"{count:,} numeric columns together: {shape} each class"
        return [(words, self.weight)] if self.weight else []

    def record_cells(self, table: Table, n_classes: int) -> int:
        width = self.standardiser.n_axes
        return n_classes * self.clusters.slots * width * (width + 4)

    def check(self, statistics: Components, n_classes: int) -> None:
        super().check(statistics, n_classes)
        clusters, width = self.clusters, self.standardiser.n_axes
        expect(self.degrees_of_freedom > 0 and self.pseudo_rows > 0, "settings")
        expect(statistics.slots == clusters.slots > 0, "components")
        expect_array(clusters.centres, (len(clusters.classes), clusters.slots, width), signed=True)
        expect_positions(clusters.sizes, clusters.classes.shape, clusters.slots + 1)
        statistics.check(n_classes, width)


@once_for_each_sample
def plan_mixtures(sample: PlanningSample) -> list[MixtureTerm]:
    """Mixtures of up to 1, 4 and 16 components, as far as rows and memory allow."""
    standardiser = choose_standardiser(sample)
    if not standardiser.n_numbers:
        return []
    affordable = _MOST_CELLS // (sample.n_classes * standardiser.n_axes**2)
    rows = standardiser.numeric_rows(sample.table)[:_ROWS_CLUSTERED]
    labels = sample.labels.rows(slice(_ROWS_CLUSTERED))
    supported = np.bincount(labels.codes, minlength=sample.n_classes) // _ROWS_FOR_COMPONENT
    counts = [1] if affordable else []
    for most in (4, 16):
        slots = min(most, affordable, int(supported.max()))
        if counts and slots >= 2 * counts[-1]:
            counts.append(slots)
    return [
        MixtureTerm(
            sample.grid.columns,
            row_weight=sample.row_weight,
            standardiser=standardiser,
            clusters=_k_means(rows, labels, supported.clip(1, slots)),
        )
        for slots in counts
    ]


def _k_means(rows: Floats, labels: Labels, sizes: Integers) -> Clusters:
    """A few steps within each class, starting from its first rows, which are in random order."""
    centres = np.zeros((len(sizes), sizes.max(), rows.shape[1]))
    members = rows_by_code(labels.codes, len(sizes))
    for own, first, size in zip(centres, members, sizes, strict=True):
        own[: min(size, len(first))] = rows[first[:size]]
    clusters = Clusters(labels.classes, centres, sizes)
    for _ in range(5 if clusters.slots > 1 else 0):
        found = clusters.components(rows, labels)
        moments = Moments.of(rows, found.codes, found.kernel_weights, len(found.classes))
        means = moments.origin + moments.offset
        clusters = replace(clusters, centres=means.reshape(centres.shape))
    return clusters


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    for term in plan_mixtures(sample):
        yield whole_model(term, sample)
