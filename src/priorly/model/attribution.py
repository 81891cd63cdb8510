"""From the contributions of a model's forms to those of its columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priorly._runtime.arrays import Flags, Floats
from priorly._runtime.threads import spans
from priorly.data.schema import Name, Names
from priorly.data.tables import Table
from priorly.model.forms.base import Form
from priorly.model.model import Model
from priorly.model.roles import Roles
from priorly.model.statistics.base import ratio
from priorly.model.word_evidence import word_evidence, words_by_row

_BATCH_CELLS = 2**20
# Rows times classes that are split by word at once.
_SCORES_BY_WORD = 2048
Places = slice | list[int]


@dataclass(frozen=True)
class Attribution:
    """Adds up the forms' contributions, gives out the class offsets, and lets twins share."""

    model: Model

    @property
    def columns(self) -> Names:
        return self.model.schema.used

    @cached_property
    def evidence_forms(self) -> list[Form]:
        """The model's forms, but for the offsets."""
        blocks = self.model.likelihoods
        return [block.form for block in blocks if not (block.is_offset or block.form.is_empty)]

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.model)

    def of(self, table: Table) -> Floats:
        """(rows, classes, columns)."""
        shape = len(self.model.classes), len(self.columns)
        contributions = np.empty((table.n_rows, *shape))
        step = max(1, _BATCH_CELLS // (shape[0] * shape[1]))
        self.model.check_batches(
            table, step, lambda batch, rows: self._fill(batch, contributions[rows])
        )
        return contributions

    def keyless_memory(self, table: Table) -> Floats | None:
        """(rows, classes, columns): the part of `of` that comes from groups without a key."""
        if not self.roles.keyless_memories:
            return None
        parts = np.zeros((table.n_rows, len(self.model.classes), len(self.columns)))
        for form in self.roles.keyless_memories:
            parts[:, :, column_places(form.columns, self.columns)] += form.contributions(table)
        self._pool_twins(table, parts)
        return parts

    def by_word(
        self, table: Table, contributions: Floats
    ) -> Iterator[dict[Name, dict[str, Floats]]]:
        """Each row's text columns by word, given the rows' `contributions`."""
        texts = self.model.schema.of_kind("text")
        has_offsets = any(block.is_offset for block in self.model.likelihoods)
        step = min(table.batch_rows(), 1 + _SCORES_BY_WORD // len(self.model.classes))
        for rows in spans(table.n_rows, step):
            batch = table.rows(rows)
            pieces = [
                piece for form in self.evidence_forms for piece in word_evidence(form, batch, texts)
            ]
            found: list[dict[Name, dict[str, Floats]]] = [{} for _ in range(batch.n_rows)]
            for name in texts:
                own = [piece for piece in pieces if piece.column == name]
                totals = contributions[rows, :, self.place_of[name]]
                for row, words in zip(found, words_by_row(own, totals, has_offsets), strict=True):
                    row[name] = words
            yield from found

    def _fill(self, batch: Table, out: Floats) -> None:
        forms = self.evidence_forms
        if len(self.model.likelihoods) == len(forms) == 1 and forms[0].columns == self.columns:
            forms[0].write_contributions(batch, out)  # it has pooled its own twins
        else:
            out[:] = self._combined(batch)
        if self.model.zero_counters:
            self._rule_out(batch, out)

    def _combined(self, batch: Table) -> Floats:
        # Most forms work column by column, so the rows lie next to each other in memory.
        parts = np.zeros((batch.n_rows, len(self.model.classes), len(self.columns)), order="F")
        key = self.roles.key
        for form, places in zip(self.evidence_forms, self._places, strict=True):
            if key is not None and key in form.columns and len(form.columns) == 2:
                # A group's history with one level says nothing of that level in general.
                parts[:, :, self.place_of[key]] += form.contributions(batch).sum(axis=2)
            else:
                parts[:, :, places] += form.contributions(batch)
        for block in self.model.likelihoods:
            if block.is_offset and not block.form.is_empty:
                self._add_offsets(block.form, batch, parts)
        self._pool_twins(batch, parts)
        return parts

    @cached_property
    def _places(self) -> list[Places]:
        return [column_places(form.columns, self.columns) for form in self.evidence_forms]

    def _add_offsets(self, form: Form, batch: Table, parts: Floats) -> None:
        """An offset corrects the bias of the evidence, so it goes where the evidence is.

        That is by the size of each column's contribution to the row. A model of look-up tables
        alone should stay one, so there it is by each column's information, which is fixed.
        """
        places, equal_parts = column_places(form.columns, self.columns), form.contributions(batch)
        if any(each.is_joint for each in self.evidence_forms):
            sizes = np.abs(parts - parts.mean(axis=1, keepdims=True)).sum(axis=1)
        else:
            sizes = self._information
        sizes = (sizes[..., places] + 1e-12) * equal_parts.any(axis=1)
        fractions = ratio(sizes, sizes.sum(axis=1, keepdims=True))
        parts[:, :, places] += equal_parts.sum(axis=2, keepdims=True) * fractions[:, None]

    @cached_property
    def _information(self) -> Floats:
        nats = np.zeros(len(self.columns))
        for block in self.model.likelihoods:
            known = block.information(self.model.priors)
            if known is not None:
                nats[column_places(block.columns, self.columns)] += known
        return nats

    def _pool_twins(self, batch: Table, parts: Floats) -> None:
        """The twins that a row has get equal parts, whichever of them a term happens to read."""
        for group in self.roles.twins:
            views = [parts[:, :, self.place_of[name]] for name in group]
            present = [self._is_present(batch, name)[:, None] for name in group]
            total = sum(view * has for view, has in zip(views, present, strict=True))
            mean = total / np.maximum(sum(present), 1)
            for view, has in zip(views, present, strict=True):
                np.copyto(view, mean, where=has)

    @cached_property
    def place_of(self) -> dict[Name, int]:
        return {name: place for place, name in enumerate(self.columns)}

    def _is_present(self, batch: Table, name: Name) -> Flags:
        if self.model.schema.kinds[self.model.schema.positions[name]] == "categorical":
            return batch.coded((name,)).codes[:, 0] >= 0
        return ~np.isnan(batch.numbers((name,))[:, 0])

    def _rule_out(self, batch: Table, parts: Floats) -> None:
        """Minus infinity for the columns whose zero probabilities exclude a class."""
        excluded = self.model.ruled_out(batch)[0][:, :, None]
        for counter in self.model.zero_counters:
            zeros = counter.contributions(batch)
            decisive = excluded & (zeros > np.minimum(zeros.min(axis=1, keepdims=True), 0))
            places = column_places(counter.columns, self.columns)
            parts[:, :, places] += np.where(decisive, -np.inf, 0)


def column_places(names: Names, among: Names) -> Places:
    """An index that picks `names` from an axis of `among`."""
    if names == among:
        return slice(None)
    place_of = {name: place for place, name in enumerate(among)}
    return [place_of[name] for name in names]
