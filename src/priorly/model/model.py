"""A prior and likelihoods: from rows to log scores and probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats
from priorly._runtime.kernels.softmax import add_offsets, choose_best, normalise
from priorly._runtime.threads import parallel_each, spans
from priorly.data.schema import Name, Schema
from priorly.data.tables import Table
from priorly.data.tables.inputs import table_for
from priorly.errors import PriorlyError
from priorly.model.families.base import Likelihood
from priorly.model.forms.base import Form
from priorly.model.statistics.ranges import Ranges
from priorly.model.surprises import Surprises

# A batch has enough scores to be worth a thread, and few enough to stay in cache until they have
# become probabilities.
_BATCH_SCORES = 2**16, 2**18
_BATCHES_TO_SHARE = 16
_ROWS_NEVER_SPLIT = 32


@dataclass(frozen=True)
class Model:
    """log P(class, row) = log prior + the sum of the blocks' log-likelihoods."""

    schema: Schema
    classes: Array
    priors: Floats
    likelihoods: tuple[Likelihood[Any], ...]
    # False for a score that has no prior term unless one is asked for.
    uses_priors: bool = True
    ranges: Ranges | None = None

    @cached_property
    def log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors if self.uses_priors else (self.priors > 0).astype(float))

    @cached_property
    def forms(self) -> tuple[Form, ...]:
        """All that scoring needs besides the priors."""
        return tuple(block.form for block in self.likelihoods if not block.form.is_empty)

    @cached_property
    def zero_counters(self) -> tuple[Form, ...]:
        return tuple(block.zeros for block in self.likelihoods if block.zeros is not None)

    def table(self, X: Any) -> Table:
        """`X` with its columns under the names that the model knows."""
        return table_for(self.schema, X)

    def predict_proba(self, X: Any) -> Floats:
        return self._scan(self.table(X), self._to_probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._scan(self.table(X), self._to_log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        return self._scan(self.table(X), self._to_joint, limit=False)

    def log_scores(self, X: Any) -> Floats:
        """The joint log probabilities less any term that all classes share."""
        return self._scan(self.table(X), self._add_priors)

    def predict(self, X: Any) -> Array:
        table = self.table(X)
        best = np.empty(table.n_rows, np.int32)

        def choose(batch: Table, scores: Floats, rows: slice) -> bool:
            return choose_best(scores, self.log_priors, best[rows])

        self._scan(table, choose, keep=False)
        return self.classes.take(best)

    def check_batches(
        self, table: Table, most_rows: int, then: Callable[[Table, slice], None]
    ) -> None:
        """Refuse and report what `predict` would, and pass on each batch while it is in cache."""

        def finish(batch: Table, scores: Floats, rows: slice) -> bool:
            is_usable = choose_best(scores, self.log_priors, np.empty(len(scores), np.int32))
            if is_usable:
                then(batch, rows)
            return is_usable

        self._scan(table, finish, keep=False, most_rows=most_rows)

    def ruled_out(self, batch: Table) -> tuple[Flags, Flags]:
        """Which classes a zero probability rules out, and which rows had one in every class.

        In such a row the classes with the fewest zero factors stay: the limit as alpha goes to 0.
        """
        zeros = np.zeros((batch.n_rows, len(self.classes)))
        for counter in self.zero_counters:
            counter.add_scores(batch, zeros)
        fewest = zeros[:, self.priors > 0].min(axis=1, keepdims=True)
        return zeros > fewest + 1e-9, fewest[:, 0] > 1e-9

    def batches(self, table: Table, most_rows: int) -> list[slice]:
        rows = min([most_rows, *(form.batch_rows(table) for form in self.forms)])
        return spans(table.n_rows, rows)

    def _scan(
        self,
        table: Table,
        finish: Callable[[Table, Floats, slice], bool],
        *,
        limit: bool = True,
        keep: bool = True,
        most_rows: int | None = None,
    ) -> Floats:
        """Score batch by batch on all cores, finishing each while it is in cache."""
        n_classes = len(self.classes)
        scores = np.empty((table.n_rows if keep else 0, n_classes))
        surprises = Surprises(self.schema, self.ranges)

        def score(rows: slice, batch: Table | None = None) -> None:
            batch = batch or table.rows(rows)
            part = scores[rows] if keep else np.empty((batch.n_rows, n_classes))
            # A fresh page that is read before it is written costs two faults, and stalls all cores.
            part.fill(0)
            if self.ranges and (far := self.ranges.count_far_outside(batch)):
                surprises.far.append(far)
            unseen: dict[Name, int] = {}
            for form in self.forms:  # several may read one column, and meet the same cells
                unseen.update(form.add_scores(batch, part) or ())
            if unseen:
                surprises.unseen.append(unseen)
            if self.zero_counters:
                excluded, impossible = self.ruled_out(batch)
                part[excluded if limit else excluded | impossible[:, None]] = -np.inf
                if limit and impossible.any():
                    surprises.impossible.append(int(impossible.sum()))
            if not finish(batch, part, rows):
                self._refuse(batch)

        if table.n_rows <= _ROWS_NEVER_SPLIT:
            score(slice(None), table)
        else:
            fewest, most = (max(256, cells // n_classes) for cells in _BATCH_SCORES)
            step = min(max(table.n_rows // _BATCHES_TO_SHARE, fewest), most)
            parallel_each(score, self.batches(table, min(step, most_rows or step)))
        surprises.report(table)
        return scores

    def _to_probabilities(self, batch: Table, scores: Floats, rows: slice) -> bool:
        return normalise(scores, self.log_priors, False)

    def _to_log_probabilities(self, batch: Table, scores: Floats, rows: slice) -> bool:
        return normalise(scores, self.log_priors, True)

    def _add_priors(self, batch: Table, scores: Floats, rows: slice) -> bool:
        add_offsets(scores, self.log_priors)
        return True

    def _to_joint(self, batch: Table, scores: Floats, rows: slice) -> bool:
        for form in self.forms:
            form.add_shared(batch, scores)
        return self._add_priors(batch, scores, rows)

    def _refuse(self, batch: Table) -> None:
        """Name the column that made every class's score overflow."""
        with np.errstate(all="ignore"):
            sizes = {
                name: size
                for block in self.likelihoods
                for name, size in zip(block.columns, _sizes(block, batch), strict=True)
            }
        raise PriorlyError(
            f"Column {max(sizes, key=sizes.__getitem__)!r} holds a value so far from the training "
            "data that its square overflows. Check its units, or make the cell a missing value."
        )


def _sizes(block: Likelihood[Any], batch: Table) -> list[float]:
    scores = np.nan_to_num(np.abs(block.separate_scores(batch)), nan=np.inf)
    return scores.max(axis=(0, 1)).tolist()
