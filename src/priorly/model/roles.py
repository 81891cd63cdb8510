"""What a model knows of its columns besides their kinds: copies, groups and dates."""

from dataclasses import dataclass
from functools import cached_property

from priorly.data.schema import Name, Names
from priorly.model.features.derived import Derived
from priorly.model.forms.base import Form
from priorly.model.model import Model

_CALENDAR_RULES = ("weekday", "hour", "season", "duration")
_MOST_READINGS = 2
# A reading of a date is worth naming with this many nats, and this fraction of the best one's.
_LEAST_NATS, _LEAST_FRACTION = 1e-3, 0.25


@dataclass(frozen=True)
class Roles:
    model: Model

    @cached_property
    def twins(self) -> list[Names]:
        """Groups of near copies. Where two findings disagree on a column, the larger decides."""
        found = [group for block in self.model.likelihoods for group in block.twins]
        groups: list[Names] = []
        taken: set[object] = set()
        for group in sorted(found, key=len, reverse=True):
            if taken.isdisjoint(group):
                groups.append(tuple(sorted(group, key=self.model.schema.positions.__getitem__)))
                taken.update(group)
        return groups

    @cached_property
    def sources(self) -> list[Names]:
        """Every column that is read, alone or with its twins, in the table's order."""
        twins_of = {name: group for group in self.twins for name in group}
        return list(dict.fromkeys(twins_of.get(name, (name,)) for name in self.model.schema.used))

    @cached_property
    def key(self) -> Name | None:
        """The column that names the groups. Its values identify people or things."""
        keys = (block.key for block in self.model.likelihoods)
        return next((key for key in keys if key is not None), None)

    @cached_property
    def keyless_memories(self) -> list[Form]:
        """The forms that remember groups by their ordinary columns, for want of a key."""
        blocks = (block for block in self.model.likelihoods if block.remembers_groups)
        return [block.form for block in blocks if block.columns != (self.key,)]

    @cached_property
    def date_information(self) -> dict[Derived, float]:
        """The nats that each weekday, hour, season and duration tells alone, most first."""
        found: dict[Derived, float] = {}
        for block in self.model.likelihoods:
            found |= block.derived_information(self.model.priors)
        readings = [feature for feature in found if feature.rule in _CALENDAR_RULES]
        return {feature: found[feature] for feature in sorted(readings, key=lambda f: -found[f])}

    def date_readings(self, name: Name) -> list[Derived]:
        """What the model makes of a column of dates, most telling first."""
        own = {f: nats for f, nats in self.date_information.items() if name in f.columns}
        least = max(_LEAST_NATS, _LEAST_FRACTION * max(own.values(), default=0))
        return [feature for feature, nats in own.items() if nats >= least][:_MOST_READINGS]
