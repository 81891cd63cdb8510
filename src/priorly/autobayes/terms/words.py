"""A text column: which words and pairs of words each class uses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar

import numpy as np

from priorly._runtime.arrays import Array, Flags, Floats, Integers
from priorly._runtime.display import Section
from priorly._runtime.stored import expect, expect_array
from priorly._runtime.threads import parallel_each
from priorly.autobayes.planning import Fold, PlanningSample
from priorly.autobayes.sparse_counts import FoldCounts, OtherFolds, entry_rates
from priorly.autobayes.terms.base import Candidates, Term, WeightedScore
from priorly.autobayes.weights import gain_alone
from priorly.data.schema import Name
from priorly.data.tables import Labels, Table
from priorly.data.tables.phrases import plain_name
from priorly.data.tables.text import CountedTerms, Tokeniser, Vocabulary
from priorly.model.families.base import Classes, by_class_section
from priorly.model.families.counts import information_terms
from priorly.model.families.text import TextFamily, WordProbabilities
from priorly.model.features.words import WordCounter
from priorly.model.forms.base import Form
from priorly.model.forms.words import LinearInWords, add_product, total_word_slopes
from priorly.model.statistics.base import centred, ratio, sums_by
from priorly.model.statistics.class_tables import (
    NO_ENTRIES,
    ClassTable,
    Entries,
    added,
    class_sums,
    commonest,
    entries_of,
    rows_of,
    table_of,
)
from priorly.model.statistics.corrected_counts import CorrectedCounts
from priorly.model.statistics.level_counts import LevelCounts

TOKENISER = Tokeniser(
    ngrams=2,
    presence=True,
    punctuation=True,
    mask_digits=True,
    skip_invisible=True,
    apostrophes=True,
)
# Digits are tried where this fraction of the texts has one, and kept if they explain this further
# fraction of the classes' entropy. Otherwise they are mostly dates and amounts that will not recur.
_FRACTION_WITH_DIGITS, _GAIN_WORTH_DIGITS = 0.25, 0.25
_DIGIT, _TEXTS_SEARCHED = re.compile(r"\d"), 200


@dataclass(frozen=True, kw_only=True)
class WordTerm(Term[LevelCounts], tag="word-term"):
    """The sum of a text's known terms' scores, over the square root of their number.

    A term's score has two variants, each with a pseudo-count and a power. The first believes rare
    words; the second doubts them, and lets a telling word outweigh many weak ones.
    """

    tokeniser: Tokeniser
    # (variants, 2): for single words, and for pairs.
    weights: Floats
    # What the words alone told of held-out rows' classes, in nats.
    information: float = 0.0
    pseudo_counts: tuple[float, ...] = (0.1, 1.0)
    powers: tuple[float, ...] = (1.0, 1.5)

    record: ClassVar[type[LevelCounts]] = LevelCounts
    reads_words = True

    @property
    def multinomial(self) -> TextFamily:
        """The textbook model of the same counts."""
        return TextFamily(self.columns, tokeniser=self.tokeniser)

    def summarise(self, batch: Table, labels: Labels) -> LevelCounts:
        return self.multinomial.summarise(batch, labels)

    def evidence(self, rates: Entries, totals: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each variant: a term's score where its rate is 0, and the rise to each entry's.

        With l = log(rate + floor) less its mean over the classes, the score is l |l|^(power - 1).
        """
        total = max(totals.sum(), self.row_weight)
        rate_of_one_use = self.row_weight * np.count_nonzero(totals) / total or 1.0
        for pseudo_count, power in zip(self.pseudo_counts, self.powers, strict=True):
            rises = np.log1p(rates.values / (pseudo_count * rate_of_one_use))
            unused: Floats = sums_by(rates.rows, rises) / -len(totals)
            if power != 1:
                used = _signed_power(rises + unused.take(rates.rows), power)
                unused = _signed_power(unused, power)
                rises = used - unused.take(rates.rows)
            yield unused, rises

    def slopes(self, statistics: LevelCounts) -> ClassTable:
        counts, totals = statistics.counts, class_sums(statistics.counts)
        kinds = np.array([" " in term for term in statistics.words], np.int64)
        rates = entry_rates(entries_of(counts), totals[None])
        shared, rises = np.zeros(len(counts)), np.zeros(len(rates.values))
        for (unused, own), weights in zip(self.evidence(rates, totals), self.weights, strict=True):
            by_term = weights.take(kinds)
            shared[: len(unused)] += unused * by_term[: len(unused)]
            rises += own * by_term.take(rates.rows)
        slopes = table_of(rates._replace(values=rises), counts.shape)
        if isinstance(slopes, np.ndarray):
            slopes += shared[:, None]  # centres them, and changes no probability
        return slopes

    def estimate(self, statistics: LevelCounts, classes: Classes) -> "Words":
        counter = WordCounter(self.columns[0], self.tokeniser, statistics.words, "presence")
        length = class_sums(statistics.counts).sum() / classes.weights.sum()
        typical_reading = 1 / np.sqrt(max(1, length))
        form = LinearInWords(counter, self.slopes(statistics), typical_reading=typical_reading)
        return Words(form, self, statistics, classes)

    def weighted_evidence(self) -> Sequence[tuple[str, float]]:
        weights = self.weights.sum(axis=0).tolist()
        kinds = zip(("its words", "its pairs of words"), weights, strict=True)
        return [(f"{self.columns[0]}: {kind}", weight) for kind, weight in kinds if weight]

    def record_cells(self, table: Table, n_classes: int) -> int:
        return self.multinomial.record_cells(table, n_classes)

    def enforce_limits(self, statistics: LevelCounts) -> None:
        self.multinomial.enforce_limits(statistics)

    def check(self, statistics: LevelCounts, n_classes: int) -> None:
        super().check(statistics, n_classes)
        expect_array(self.weights, (len(self.powers), 2))
        expect(
            min(self.pseudo_counts) > 0 and 1 <= min(self.powers) <= max(self.powers) < 4,
            "settings",
        )
        self.multinomial.check(statistics, n_classes)


