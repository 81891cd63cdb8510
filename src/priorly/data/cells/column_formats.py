"""How the training files wrote each column. A schema keeps this for reading later files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class ColumnFormat:
    # Settles what a later file, perhaps of one row, leaves ambiguous.
    style: str = ""
    # The separator of the file in which a decimal mark was seen.
    separator: str = ""
    unit: str = ""
    # "percent" for 12%; "fraction" for numbers that all lie between -1 and 1.
    scale: str = ""
    missing: list[str] | None = None
    # The target's place among the columns, for files without a header.
    position: int | None = None

    @classmethod
    def of(cls, name: str, formats: Mapping[str, str]) -> "ColumnFormat":
        """Anything that `text` did not write counts as an unknown format."""
        if name not in formats:
            return cls()
        try:
            saved = json.loads(formats[name])
            known = {part.name: saved[part.name] for part in fields(cls) if part.name in saved}
            found = cls(**known)
            texts = [found.style, found.separator, found.unit, found.scale, *(found.missing or ())]
        except (ValueError, TypeError):
            return cls()
        are_texts = all(isinstance(text, str) for text in texts)
        return found if are_texts and isinstance(found.position, int | None) else cls()

    def text(self) -> str:
        """Empty when there is nothing to remember."""
        parts = {name: value for name, value in vars(self).items() if value not in ("", None)}
        return json.dumps(parts) if parts else ""

    def decimal_hints(self, separator: str, has_commas: bool) -> list[str]:
        """Decimal marks for numbers such as 1.234 and 1,234, the likeliest first.

        A file whose separator differs from training's was saved under other conventions, so what
        its separator shows comes first.
        """
        if separator == "," and self.separator != "," and not has_commas:
            return ["."]
        if separator == ";":
            return [] if self.separator == "," and self.style == "." else [self.style]
        # Where commas separate cells they do not mark decimals, and 1.234 is rarely a thousand.
        return [self.style, "."] if separator == "," or not has_commas else [self.style]
