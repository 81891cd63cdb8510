"""Whether AutoBayes's drivers are the columns that cost most to drop, on TabArena's tables."""

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, header, row
from priorly import AutoBayes, metrics

MOST_COLUMNS, MOST_ROWS = 40, 6000


def judge(table: pd.DataFrame) -> tuple[int, float]:
    """The costliest driver's rank, and the first three's cost over that of the costliest three."""
    table = table.sample(min(len(table), MOST_ROWS), random_state=0)
    train, test = table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]

    def loss(model: AutoBayes) -> float:
        return metrics.cross_entropy(
            test["target"], model.predict_proba(test), classes=model.classes_
        )

    whole = AutoBayes().fit(train, "target")
    names = [name for name in whole.explain(test).drivers(None).names if name != "(group)"]
    dropped = (train.drop(columns=list(n) if isinstance(n, tuple) else n) for n in names)
    costs = np.array([loss(AutoBayes().fit(rows, "target")) for rows in dropped]) - loss(whole)
    harms = costs.clip(0)
    return int(costs.argmax()) + 1, harms[:3].sum() / np.sort(harms)[-3:].sum()


def main() -> None:
    header("Table", "Rank of the costliest", "Cost of the first three, over the most possible")
    ranks = []
    for path in sorted((DATA / "arena").glob("*.parquet")):
        table = pd.read_parquet(path)
        if table.shape[1] <= MOST_COLUMNS:
            rank, captured = judge(table)
            ranks.append(rank)
            row(path.stem, rank, f"{captured:.2f}")
    first, leading = ranks.count(1), sum(rank <= 3 for rank in ranks)
    print(f"\nOf {len(ranks)} tables, it is first in {first} and among three in {leading}.")
