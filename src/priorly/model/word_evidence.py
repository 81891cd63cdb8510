"""A text column's evidence from all forms, gathered word by word."""

from collections.abc import Sequence

import numpy as np

from priorly._runtime.arrays import Floats
from priorly.data.schema import Names
from priorly.data.tables import Table
from priorly.model.forms.base import Form, WordEvidence
from priorly.model.statistics.base import centred, sums_by, totals_by
from priorly.model.wording import LENGTH


def word_evidence(form: Form, batch: Table, texts: Names) -> Sequence[WordEvidence]:
    """What a form makes of the text columns. One that reads no words knows only their lengths."""
    places = {name: place for place, name in enumerate(form.columns) if name in texts}
    if not places:
        return ()
    if found := form.word_contributions(batch):
        return found
    parts, found = form.contributions(batch), []
    for name, place in places.items():
        rows = np.flatnonzero(parts[:, :, place].any(axis=1))
        found.append(WordEvidence(name, rows, [LENGTH] * len(rows), parts[rows, :, place]))
    return found


def words_by_row(
    pieces: Sequence[WordEvidence], totals: Floats, has_rest: bool
) -> list[dict[str, Floats]]:
    """Each row's words with their scores. If the column's `totals` (rows, classes) have a rest
    beyond those, it is shared among the words in proportion to their size."""
    place_of: dict[tuple[int, str], int] = {}
    keys = (key for piece in pieces for key in zip(piece.rows.tolist(), piece.words, strict=True))
    places = np.array([place_of.setdefault(key, len(place_of)) for key in keys], np.int64)
    scores = totals_by(places, np.concatenate([totals[:0], *(piece.scores for piece in pieces)]))
    if has_rest:
        rows = np.array([row for row, _ in place_of], np.int64)
        sizes = np.abs(centred(scores)).sum(axis=1) + 1e-12
        rest = totals - totals_by(rows, scores, len(totals))
        scores += (sizes / sums_by(rows, sizes)[rows])[:, None] * rest[rows]

    found: list[dict[str, Floats]] = [{} for _ in totals]
    for (row, word), own in zip(place_of, scores, strict=True):
        found[row][word] = own
    for words, total in zip(found, totals, strict=True):
        if has_rest and not words and total.any():
            words[LENGTH] = total
    return found