@dataclass(frozen=True, kw_only=True)
class CorrectedWordTerm(WordTerm, tag="corrected-word-term"):
    """A word term that can be taught a misfiled message: see `autobayes.updates.teaching`."""

    record = CorrectedCounts

    def summarise(self, batch: Table, labels: Labels) -> CorrectedCounts:
        counted = super().summarise(batch, labels)
        return CorrectedCounts(counted.levels, counted.counts)

    def slopes(self, statistics: LevelCounts) -> ClassTable:
        assert isinstance(statistics, CorrectedCounts)
        slopes, corrections = super().slopes(statistics), statistics.corrections
        if not corrections.terms:
            return slopes
        rows = np.arange(len(slopes))
        return added([(slopes, rows), (corrections.table(statistics), rows)], len(slopes))


@dataclass(frozen=True)
class Words(WeightedScore[LinearInWords]):
    """Texts are drawn as under the textbook model."""

    term: WordTerm
    statistics: LevelCounts
    classes: Classes

    @cached_property
    def multinomial(self) -> WordProbabilities:
        return self.term.multinomial.estimate(self.statistics, self.classes)

    def information(self, priors: Floats) -> Floats:
        return np.array([self.term.information])

    def word_information(
        self, priors: Floats, forms: Sequence[Form]
    ) -> Mapping[Name, tuple[Sequence[str], Floats]]:
        """What a word alone adds to log P(right class), by the slopes of all the model's forms.

        That is the sum over classes of prior * P(word | class) * log(posterior / prior). It is
        credited to the class of the highest slope.
        """
        terms, probabilities = self._use_of_terms
        slopes = total_word_slopes(forms, self.columns[0], terms)
        if slopes is None:
            slopes = np.zeros(probabilities.shape)
        slopes -= slopes.max(axis=1, keepdims=True)
        log_ratios = slopes - np.log(np.exp(slopes) @ priors + 1e-300)[:, None]
        evidence = np.zeros(slopes.shape)
        evidence[np.arange(len(terms)), slopes.argmax(axis=1)] = (
            probabilities * log_ratios
        ) @ priors
        return {self.columns[0]: (self._named(terms), evidence)}

    def sample(self, labels: Integers, random: np.random.Generator) -> Array:
        return self.multinomial.sample(labels, random)

    def sections(self, labels: Array) -> Sequence[Section]:
        terms, probabilities = self._use_of_terms
        evidence = information_terms(probabilities, np.full(len(labels), 1 / len(labels)))
        order = np.argsort(-evidence.sum(axis=1), kind="stable")
        names = self._named([terms[j] for j in order])
        title = f"Text column {self.columns[0]}: fraction of the class's texts that have each word"
        return [by_class_section(title, "word", names, probabilities[order], labels, most=20)]

    @cached_property
    def _use_of_terms(self) -> tuple[list[str], Floats]:
        """The commonest terms, and the (terms, classes) fraction of texts that have them."""
        terms, rows = self.form.counter.terms, commonest(self.statistics.counts)
        return [terms[j] for j in rows], ratio(self.statistics.counts[rows], self.classes.weights)

    def _named(self, terms: list[str]) -> list[str]:
        is_masked = self.term.tokeniser.mask_digits
        return [plain_name(term) if is_masked and "0" in term else term for term in terms]


def _signed_power(logs: Floats, power: float) -> Floats:
    return logs * np.abs(logs) ** (power - 1)


def counted_terms(sample: PlanningSample, column: Name, tokeniser: Tokeniser) -> CountedTerms:
    """How often each of the sample's texts has each term."""
    tokeniser, table = replace(tokeniser, presence=False), sample.table
    return table.derived(
        (counted_terms, column, tokeniser),
        lambda: tokeniser.count_unspelled(table.shared_texts(column)),
    )


