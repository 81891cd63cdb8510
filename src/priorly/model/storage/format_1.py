"""The migration from format 1, which named records by class and left constants in the source.

The numbers here are those constants as they were. They belong to the format: never retune them.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from priorly._runtime.arrays import Floats
from priorly._runtime.stored import expect, same
from priorly.model.storage.encoding import Decoder
from priorly.model.storage.records import build

_TAGS = {
    "Schema": "schema",
    "Tokeniser": "tokeniser",
    "Moments": "moments",
    "Totals": "totals",
    "LevelCounts": "level-counts",
    "CrossProducts": "cross-products",
    "Pairs": "pairwise-sums",
    "DummyProducts": "dummy-products",
    "Components": "components",
    "NoStatistics": "no-rows",
    "BernoulliFamily": "bernoulli-family",
    "BinnedFamily": "binned-family",
    "CategoricalFamily": "categorical-family",
    "ComplementFamily": "complement-family",
    "DiscriminantFamily": "discriminant-family",
    "GaussianFamily": "gaussian-family",
    "KernelFamily": "kernel-family",
    "KnownFamily": "known-family",
    "MultinomialFamily": "multinomial-family",
    "PoissonFamily": "poisson-family",
    "TextFamily": "text-family",
    "AutoRecipe": "auto-recipe",
    "BernoulliRecipe": "bernoulli-recipe",
    "CategoricalRecipe": "categorical-recipe",
    "ComplementRecipe": "complement-recipe",
    "GaussianRecipe": "gaussian-recipe",
    "KnownRecipe": "known-recipe",
    "LinearRecipe": "lda-recipe",
    "MultinomialRecipe": "multinomial-recipe",
    "NaiveBayesRecipe": "naive-bayes-recipe",
    "QuadraticRecipe": "qda-recipe",
    "RegularizedRecipe": "rda-recipe",
    "Bernoulli": "bernoulli-distribution",
    "Categorical": "categorical-distribution",
    "Gaussian": "gaussian-distribution",
}
_NEW_FIELDS: dict[str, dict[str, Any]] = {
    "DiscriminantFamily": {"tolerance": 1e-10},
    "KernelFamily": {"resolution": 2},
}
_BINS, _CODES = 62, 64


class Format1Decoder(Decoder):
    """Records that were rearranged are kept as namespaces until the whole classifier is read."""

    def record(self, node: dict[str, Any], fields: dict[str, Any]) -> Any:
        name = node["type"]
        if name in _TAGS:
            return build(_TAGS[name], **_NEW_FIELDS.get(name, {}), **fields)
        old = SimpleNamespace(type=name, **fields)
        return _classifier(old) if name == "Classifier" else old


def _classifier(old: Any) -> Any:
    plan, summary = old.plan, old.summary
    families, records = plan.families, summary.records
    if isinstance(families[0], SimpleNamespace):
        [blend], [parts] = families, records
        families, records = zip(*_Blend(blend, parts.parts).families(), strict=True)
    return build(
        "classifier",
        recipe=old.recipe,
        plan=build(
            "plan", schema=plan.schema, families=families, priors=plan.priors, notices=plan.notices
        ),
        summary=build("summary", classes=summary.classes, weights=summary.weights, records=records),
        closed=old.closed,
    )


class _Blend:
    """AutoBayes was one family that held all its terms. Each is now a family of its own."""

    def __init__(self, old: Any, records: tuple[Any, ...]) -> None:
        self.old, self.unit, self.grid = old, old.unit, _grid(old.grid)
        self.terms = list(zip(old.terms, records, strict=True))
        blocks = [vars(term.block) for term in old.terms if hasattr(term, "block")]
        expect(all(same(block, blocks[0]) for block in blocks), "numeric blocks")
        if blocks:
            fields = {name: value for name, value in blocks[0].items() if name != "type"}
            self.standardiser = build("standardiser", grid=self.grid, limit=6.0, **fields)

    def families(self) -> list[tuple[Any, Any]]:
        """Each family with its statistics."""
        migrations = {
            "Histograms": self._histograms,
            "Levels": self._levels,
            "PairTables": self._pairs,
            "SharedCovariance": self._discriminant,
            "Mixture": self._mixture,
            "Trees": self._trees,
            "Phrases": self._words,
        }
        terms = [(migrations[old.type](old), record) for old, record in self.terms]
        return [*terms, self._offsets(), self._sampler()]

    def _term(self, tag: str, **fields: Any) -> Any:
        return build(tag, **{"columns": self.grid.columns, "row_weight": self.unit} | fields)

    def _histograms(self, old: Any) -> Any:
        return self._term(
            "histogram-term",
            grid=self.grid,
            bandwidths=np.array([np.inf, 1.0, 0.3, 0.0])[old.smoothing],
            weights=old.weights,
            pseudo_rows=0.5,
        )

    def _levels(self, old: Any) -> Any:
        columns = self.grid.categories
        return self._term("level-term", columns=columns, weights=old.weights, pseudo_rows=0.5)

    def _pair_index(self, old: Any) -> Any:
        return build(
            "pair-index", grid=self.grid, features=old.pairs, groups=old.groups, side=old.side
        )

    def _pairs(self, old: Any) -> Any:
        index = self._pair_index(old)
        return self._term("pair-term", index=index, weights=old.weights, pseudo_rows=3.0)

    def _gaussian_term(self, tag: str, old: Any, **fields: Any) -> Any:
        return self._term(
            tag,
            standardiser=self.standardiser,
            weight=old.weight,
            diagonal_rows=0.5,
            added_variance=0.01,
            ridge=1e-7,
            floor=1e-6,
            small_sample_rows=2.0,
            **fields,
        )

    def _discriminant(self, old: Any) -> Any:
        return self._gaussian_term("discriminant-term", old)

    def _mixture(self, old: Any) -> Any:
        clusters = build("clusters", classes=old.classes, centres=old.centres, sizes=old.sizes)
        return self._gaussian_term(
            "mixture-term", old, clusters=clusters, degrees_of_freedom=6.0, pseudo_rows=0.3
        )

    def _trees(self, old: Any) -> Any:
        forest = build("forest", grid=self.grid, roots=old.roots, nodes=old.nodes)
        return self._term(
            "random-tree-term", forest=forest, weight=old.weight, pseudo_rows=0.3, floor=0.01
        )

    def _words(self, old: Any) -> Any:
        return self._term(
            "word-term",
            columns=old.family.columns,
            tokeniser=old.family.tokeniser,
            weights=old.weights,
            information=old.information,
            pseudo_counts=(0.1, 1.0),
            powers=(1.0, 1.5),
        )

    def _offsets(self) -> tuple[Any, Any]:
        term = self._term(
            "offset-term", grid=self.grid, classes=self.old.classes, offsets=self.old.offsets
        )
        return term, build("no-statistics")

    def _sampler(self) -> tuple[Any, Any]:
        """Sampling borrowed the terms' statistics: the last mixture's, and the first pairs'."""
        last = {old.type: (old, record) for old, record in self.terms}
        mixture = components = links = link_counts = None
        if "Mixture" in last:
            old, components = last["Mixture"]
            mixture = self._mixture(old)
        if "PairTables" in last:
            old, totals = last["PairTables"]
            links = self._pair_index(old).only(slice(old.n_links))
            link_counts = build("totals", sums=totals.sums[: links.n_cells])
        counts = build(
            "sampler-statistics",
            codes=last["Histograms"][1],
            levels=last["Levels"][1] if "Levels" in last else None,
            components=components,
            links=link_counts,
        )
        return self._term("sampler", grid=self.grid, mixture=mixture, links=links), counts


def _grid(old: Any) -> Any:
    grid = build(
        "grid",
        numbers=old.numbers,
        derived=tuple(build("derived-number", rule="length", columns=(n,)) for n in old.texts),
        categories=old.categories,
        edges=_edges(old),
        bins=old.bins,
        levels=old.levels,
        sizes=old.sizes,
        missing_codes=old.gaps,
    )
    grid.check()
    return grid


def _edges(old: Any) -> Floats:
    below, above = old.bins[:, 2, :-1], old.bins[:, 0, 1:]
    between = np.minimum(below + 0.50031 * (above - below), np.nextafter(above, -np.inf))
    used = np.arange(1, _BINS) < old.sizes[: len(old.bins), None]
    edges = np.full((len(old.bins), _CODES), np.inf)
    edges[:, : _BINS - 1] = np.where(used, between, np.inf)
    return edges
