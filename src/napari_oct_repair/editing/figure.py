"""The before-and-after figure of one slice, with a scale bar."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from ..arrays import Spacing
from ..atomic import replacing
from ..lines import runs
from .comparison import Comparison

FORMATS = ("png", "pdf", "svg", "tif", "tiff", "jpg", "jpeg", "eps")
DPI = 300
PANEL_INCHES = 3.4  # Two fill a journal's page.
MARGIN_INCHES, TITLE_INCHES = 0.12, 0.3
BAR_SHARE, BAR_INSET = 0.25, 0.05  # of the picture: the longest bar, and its distance from the edges
MARK_COLOUR, MARK_INCHES = "#d55e00", (0.02, 0.08)  # from the picture's edge


def before_and_after(shown: Comparison) -> Figure:
    """Two pictures in the same look. Marks at the edge of the second show the repaired lines."""
    (rows, columns), look = shown.before.shape, shown.look
    tallness = rows * shown.aspect / columns
    width = PANEL_INCHES / max(1, tallness / 2)
    height = width * tallness
    figure = Figure(figsize=(2 * width + 3 * MARGIN_INCHES, height + TITLE_INCHES + MARGIN_INCHES))
    figure.dpi = max(DPI, math.ceil(max(columns / width, rows / height)))  # A bitmap loses no pixels.
    colours = ListedColormap(look.colours).with_extremes(bad="black")
    for place, (title, image) in enumerate({"Before": shown.before, "After": shown.after}.items()):
        inches = MARGIN_INCHES + place * (width + MARGIN_INCHES), MARGIN_INCHES, width, height
        axes = figure.add_axes(tuple(np.divide(inches, np.tile(figure.get_size_inches(), 2))), title=title)
        axes.imshow(image, colours, PowerNorm(look.gamma, *look.limits, clip=True), aspect="auto", interpolation="none")
        axes.set_axis_off()
        axes.autoscale(False)
    _mark_lines(axes, shown.lines, shown.along_rows, width if shown.along_rows else height)
    _scale_bars(figure.axes[0], shown.spacing, (rows, columns), shown.aspect)
    return figure


def write_figure(figure: Figure, path: Path) -> None:
    """In the format that the suffix names."""
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise ValueError(f"The name of {path.name} must end in .png, .pdf, .svg, .tif, .jpg or .eps.")
    with replacing(path) as partial:
        figure.savefig(partial, format=kind, dpi=max(DPI, figure.dpi))


def _mark_lines(axes: Axes, lines: ArrayLike, along_rows: bool, line_inches: float) -> None:
    near, far = np.divide(MARK_INCHES, line_inches)
    _, starts, stops = runs(np.atleast_2d(np.asarray(lines)))
    for start, stop in zip(starts - 0.5, stops - 0.5, strict=True):
        if along_rows:
            axes.axhspan(start, stop, 1 + near, 1 + far, color=MARK_COLOUR, linewidth=0, clip_on=False)
        else:
            axes.axvspan(start, stop, -far, -near, color=MARK_COLOUR, linewidth=0, clip_on=False)


def _scale_bars(axes: Axes, spacing: Spacing, shape: tuple[int, ...], aspect: float) -> None:
    """One bar across, and one upright where the same bar would not serve for depth. Without a spacing, in pixels."""
    down, across = spacing
    line: dict[str, Any]
    words: dict[str, Any]
    line = {"color": "white", "linewidth": 2, "solid_capstyle": "butt", "transform": axes.transAxes}
    words = {"color": "white", "fontsize": 8, "xycoords": axes.transAxes, "textcoords": "offset points"}
    for style in (line, words):
        style["path_effects"] = [withStroke(linewidth=3.5 if style is line else 1.5, foreground="black")]
    if across or not down:
        share, label = _bar(across, shape[1])
        axes.plot([1 - BAR_INSET - share, 1 - BAR_INSET], [BAR_INSET] * 2, **line)
        axes.annotate(label, (1 - BAR_INSET - share / 2, BAR_INSET), (0, 4), ha="center", **words)
    if down and not (across and math.isclose(down / across, aspect, rel_tol=0.01)):
        share, label = _bar(down, shape[0])
        axes.plot([BAR_INSET] * 2, [BAR_INSET, BAR_INSET + share], **line)
        axes.annotate(label, (BAR_INSET, BAR_INSET + share / 2), (4, 0), va="center", **words)


def _bar(step: float | None, pixels: int) -> tuple[float, str]:
    """The share of a side that a bar of 1, 2 or 5 times a power of ten takes, and its label."""
    side = pixels * (step or 1)
    decade = 10 ** math.floor(math.log10(BAR_SHARE * side))
    length = max(digit * decade for digit in (1, 2, 5) if digit * decade <= BAR_SHARE * side)
    if not step:
        return length / side, f"{length:g} px"
    return length / side, f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"
