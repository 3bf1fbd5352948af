"""How the final return depends on one setting, or on two."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from jaxrl.analysis import intervals
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import Pen, Pens, pens_by_label
from jaxrl.analysis.group import Group, ranked, setting_text, task_name
from jaxrl.analysis.wording import number
from jaxrl.errors import InputError

MOST_VALUES = 12  # beyond this a setting was searched at random, and is drawn as dots
MOST_PANELS = 12
BEST_OF_REST = " Where other settings vary, the best of them is shown, which flatters it."


def varied(groups: list[Group]) -> list[str]:
    """The settings that take more than one value for some agent on some environment."""
    values = defaultdict(set)
    for group in groups:
        for name, value in group.settings.items():
            values[name, group.agent, group.env].add(value)
    return list(dict.fromkeys(name for (name, *_), seen in values.items() if len(seen) > 1))


def sensitivity(
    groups: list[Group], setting: str, *, caption: bool = True, pens: Pens | None = None
) -> Figure:
    """The final return against one setting: a line for each agent, a panel for each task."""
    found = _slices(groups, [setting])
    tasks = list(dict.fromkeys(task for task, _ in found))
    figure, axes = canvas.panels(tasks[:MOST_PANELS], most_columns=3)
    pens = pens_by_label({agent: agent for _, agent in found}, pens)
    for ax, task in zip(axes, tasks, strict=False):
        lines = {agent: _best(own, [setting]) for (t, agent), own in found.items() if t == task}
        places = _places(ax.xaxis, [key[0] for best in lines.values() for key in best], True)
        for agent, best in lines.items():
            _line(ax, {places[key[0]]: group for key, group in best.items()}, pens[agent])
    canvas.name_axes(axes, setting, "Final return")
    canvas.add_legend(figure, (agent for _, agent in found), pens)
    text = "Points: mean final return over seeds. Bars, where there is room: its 95% t interval."
    drawn = [group for own in found.values() for group in own]
    if any(group.diverged.any() for group in drawn):
        text += " ×: a run diverged, so the mean is of survivors; on the axis if there are none."
    return canvas.add_caption(figure, text + _remarks(found, [setting], len(tasks)), caption)


def heat_map(groups: list[Group], x: str, y: str, *, caption: bool = True) -> Figure:
    """The final return against two settings, with a panel for each agent and task."""
    found = _slices(groups, [x, y])
    titles = [f"{agent} on {task}" for task, agent in found]
    figure, axes = canvas.panels(titles[:MOST_PANELS], height=2.6, most_columns=2)
    for ax, own in zip(axes, found.values(), strict=False):
        figure.colorbar(_cells(ax, _best(own, [x, y])), ax=ax, pad=0.02).ax.tick_params(
            labelsize=canvas.SMALL_FONT
        )
        ax.set_xlabel(canvas.literal(x), fontsize=canvas.FONT)
        ax.set_ylabel(canvas.literal(y), fontsize=canvas.FONT)
    text = "Colour: mean final return over seeds, on each panel's own scale."
    if any(group.diverged.any() for own in found.values() for group in own):
        text += " ×: a run diverged, so there is no mean."
    return canvas.add_caption(figure, text + _remarks(found, [x, y], len(titles)), caption)


def varied_together(
    groups: list[Group], names: Sequence[str]
) -> dict[tuple[str, str], list[Group]]:
    """By task and agent, the groups among which all these settings vary."""
    found = defaultdict(list)
    for group in groups:
        if all(name in group.settings for name in names):
            rest = {name: value for name, value in group.settings.items() if name not in names}
            found[task_name(group.env, rest), group.agent].append(group)
    return {key: own for key, own in found.items() if set(names) <= set(varied(own))}


def _slices(groups: list[Group], names: Sequence[str]) -> dict[tuple[str, str], list[Group]]:
    if found := varied_together(groups, names):
        return found
    options = ", ".join(varied(groups)) or "none"
    raise InputError(f"no agent varies {' and '.join(names)}; the settings that vary: {options}")


def _best(groups: list[Group], names: Sequence[str]) -> dict[tuple[Any, ...], Group]:
    best: dict[tuple[Any, ...], Group] = {}
    for group in ranked(groups):
        best.setdefault(tuple(group.settings[name] for name in names), group)
    return best


def _remarks(found: dict[tuple[str, str], list[Group]], names: Sequence[str], panels: int) -> str:
    hidden = any(len(_best(own, names)) < len(own) for own in found.values())
    cut = f" Only the first {MOST_PANELS} of {panels:,} panels are drawn."
    return BEST_OF_REST * hidden + cut * (panels > MOST_PANELS)


def _places(axis: Axis, values: list[Any], to_scale: bool) -> dict[Any, float]:
    """Where each value goes on an axis: at its own size if it is a number, or evenly spaced."""
    numeric = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    # By length first, so that 64x64 comes before 256x256.
    ordered = sorted(set(values), key=None if numeric else lambda v: (len(str(v)), str(v)))
    few = len(ordered) <= MOST_VALUES
    scaled = numeric and (to_scale or not few)
    places = {value: value if scaled else index for index, value in enumerate(ordered)}
    if scaled and ordered[0] > 0 and ordered[-1] >= 8 * ordered[0]:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    if few or not scaled:
        names = [canvas.literal(setting_text(value, 4)) for value in ordered]
        crowded = axis is axis.axes.xaxis and sum(map(len, names)) > 20
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(list(places.values()), names, **(tilt if crowded else {}))
        axis.set_minor_locator(NullLocator())
    return places


def _line(ax: Axes, groups: dict[float, Group], pen: Pen) -> None:
    x = np.array(sorted(groups))
    center, low, high = np.array([intervals.mean(groups[place].final) for place in x]).T
    lost = np.array([groups[place].diverged.any() for place in x])
    if len(x) <= MOST_VALUES:
        ax.plot(x, np.where(lost, np.nan, center), color=pen.colour, linestyle=pen.dashes, lw=1.2)
        ax.vlines(x, low, high, color=pen.colour, lw=0.8)
    ax.plot(x[~lost], center[~lost], "o", color=pen.colour, ms=3 if len(x) <= MOST_VALUES else 1.8)
    ax.plot(x[lost], center[lost], "x", color=pen.colour, ms=4)
    canvas.mark_divergence(ax, x[lost & np.isnan(center)], pen)


def _cells(ax: Axes, best: dict[tuple[Any, ...], Group]) -> Any:
    """Squares for a grid and dots for a random search. Returns what the colour bar describes."""
    xs, ys = (list(values) for values in zip(*best, strict=True))
    squares = max(len(set(xs)), len(set(ys))) <= MOST_VALUES
    across, up = _places(ax.xaxis, xs, not squares), _places(ax.yaxis, ys, not squares)
    x, y = np.array([across[value] for value in xs]), np.array([up[value] for value in ys])
    lost = np.array([group.diverged.any() for group in best.values()])
    means = np.where(lost, np.nan, [intervals.mean(group.final).value for group in best.values()])
    ax.plot(x[lost], y[lost], "x", color="0.3", ms=4)
    if not squares:
        return ax.scatter(x, y, c=means, s=9, cmap="viridis", linewidths=0)
    table = np.full((len(up), len(across)), np.nan)
    table[y.astype(int), x.astype(int)] = means
    ax.grid(False)
    mesh = ax.pcolormesh(range(len(across)), range(len(up)), table, cmap="viridis")
    if len(across) <= 6:
        for column, row, value in zip(x[~lost], y[~lost], means[~lost], strict=True):
            ink = "black" if np.asarray(mesh.norm(value)) > 0.55 else "white"
            ax.text(column, row, number(value), ha="center", va="center", color=ink, size=6.5)
    return mesh
