"""Times the slow peers on the TabArena tables, once, into `arena_peers.csv`.

Each is fitted with its defaults, on all cores, to the first training fold of each table. Needs
`pip install catboost interpret-core pandas pyarrow`. Run: `python -m benchmarks.arena_peers`.
"""

import csv
import multiprocessing
import os
import signal
import time
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.timing import DATA

RESULTS = Path(__file__).with_suffix(".csv")
# A fit that takes longer is stopped, and its time is then a lower bound.
MOST_SECONDS = {"catboost": 120, "ebm": 15}


def catboost(X):
    from catboost import CatBoostClassifier

    strings = list(X.select_dtypes(exclude="number"))
    model = CatBoostClassifier(cat_features=strings, verbose=0, allow_writing_files=False)
    return model, X.fillna(dict.fromkeys(strings, "missing"))


def ebm(X):
    from interpret.glassbox import ExplainableBoostingClassifier

    strings = X.select_dtypes(exclude="number")
    return ExplainableBoostingClassifier(n_jobs=-1), X.astype(dict.fromkeys(strings, object))


def fit_and_report(peer, path, pipe):
    os.setpgrp()  # so that the peer's own workers can be stopped with it
    X = pd.read_parquet(path)
    y = X.pop("target")
    train, _ = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    model, X = peer(X.iloc[train])
    pipe.send("ready")
    start = time.perf_counter()
    model.fit(X, y.iloc[train].to_numpy(object))
    pipe.send(time.perf_counter() - start)


def seconds_to_fit(peer, path):
    """The time, and whether the fit finished."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=fit_and_report, args=(peer, path, theirs))
    process.start()
    theirs.close()
    ours.recv()
    limit = MOST_SECONDS[peer.__name__]
    result = (ours.recv(), True) if ours.poll(limit) else (limit, False)
    os.killpg(process.pid, signal.SIGKILL)
    process.join()
    return result


if __name__ == "__main__":
    with RESULTS.open("w", newline="", buffering=1) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["peer", "table", "seconds", "finished"])
        for peer in catboost, ebm:
            for path in sorted((DATA / "arena").glob("*.parquet")):
                seconds, finished = seconds_to_fit(peer, path)
                writer.writerow([peer.__name__, path.stem, f"{seconds:.2f}", finished])
