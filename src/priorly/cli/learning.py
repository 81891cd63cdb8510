"""The commands that write a model: fit, update, forget and merge."""

from functools import reduce
from typing import Annotated, Literal

from cyclopts import Parameter

from priorly._runtime.display import cell_text
from priorly._runtime.progress import progress
from priorly._runtime.workers import reading_for
from priorly.cli.destinations import check_model_destination, rewriting
from priorly.cli.models import (
    ModelName,
    labelled_reader,
    recipe_named,
    target_of,
    with_group_and_time,
    with_priors,
)
from priorly.cli.options import ALL_COLUMNS, AS_FOUND, Columns, Files
from priorly.cli.terminal import say
from priorly.data.files import Reader
from priorly.data.files.formats.mail import is_documents
from priorly.data.schema import match_names
from priorly.errors import PriorlyError, listing, notify
from priorly.model import forgetting, storage
from priorly.model.classifier import Classifier
from priorly.model.classifier import update as update_classifier
from priorly.model.fitting import Recipe, Summary
from priorly.training.streaming.files import count_files, fit_files, reader_for


def fit(
    data: list[str],
    /,
    *,
    out: str,
    target: str | None = None,
    model: ModelName | None = None,
    interactions: Literal["all", "pairs", "none"] | None = None,
    group: str | None = None,
    time: str | None = None,
    encoder: str | None = None,
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    prior: list[str] | None = None,
    like: str | None = None,
    scheduler: str | None = None,
    columns: Columns = ALL_COLUMNS,
    files: Files = AS_FOUND,
) -> None:
    """Learn a model from labelled rows.

    Parameters
    ----------
    data
        Files or patterns: CSV, Excel, Parquet, JSON Lines, ARFF, SPSS, Stata or SAS; or mail, or a
        folder of mail or text files. "-" is standard input.
    out
        The model file to write.
    target
        The column of classes.
    model
        The kind of model; auto unless given.
    interactions
        How many columns may act together in the auto model; all unless given. With pairs or
        none, the whole model is look-up tables.
    group
        The column that says which rows belong together. The auto model remembers known groups and
        is calibrated for new ones; other models leave the column out.
    time
        The column that orders the rows. The auto model learns from it what holds for later rows;
        other models leave it out.
    encoder
        A pretrained sentence encoder for the text columns of the auto model: a folder, or a name
        on the Hugging Face Hub such as Xenova/all-MiniLM-L6-v2, which is then downloaded.
    settings
        NAME=VALUE, a parameter of the model's Python class, such as alpha=0.5. Repeatable.
    prior
        CLASS=PROBABILITY for every class, or "uniform", in place of the class frequencies.
    like
        A model whose structure to reuse, so that the two can merge.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    """
    if interactions is not None:
        settings = [*(settings or []), f"interactions={interactions}"]
    if encoder is not None:
        settings = [*(settings or []), f"encoder={encoder}"]
    if like is not None:
        if model or settings or group or time or columns != ALL_COLUMNS:
            raise PriorlyError(
                "--like fixes the structure: leave out --model, --interactions, --group, "
                "--time, --encoder, --set, --kind and --drop."
            )
        pattern = storage.load(like)
        reader = reader_for(pattern, data, files, target=target_of(pattern, target))
        check_model_destination(out, reader, like)
        fitted = Classifier(pattern.recipe, pattern.plan, _count(pattern, reader, scheduler))
    elif target is None:
        raise PriorlyError("Name the column of classes with --target.")
    else:
        recipe = recipe_named(model or "auto", settings)
        recipe, columns = with_group_and_time(recipe, columns, group, time)
        reader = columns.reader(data, target, files)
        check_model_destination(out, reader)
        with reading_for("fit-auto" if model in (None, "auto") else "fit", reader.size):
            fitted = _fit(recipe, reader, scheduler)
    _save(with_priors(fitted, prior), out, made_from=[like] if like else [])


