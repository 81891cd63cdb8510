"""Telling prose, whose words are the evidence, from the names of levels."""

from collections.abc import Sequence

from priorly.data.tables.characters import UNSPACED


def is_prose(sample: Sequence[str]) -> bool:
    """Whether these filled cells are prose. The more they vary, the fewer words that takes."""
    distinct = set(sample)
    if not distinct:
        return False
    words = sum(_word_count(text[:1000]) for text in distinct) / len(distinct)
    if len(distinct) > min(len(sample) / 2, 50):
        return words > 2.25
    # The levels of a questionnaire can be long too, but each is given many times.
    rarely_repeated = len(distinct) >= max(10, len(sample) / 10)
    return words > (4 if rarely_repeated else 8)


def _word_count(text: str) -> float:
    # Scripts without spaces take about two characters a word.
    return max(len(text.split()), 0 if text.isascii() else len(UNSPACED.findall(text)) / 2)
