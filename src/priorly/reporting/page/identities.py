"""Which columns may identify people or groups. Their levels and words are held back."""

import re
from collections.abc import Sequence

import numpy as np

from priorly._runtime.arrays import Integers
from priorly.data.schema import Level, Name
from priorly.data.tables import Table
from priorly.data.tables.identifiers import has_identifier_name

_MANY_LEVELS = 20
# Among many levels, one with fewer rows than this is more likely an entity than a category.
_ROWS_OF_AN_ENTITY = 30
# The lists below know only some names, so a few among the levels are enough.
_LEAST_FRACTION_NAMED = 0.15
_ROLE = (
    "account|adviser|advisor|agent|analyst|applicant|assigned to|assignee|author|borrower|buyer|"
    "cashier|client|coach|consultant|contact|created by|customer|doctor|driver|employee|full|"
    "given|first|last|family|guest|host|inspector|manager|member|nurse|officer|operator|owner|"
    "passenger|patient|person|physician|player|pupil|recipient|rep|representative|reviewer|"
    "salesperson|seller|sender|staff|student|supervisor|surgeon|teacher|technician|tenant|user"
)
# For the words of a column's name, in lower case.
_PERSONAL_COLUMN = re.compile(
    rf"^name$|(^| )(({_ROLE}) ?(name|number|no|code)|surname|e ?mail|address|"
    rf"(phone|telephone|mobile)( number)?)$"
)
_ROLE_COLUMN = re.compile(rf"(^| )({_ROLE})$")
_MAIL_FIELDS = {"from", "to", "cc", "bcc", "headers"}
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f", "0", "1", "unknown", "none"}
_TITLES_AND_GIVEN_NAMES = re.compile(
    r"(^|, )(mr|mrs|ms|miss|dr|prof|herr|frau|mme|sr|sra|"
    "aaron|adam|ahmed|aisha|alan|alex|alexander|ali|alice|amanda|amir|amy|ana|andrea|andreas|"
    "andrew|angela|ann|anna|anne|anthony|antonio|arjun|ashley|barbara|ben|benjamin|bob|boris|brian|"
    "carlos|carmen|carol|catherine|charles|chen|chris|christian|christopher|claire|claudia|daniel|"
    "david|deborah|diana|dmitri|donna|edward|elena|elizabeth|emily|emma|eric|eva|fatima|francesco|"
    "frank|gary|george|giovanni|hanna|hannah|hans|hassan|helen|henry|hiroshi|ibrahim|isabel|ivan|"
    "jack|jacob|james|jan|jane|jason|javier|jean|jeffrey|jennifer|jessica|joe|john|jonathan|jorge|"
    "jose|josé|joseph|joshua|juan|julia|julie|karen|kate|kenneth|kevin|kim|laura|li|linda|lisa|"
    "lucy|luis|manuel|marco|margaret|maria|maría|marie|mario|mark|martin|mary|matthew|mei|melissa|"
    "michael|michelle|miguel|mike|mohamed|mohammed|muhammad|nancy|natalia|nicholas|nicole|olga|"
    "oliver|olivia|omar|patricia|patrick|paul|pedro|peter|pierre|priya|rachel|rahul|raj|rebecca|"
    "richard|robert|ryan|sam|samuel|sandra|sara|sarah|scott|sergei|simon|sofia|sophie|stefan|"
    r"stephanie|stephen|steve|steven|susan|thomas|tim|timothy|tom|wang|wei|william|yuki|zhang)"
    r"([ ._]|$)",
    re.IGNORECASE,
)


def may_identify(table: Table, name: Name) -> bool:
    """Whether the column's name, the look of its levels or their small size suggests it."""
    coded = table.coded((name,))
    counts = np.bincount(coded.codes[coded.codes >= 0])
    codes = np.flatnonzero(counts)
    levels = [coded.levels[0][code] for code in codes.tolist()]
    if _ANSWERS.issuperset(str(level).lower() for level in levels):
        return False
    return (
        _are_entities(counts[codes], levels)
        or _is_named_for_people(name, levels)
        or _are_people(levels)
    )


def may_hold_names(name: Name) -> bool:
    """Whether a column of text is named as one of people or of their addresses."""
    return str(name).lower() in _MAIL_FIELDS or _is_named_for_people(name, [""])


def _are_entities(counts: Integers, levels: Sequence[Level]) -> bool:
    if len(levels) <= _MANY_LEVELS:
        return False
    rows_in_small_levels = counts[counts < _ROWS_OF_AN_ENTITY].sum()
    proper_names = sum(" " in str(level) and str(level).istitle() for level in levels)
    return bool(rows_in_small_levels > counts.sum() / 2) or proper_names > 0.9 * len(levels)


def _is_named_for_people(name: Name, levels: Sequence[Level]) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).lower().strip()
    if role := _ROLE_COLUMN.search(spaced):
        # The levels "First Owner" and "Second Owner" are kinds of owner.
        return not all(f" {role[2]}" in str(level).lower() for level in levels)
    return bool(spaced and has_identifier_name(name)) or bool(_PERSONAL_COLUMN.search(spaced))


def _are_people(levels: Sequence[Level]) -> bool:
    texts = [level for level in levels if isinstance(level, str)]
    people = sum("@" in text or bool(_TITLES_AND_GIVEN_NAMES.search(text)) for text in texts)
    return people >= _LEAST_FRACTION_NAMED * len(levels)
