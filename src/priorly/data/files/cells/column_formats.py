"""How the training files wrote each column. A schema keeps this for reading later files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class ColumnFormat:
    # Settles what a later file, perhaps of one row, leaves ambiguous.
    style: str = ""
    unit: str = ""
    # "percent" for 12%; "fraction" for numbers that all lie between -1 and 1.
    scale: str = ""
    missing: list[str] | None = None
    # The target's place among the columns, for files without a header.
    position: int | None = None

    @classmethod
    def of(cls, name: str, formats: Mapping[str, str]) -> "ColumnFormat":
        """Anything that `text` did not write counts as no column_format."""
        try:
            saved = json.loads(formats.get(name, "{}"))
            column_format = cls(
                **{part.name: saved[part.name] for part in fields(cls) if part.name in saved}
            )
            texts = [
                column_format.style,
                column_format.unit,
                column_format.scale,
                *(column_format.missing or ()),
            ]
        except (ValueError, TypeError):
            return cls()
        is_whole = all(isinstance(text, str) for text in texts)
        return (
            column_format if is_whole and isinstance(column_format.position, int | None) else cls()
        )

    def text(self) -> str:
        """Empty when there is nothing to remember."""
        parts = {name: value for name, value in vars(self).items() if value not in ("", None)}
        return json.dumps(parts) if parts else ""