def update(
    model: str,
    data: list[str],
    /,
    *,
    out: str | None = None,
    target: str | None = None,
    label: str | None = None,
    scheduler: str | None = None,
    files: Files = AS_FOUND,
) -> None:
    """Teach a model more rows. AutoBayes also revises its terms if the rows call for it.

    Parameters
    ----------
    model
        The model file.
    data
        Files of labelled rows. "-" is standard input.
    out
        Where to write the result, if not over the model.
    target
        The column of classes, if it is not named as in training.
    label
        The class of every row, in place of a column of classes.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    """
    out = out or model
    with rewriting(out, model):
        classifier = storage.load(model)
        reader = labelled_reader(classifier, data, files, target, label)
        check_model_destination(out, reader)
        classes = classifier.summary.classes.tolist()
        if label is not None and match_names([label], classes)[0] < 0:
            notify(f"{label!r} is a new class. The model has {listing(classes)}.")
        updated = update_classifier(
            classifier,
            lambda revision: _fit(revision, reader, scheduler),
            lambda: _count(classifier, reader, scheduler),
        )
        if label is None and target is None:
            _refuse_stray_folders(classifier, updated, reader)
        _save(updated, out, made_from=[model])


def forget(
    model: str,
    data: list[str],
    /,
    *,
    out: str | None = None,
    target: str | None = None,
    label: str | None = None,
    scheduler: str | None = None,
    files: Files = AS_FOUND,
) -> None:
    """Take rows back out of a model that is made of counts.

    Parameters
    ----------
    model
        The model file.
    data
        Files of rows that the model has learned, with the same labels. "-" is standard input.
    out
        Where to write the result, if not over the model.
    target
        The column of classes, if it is not named as in training.
    label
        The class under which every row was learned, in place of a column of classes.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    """
    out = out or model
    with rewriting(out, model):
        classifier = storage.load(model)
        reader = labelled_reader(classifier, data, files, target, label)
        check_model_destination(out, reader)
        rest = forgetting.forget(classifier, lambda: _count(classifier, reader, scheduler))
        _save(rest, out, made_from=[model])


def merge(models: list[str], /, *, out: str) -> None:
    """Join models fitted on different rows into one, as if fitted on them all.

    Parameters
    ----------
    models
        Model files of one structure. See --like of the fit command.
    out
        The model file to write.
    """
    check_model_destination(out, None)
    with rewriting(out, *models):
        _save(reduce(Classifier.merge, map(storage.load, models)), out, made_from=models)


def _fit(recipe: Recipe, reader: Reader, scheduler: str | None) -> Classifier:
    if scheduler is None:
        with progress("Fitting", reader.progress):
            return fit_files(recipe, reader)
    from priorly.training.dask.files import ClusterFiles, connected

    with connected(scheduler):
        return fit_files(recipe, reader, ClusterFiles)


def _count(classifier: Classifier, reader: Reader, scheduler: str | None) -> Summary:
    if scheduler is None:
        with progress("Counting", reader.progress):
            return count_files(classifier, reader)
    from priorly.training.dask.files import ClusterFiles, connected

    with connected(scheduler):
        return count_files(classifier, reader, ClusterFiles)


def _refuse_stray_folders(old: Classifier, updated: Classifier, reader: Reader) -> None:
    """A message saved in Downloads, with --label forgotten, must not found the class Downloads."""
    if old.schema.target != "folder" or not any(map(is_documents, reader.sources)):
        return
    known = old.summary.classes.tolist()
    if new := [name for name in updated.summary.classes.tolist() if name not in known]:
        raise PriorlyError(
            f"These files lie in {listing(new)}, but the model's classes are {listing(known)}. "
            "Give their class with --label, or give --target folder to add new classes."
        )


def _save(classifier: Classifier, out: str, *, made_from: list[str]) -> None:
    storage.save(classifier.warn_of_notices(), out, made_from)
    summary, used = classifier.summary, classifier.schema.used
    say(
        f"Saved {classifier.recipe.estimator} to {out} (rows: {cell_text(summary.weights.sum())}, "
        f"classes: {len(summary.classes):,}, columns: {len(used):,})."
    )
