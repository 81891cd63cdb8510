"""Remake docs/images by running the examples of the pages that show them."""

import contextlib
import doctest
import re
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from PIL import Image

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_examples(page: Path) -> None:
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        exec(doctest.script_from_examples(code) if language == "pycon" else code, names)
    pyplot.close("all")


def keep_small(picture: Path) -> None:
    colours = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    colours.save(DOCS / "images" / picture.name, optimize=True)


def main() -> None:
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in sorted(DOCS.rglob("*.md")):
            if "savefig(" in page.read_text():
                run_examples(page)
        for picture in Path().glob("*.png"):
            keep_small(picture)


if __name__ == "__main__":
    main()
