"""A model as a script that makes a view of a table with its predictions."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlglot import ParseError, TokenError, exp

from priorly.errors import PriorlyError, listing
from priorly.evaluation.decision import Decision, cost_matrix
from priorly.evaluation.metrics.inputs import find_positive
from priorly.export.sql.dialects import BigQuery, Dialect, DuckDB, Postgres, Snowflake, Spark
from priorly.export.sql.features import Features
from priorly.export.sql.forms import class_terms
from priorly.export.sql.query import SOURCE
from priorly.export.sql.sqlite import SQLite
from priorly.export.sql.syntax import (
    Sql,
    binary,
    call,
    case,
    cast,
    extreme,
    is_null,
    quotient,
    total,
    value,
)
from priorly.model.model import Model

DIALECTS = {
    dialect.name: dialect
    for dialect in [DuckDB(), Postgres(), SQLite(), Spark(), BigQuery(), Snowflake()]
}
# The score of a class that is ruled out, and the log below which PostgreSQL's EXP would raise.
_LOWEST_SCORE, _LOWEST_LOG = -1e308, -600.0


def sql_script(
    model: Model,
    decision: Decision,
    dialect: str = "duckdb",
    table: str = "data",
    view: str = "predictions",
) -> str:
    own = DIALECTS.get(dialect.lower().replace("postgresql", "postgres"))
    if own is None:
        raise PriorlyError(f"{dialect!r} is no dialect. Choose from {listing(DIALECTS)}.")
    source, target = _table_named(table, own), _table_named(view, own)
    if source.sql().lower() == target.sql().lower():
        raise PriorlyError(f"The view and the table are both {view!r}. Give one another name.")
    source.set("alias", exp.TableAlias(this=exp.to_identifier(SOURCE)))
    labels = model.classes.tolist()
    names = ["prediction", *(f"p_{label}" for label in labels)]
    features = Features(model.schema, own)
    outputs = _outputs(_scores(model, features), labels, decision, features)
    _refuse_clashes([*map(str, model.schema.names), *names, *features.names], own)
    query = own.scored(source, features, dict(zip(names, outputs, strict=True)))
    return "".join(f"{own.written(each)};\n" for each in own.create_view(target, query))


def _table_named(name: str, dialect: Dialect) -> exp.Table:
    """A name as SQL writes it, as in sales."New Rows". Anything else is one name, and quoted."""
    with suppress(ParseError, TokenError):
        table = exp.to_table(name, dialect=dialect.name)
        parts = table.parts if isinstance(table, exp.Table) else []
        names = [part for part in parts if isinstance(part, exp.Identifier)]
        if names and ".".join(each.sql(dialect.name, comments=False) for each in names) == name:
            return table
    return exp.Table(this=exp.Identifier(this=name, quoted=True))


def _refuse_clashes(names: list[str], dialect: Dialect) -> None:
    counts = Counter(name if dialect.tells_case else name.lower() for name in names)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise PriorlyError(
            f"The view would have two columns called {repeated[0]!r}. Rename that column or "
            "class, and fit again."
        )


def _scores(model: Model, features: Features) -> list[Sql]:
    """Each class's log score. All are NULL in a row that cannot be scored."""
    n_classes = len(model.classes)
    terms = class_terms(model.forms, features, n_classes)
    zero_terms = class_terms(model.zero_counters, features, n_classes)
    is_scored = features.define(case([(each, 0) for each in features.refusals], 1))
    possible = [k for k in range(n_classes) if model.priors[k] > 0]
    scores = [value(_LOWEST_SCORE) for _ in range(n_classes)]
    for k in possible:
        scores[k] = total([model.log_priors[k], *terms[k]])
    if model.zero_counters:
        zeros = {k: features.define(total(zero_terms[k])) for k in possible}
        fewest = features.define(extreme(exp.Least, [each.copy() for each in zeros.values()]))
        for k in possible:
            is_ruled_out = binary(exp.GT, zeros[k], binary(exp.Add, fewest.copy(), 1e-9))
            scores[k] = case([(is_ruled_out, _LOWEST_SCORE)], scores[k])
    return [
        features.define(case([(1, cast(score, "DOUBLE"))], of=is_scored.copy())) for score in scores
    ]


def _outputs(
    scores: list[Sql], labels: list[Any], decision: Decision, features: Features
) -> list[Sql]:
    """The prediction and the probabilities, by a softmax that cannot overflow."""
    best = features.define(extreme(exp.Greatest, [score.copy() for score in scores]))
    logs = [binary(exp.Sub, score.copy(), best.copy()) for score in scores]
    powers = [
        features.define(case([(binary(exp.LT, log.copy(), _LOWEST_LOG), 0.0)], call("EXP", log)))
        for log in logs
    ]
    whole = features.define(total([power.copy() for power in powers]))
    probabilities = [quotient(power.copy(), whole.copy()) for power in powers]
    no_answer = [is_null(best.copy())]
    if decision.abstain:
        no_answer.append(
            binary(exp.LT, quotient(value(1.0), whole.copy()), float(decision.abstain))
        )
    branches: list[tuple[Sql, Any]] = [(condition, None) for condition in no_answer]
    if decision.threshold is not None and len(labels) > 1:
        positive = find_positive(decision.positive, labels)
        assert positive is not None
        log = binary(exp.Sub, binary(exp.Sub, scores[positive], best), call("LN", whole))
        threshold = float(decision.threshold)
        is_above = binary(exp.GT, log, math.log(threshold)) if threshold else exp.true()
        branches.append((is_above, labels[positive]))
        others = [k for k in range(len(labels)) if k != positive]
        branches += _first_best([scores[k] for k in others], [labels[k] for k in others], features)
    elif decision.costs is not None:
        gains = [
            features.dialect.dot(powers, -own) for own in cost_matrix(decision.costs, labels).T
        ]
        branches += _first_best([*map(features.define, gains)], labels, features)
    else:
        branches += _first_best(scores, labels, features)
    return [features.define(case(branches)), *probabilities]


def _first_best(scores: Sequence[Sql], labels: list[Any], query: Features) -> list[tuple[Sql, Any]]:
    best = query.define(extreme(exp.Greatest, [score.copy() for score in scores]))
    tests = [binary(exp.EQ, score.copy(), best.copy()) for score in scores]
    return list(zip(tests, labels, strict=True))
