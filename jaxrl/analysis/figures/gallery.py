"""Which figures a report holds."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure

from jaxrl.analysis.aggregate import Scores
from jaxrl.analysis.figures import grid, scores
from jaxrl.analysis.figures.curves import learning_curves
from jaxrl.analysis.figures.palette import drawable, pens_for
from jaxrl.analysis.group import Group
from jaxrl.analysis.spreadsheet import DIAGNOSTICS
from jaxrl.storage.rows import FIRST, LAST

MOST_DIAGNOSTICS, MOST_SETTINGS, MOST_HEAT_MAPS = 10, 8, 6


def gallery(
    groups: list[Group],
    contenders: list[Group],
    normalised: Mapping[str, Scores],
    caption: bool,
    **curve_style: Any,
) -> Iterator[tuple[str, str, Figure]]:
    """Each figure with its section and its name, one at a time to save memory."""
    # A label keeps its pen throughout, and so does an agent where one line stands for its grid.
    rivals = drawable(contenders)[0]
    pens = pens_for(rivals)
    pens |= {group.agent: pens[group.label] for group in reversed(rivals)}
    pens |= pens_for(drawable(groups)[0], pens)
    style: dict[str, Any] = {"caption": caption, "pens": pens}
    yield "curves", "curves", learning_curves(groups, **style, **curve_style)
    yield "final", "final", scores.final_intervals(contenders, **style)
    if normalised:
        yield "aggregates", "aggregates", scores.aggregate_intervals(normalised, **style)
        yield "aggregates", "profiles", scores.performance_profiles(normalised, **style)

    settings = grid.varied(groups)[:MOST_SETTINGS]
    for name in settings:
        if grid.varied_together(groups, [name]):
            yield "grid", f"sensitivity_{name}", grid.sensitivity(groups, name, **style)
    pairs = (p for p in itertools.combinations(settings, 2) if grid.varied_together(groups, p))
    for x, y in itertools.islice(pairs, MOST_HEAT_MAPS):
        yield "grid", f"heatmap_{x}_{y}", grid.heat_map(groups, x, y, caption=caption)

    for name in diagnostics(groups)[:MOST_DIAGNOSTICS]:
        figure = learning_curves(groups, name, **style, **curve_style)
        yield "diagnostics", f"diagnostic_{name}", figure


def diagnostics(groups: list[Group]) -> list[str]:
    """The columns that some run measured, the built-in ones first."""
    names = dict.fromkeys([*DIAGNOSTICS, *(name for group in groups for name in group.rows)])
    return [
        name
        for name in names
        if name not in (*FIRST, *LAST) and any(group.measured(name) for group in groups)
    ]
