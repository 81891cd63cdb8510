"""Putting a suite's output between its markers in docs/benchmarks.md."""

import os
import platform
import re
import sys
from importlib.metadata import version
from io import StringIO
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
LIBRARIES = "NumPy", "Numba", "Polars", "scikit-learn"


class Recording(StringIO):
    """Keeps what is printed, and shows it too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


def machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"{os.cpu_count()} cores ({get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}."
    )


def write_section(name: str, content: str) -> None:
    section = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text, count = section.subn(lambda _: f"\n{content.strip()}\n\n", PAGE.read_text(), count=1)
    if not count:
        print(f"{PAGE.name} has no section for {name}, so it is not written.", file=sys.stderr)
    PAGE.write_text(text)
