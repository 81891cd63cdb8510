"""How far to trust a group's earlier rows, learned from later rows of the same groups.

A monthly batch may hold each customer once, so that no batch alone shows what their history is
worth. And the weights of a key term go stale as the terms beneath it change.
"""

from dataclasses import replace

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.autobayes.planning import PlanningSample
from priorly.autobayes.terms.base import Candidates, CountedTerm
from priorly.autobayes.terms.known_groups import PSEUDO_ROWS, KeyTerm
from priorly.autobayes.weights import fit_added_weights
from priorly.data.schema import Name
from priorly.model.families.base import Classes
from priorly.model.statistics.level_counts import LevelCounts
from priorly.training.validation.loss import log_loss

# New weights replace the old if they gain this many nats, which luck seldom gives them.
_LEAST_GAIN = 2.0


def reweighed(
    key: Name,
    term: KeyTerm | None,
    earlier: LevelCounts,
    classes: Classes,
    sample: PlanningSample,
    settled: Floats,
) -> KeyTerm | None:
    """A key term that suits the sample's rows of known groups better than `term`, if one does.

    `earlier` counts the groups before these rows. `settled` has the other terms' held-out scores.
    """
    rows, labels = sample.held_out
    table = sample.table.rows(rows)
    row_weight = _weight_of_a_row(sample, key)

    def scores_of(term: KeyTerm) -> Floats:
        return CountedTerm(term, earlier).scores(table, classes)

    def loss(term: KeyTerm) -> float:
        return log_loss(np.ascontiguousarray((settled + scores_of(term)).T), labels) / row_weight

    def weighed(term: KeyTerm) -> KeyTerm:
        units = np.eye(len(term.weights))
        scores = np.array([scores_of(replace(term, weights=unit)) for unit in units])
        candidates = Candidates(scores, lambda _: None, [False] * len(scores))
        [weights] = fit_added_weights([candidates], settled, labels, row_weight)
        return replace(term, weights=weights)

    # It expects the class frequencies of every group, which may beat what a first few rows said.
    plain = KeyTerm(
        (key,),
        row_weight=row_weight,
        planned=(),
        classes=labels.classes,
        expected=np.empty((0, sample.n_classes)),
        weights=np.zeros(len(PSEUDO_ROWS)),
    )
    best = min(map(weighed, [term, plain] if term else [plain]), key=loss)
    return best if loss(term or plain) - loss(best) > _LEAST_GAIN else None


def _weight_of_a_row(sample: PlanningSample, key: Name) -> float:
    """Of those that have a key. The others include the light rows that were drawn."""
    has_key = sample.table.coded((key,)).codes[:, 0] >= 0
    return float(sample.grouping.repeat_weights[has_key if has_key.any() else slice(None)].mean())
