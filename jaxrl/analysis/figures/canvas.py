"""What all figures share: their size on the page, type, legend, caption and files."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from jaxrl.analysis.figures.palette import Pen, Pens

# Figures are made at the size they are printed at, so 8 points here is 8 points there.
COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
FONT, SMALL_FONT = 8, 7
CHARACTERS_PER_INCH = 17  # of the small font
LINE_INCHES = 0.125


def literal(text: str, width: int = 1000) -> str:
    """A label, wrapped, that matplotlib will not read as mathematics."""
    return textwrap.fill(text, width, break_on_hyphens=False).replace("$", r"\$")


def panels(
    titles: Sequence[str], height: float | None = None, most_columns: int = 4, wide: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with a panel for each title: one column of a paper wide, or both."""
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    width = PAGE_INCHES if wide or columns > 1 else COLUMN_INCHES
    height = height or min(2.4, 0.45 + 0.72 * width / columns)
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for ax, title in zip(axes, titles, strict=True):
        room = int(15 * width / columns)  # in characters
        size = FONT if len(title) <= 0.8 * room else SMALL_FONT - 0.5
        ax.set_title(literal(title, room), fontsize=size, pad=4)
        ax.tick_params(labelsize=SMALL_FONT, length=2.5, width=0.6, pad=2)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_linewidth(0.6)
        ax.grid(color="0.9", linewidth=0.5)
        ax.set_axisbelow(True)
        ax.xaxis.set_major_locator(MaxNLocator(6 if columns < 3 else 4, steps=[1, 2, 2.5, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes


def name_axes(axes: Sequence[Axes], x: str = "", y: str = "") -> None:
    """Name the axes along the left and bottom edges only."""
    for index, ax in enumerate(axes):
        columns = ax.get_gridspec().ncols  # type: ignore[union-attr]
        if x and index + columns >= len(axes):
            ax.set_xlabel(literal(x), fontsize=FONT, labelpad=2)
        if y and index % columns == 0:
            ax.set_ylabel(literal(y), fontsize=FONT, labelpad=2)


def count_steps(ax: Axes) -> None:
    """Ticks such as 5k and 1M."""

    def text(step: float, _: int) -> str:
        unit, suffix = (1e6, "M") if step >= 1e6 else (1e3, "k") if step >= 1e3 else (1, "")
        return f"{step / unit:g}{suffix}"

    ax.xaxis.set_major_formatter(FuncFormatter(text))


def line_with_band(
    ax: Axes, x: np.ndarray, estimate: Sequence[np.ndarray], pen: Pen, rivals: int
) -> None:
    """A line, and a band between two others that is fainter in a crowd."""
    center, low, high = estimate
    ax.fill_between(x, low, high, color=pen.colour, alpha=0.2 if rivals <= 4 else 0.08, lw=0)
    marker = "o" if np.isfinite(center).sum() == 1 else ""
    ax.plot(x, center, color=pen.colour, linestyle=pen.dashes, lw=1.1, marker=marker, ms=3)


def mark_divergence(ax: Axes, x: np.ndarray, pen: Pen) -> None:
    """Crosses along the bottom of a panel."""
    if len(x):
        floor = ax.get_xaxis_transform()
        ax.plot(x, np.full(len(x), 0.03), "x", color=pen.colour, ms=4, transform=floor)


def add_legend(figure: Figure, labels: Iterable[str], pens: Pens) -> None:
    """A legend above the panels, where it hides no data. The figure grows to hold it."""
    names = list(dict.fromkeys(labels))
    room = int(figure.get_figwidth() * CHARACTERS_PER_INCH)
    texts = [literal(name, room - 10) for name in names]
    most = max(1, room // (max(map(len, names)) + 8))
    rows = math.ceil(len(names) / most)
    legend = figure.legend(
        [Line2D([], [], color=pens[n].colour, linestyle=pens[n].dashes, lw=1.6) for n in names],
        ["."] * len(names),
        loc="outside upper center",
        ncols=math.ceil(len(names) / rows),
        fontsize=SMALL_FONT,
        frameon=False,
        handlelength=2.4,
        columnspacing=1.4,
    )
    # Set afterwards, since matplotlib drops an entry that starts with an underscore.
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)
    _grow(figure, rows + sum(text.count("\n") for text in texts), 1.2 * LINE_INCHES)


def add_caption(figure: Figure, text: str, drawn: bool) -> Figure:
    """Keep the caption as `figure.get_label()`, and write it under the panels if `drawn`."""
    figure.set_label(text)
    if drawn:
        wrapped = literal(text, int(figure.get_figwidth() * (CHARACTERS_PER_INCH + 1)))
        figure.supxlabel(wrapped, fontsize=SMALL_FONT - 0.5, color="0.3", x=0.015, ha="left")
        _grow(figure, wrapped.count("\n") + 1, LINE_INCHES)
    return figure


def _grow(figure: Figure, lines: int, inches: float) -> None:
    figure.set_figheight(figure.get_figheight() + lines * inches + 0.05)


def save(figure: Figure, path: str | PathLike[str] | BinaryIO, kind: str) -> None:
    """Write a "png" or a "pdf". The same figure gives the same bytes."""
    # Publishers refuse the default Type 3 fonts, and matplotlib has no argument for this.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(path, format=kind, dpi=220, metadata={"CreationDate": None})
