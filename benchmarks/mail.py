"""A spam filter from the raw SpamAssassin mail, beside bogofilter. Both run as whole commands."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.timing import DATA, best_seconds, header, row


def unpack(folder: Path) -> None:
    """Into train/ham, train/spam, test/ham and test/spam."""
    with tarfile.open(DATA / "texts" / "spamassassin.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    corpus = folder / "spamassassin"
    for file, split in pl.read_csv(corpus / "split.csv")["file", "split"].iter_rows():
        (folder / split / file).parent.mkdir(parents=True, exist_ok=True)
        (corpus / file).rename(folder / split / file)


class Priorly:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *arguments: str) -> bytes:
        command = [sys.executable, "-m", "priorly", *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def train(self) -> None:
        self.run("fit", "train", "--target", "folder", "--out", "spam.model")

    def score(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each test message is spam, and its probability of being so."""
        table = pl.read_csv(self.run("predict", "spam.model", "test", "--keep", "folder"))
        return (table["folder"] == "spam").to_numpy(), table["p_spam"].to_numpy()


class Bogofilter:
    """With its default settings, in bulk mode. It scores half of the mail on each of two cores."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.command = ["bogofilter", "-C", "-d", str(folder / "words")]

    def train(self) -> None:
        shutil.rmtree(self.folder / "words", ignore_errors=True)
        for flag, label in ("-n", "ham"), ("-s", "spam"):
            files = sorted((self.folder / "train" / label).iterdir())
            subprocess.run([*self.command, flag, "-B", *files], check=True)

    def score(self) -> tuple[np.ndarray, np.ndarray]:
        files = sorted((self.folder / "test").glob("*/*"))
        with ThreadPoolExecutor(2) as pool:
            outputs = pool.map(self.lines, (files[::2], files[1::2]))
        # Each line is a file and its score.
        lines = [line.rsplit(maxsplit=1) for output in outputs for line in output]
        is_spam = [Path(file).parent.name == "spam" for file, _ in lines]
        return np.array(is_spam), np.array([float(score) for _, score in lines])

    def lines(self, files: list[Path]) -> list[str]:
        # Its exit status is the last message's verdict.
        command = [*self.command, "-TT", "-B", *files]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()


def figures(train: Callable[[], None], score: Callable[[], tuple[np.ndarray, np.ndarray]]) -> list:
    train()
    is_spam, scores = score()
    assert (len(is_spam), is_spam.sum()) == (1814, 569)
    seconds = best_seconds(train), best_seconds(score)
    return [
        np.count_nonzero((scores > 0.5) != is_spam),
        f"{1 - roc_auc_score(is_spam, scores):.3%}",
        np.count_nonzero(scores[is_spam] <= scores[~is_spam].max()),
        *(f"{each:.2f}" for each in (*seconds, sum(seconds))),
    ]


def main() -> None:
    header(
        "Filter",
        "Errors at 0.5",
        "1 - AUC",
        "Spam missed when no ham is lost",
        "Training, s",
        "Scoring, s",
        "Both, s",
    )
    with tempfile.TemporaryDirectory() as name:
        unpack(folder := Path(name))
        ours, peer = Priorly(folder), Bogofilter(folder)
        row("priorly", *figures(ours.train, ours.score))
        if shutil.which("bogofilter"):
            row("bogofilter", *figures(peer.train, peer.score))
        else:
            print("\nbogofilter is not installed.")


if __name__ == "__main__":
    main()
