"""Figures as SVG to write into the page."""

import io
import re
import warnings
from collections.abc import Callable
from threading import Lock

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Half the page on a desk and all of it on a phone are both about this many inches.
WIDTH = 4.2
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.edgecolor": "#999999",
    "xtick.color": "#444444",
    "ytick.color": "#444444",
    "figure.facecolor": "none",
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# Groups are numbered alike in every figure, and ids must differ within a page.
_GROUP_ID = re.compile(r'(?<=<g) id="[^"]*"')
# matplotlib's settings belong to the whole process.
_drawing = Lock()


def svg(draw: Callable[[Axes], object], description: str, height: float = 3.5) -> Markup:
    """Draw in our own style, whatever the user's, without pyplot. Text stays selectable text."""
    output, salt = io.StringIO(), {"svg.hashsalt": description}
    with _drawing, style.context(["default", _STYLE | salt]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has the fonts
        figure = Figure((WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(output, format="svg", metadata=_NO_METADATA)
    body = output.getvalue().partition("<svg")[2].partition(">")[2]
    opening = Markup('<svg viewBox="0 0 {:.1f} {:.1f}" role="img" aria-label="{}">')
    return opening.format(72 * WIDTH, 72 * height, description) + Markup(_GROUP_ID.sub("", body))