def earlier_uses(record: LevelCounts, counted: CountedTerms, tokeniser: Tokeniser) -> Entries:
    """A record's counts of the counted terms. A fragment has those of the words that hold it."""
    vocabulary, entries = Vocabulary(counted.keys), entries_of(record.counts)
    if not tokeniser.fragment_size:
        return entries.renumbered(vocabulary.find_terms(record.words))
    single_words = ["" if " " in term else term for term in record.words]
    fragments = rows_of(tokeniser.count_known(single_words, vocabulary), entries.rows)
    sizes = np.diff(fragments.starts)
    return Entries(fragments.columns, entries.classes.repeat(sizes), entries.values.repeat(sizes))


def propose(sample: PlanningSample) -> Iterator[Candidates]:
    for column in sample.texts:
        term = new_term(column, sample)
        masked = candidates(term, sample)
        yield _with_digits(term, masked, sample) or masked


def _with_digits(term: WordTerm, masked: Candidates, sample: PlanningSample) -> Candidates | None:
    """Counts that keep digits, if the classes hang on codes such as E404 and E500."""
    texts = sample.table.evenly_spaced(_TEXTS_SEARCHED).texts(term.columns[0])
    if np.mean([bool(_DIGIT.search(text)) for text in texts]) < _FRACTION_WITH_DIGITS:
        return None
    shares = sample.labels.class_weights / sample.labels.class_weights.sum()
    entropy = -shares @ np.log(shares, where=shares > 0, out=np.zeros(len(shares)))
    needed = _information(masked) + _GAIN_WORTH_DIGITS * entropy
    if needed >= entropy:
        return None
    literal = candidates(replace(term, tokeniser=replace(TOKENISER, mask_digits=False)), sample)
    return literal if _information(literal) > needed else None


def _information(proposal: Candidates) -> float:
    term = proposal.weighted(np.ones(len(proposal.scores)))
    assert isinstance(term, WordTerm)
    return term.information


def new_term(column: Name, sample: PlanningSample) -> WordTerm:
    return CorrectedWordTerm(
        (column,), row_weight=sample.row_weight, tokeniser=TOKENISER, weights=np.ones((2, 2))
    )


def candidates(
    term: WordTerm, sample: PlanningSample, earlier: LevelCounts | None = None
) -> Candidates:
    """One for each of the term's weights. Every fold knows the counts of the `earlier` rows."""
    counted = counted_terms(sample, term.columns[0], term.tokeniser)
    uses, of_other_terms = NO_ENTRIES, np.zeros(sample.n_classes)
    if earlier is not None:
        uses = earlier_uses(earlier, counted, term.tokeniser)
        of_these_terms = sums_by(uses.classes, uses.values, sample.n_classes)
        of_other_terms = np.maximum(class_sums(earlier.counts) - of_these_terms, 0)
    counts = FoldCounts(counted.counts, len(counted.keys), sample, earlier=uses)
    is_pair = counted.have_spaces()
    scores = np.zeros((term.weights.size, sample.n_classes, len(sample.held_out.rows)))

    def score_fold(fold: Fold) -> None:
        others = counts.without(fold)
        others = others._replace(totals=others.totals + of_other_terms)
        scores[:, :, fold.places] = _held_out_scores(term, others, is_pair)

    @cache
    def nats() -> float:
        return gain_alone(proposal, sample.held_out.labels, sample.row_weight)

    def weighted(weights: Floats) -> WordTerm:
        return replace(term, weights=weights.reshape(-1, 2), information=nats())

    parallel_each(score_fold, sample.splits)
    proposal = Candidates(scores, weighted, [True] * len(scores))
    return proposal


def _held_out_scores(term: WordTerm, others: OtherFolds, is_pair: Flags) -> Floats:
    """(variants times 2, classes, rows). A term that only the row's own fold has is unknown."""
    judged, n_classes = others.judged, len(others.totals[0])
    sizes = np.diff(judged.starts)
    readings = (1 / np.sqrt(np.maximum(sizes, 1))).repeat(sizes)
    of_pairs = readings * is_pair.take(others.cells).take(judged.columns)
    rates = entry_rates(others.counts, others.totals)
    scores = np.zeros((len(term.powers), 2, len(sizes), n_classes))
    for variant, (_, rises) in zip(scores, term.evidence(rates, others.totals[0]), strict=True):
        slopes = table_of(rates._replace(values=rises), (len(others.cells), n_classes))
        add_product(judged._replace(values=readings - of_pairs), slopes, variant[0])
        add_product(judged._replace(values=of_pairs), slopes, variant[1])
    return centred(scores).reshape(2 * len(scores), len(sizes), n_classes).swapaxes(1, 2)
