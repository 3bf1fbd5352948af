"""`report.html`, and the pictures in it."""

import base64
import io
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import jinja2
from matplotlib.figure import Figure

from jaxrl.analysis.figures.canvas import save
from jaxrl.analysis.group import setting_text
from jaxrl.analysis.selection import grids
from jaxrl.analysis.sources import Source
from jaxrl.analysis.tables import MOST_ROWS
from jaxrl.analysis.wording import listed

PACKAGES = ("jaxrl", "numpy", "scipy", "pandas", "matplotlib")


@dataclass(frozen=True)
class Picture:
    section: str
    stem: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes

    @property
    def data(self) -> str:
        return base64.b64encode(self.png).decode()


def pictures(figures: Iterable[tuple[str, str, Figure]]) -> list[Picture]:
    made: dict[str, Picture] = {}
    for section, name, figure in figures:
        # A column's name becomes a file's, also where letter case is ignored.
        stem = re.sub(r"[^a-z0-9_]", "_", name.lower())[:80]
        while stem in made:
            stem += "_"
        png, pdf = io.BytesIO(), io.BytesIO()
        save(figure, png, "png")
        figure.set_layout_engine("none")  # keep the layout just found, which took half the time
        save(figure, pdf, "pdf")
        caption, inches = str(figure.get_label()), figure.get_figwidth()
        made[stem] = Picture(section, stem, caption, inches, png.getvalue(), pdf.getvalue())
    return list(made.values())


def render(sources: Sequence[Source], **parts: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxrl.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["pairs"] = _pairs
    versions = {"python": platform.python_version()} | {n: metadata.version(n) for n in PACKAGES}
    return templates.get_template("report.html").render(
        sources=[(source, _settings(source)) for source in sources], versions=versions, **parts
    )


def _settings(source: Source) -> list[dict[str, Any]]:
    """A row for each agent and task of a sweep. A swept setting lists its values."""
    rows = []
    for grid in grids(source.groups)[:MOST_ROWS]:
        if config := grid[0].config:
            swept = {
                name: listed(dict.fromkeys(setting_text(g.settings.get(name), 4) for g in grid), 6)
                for name in grid[0].settings
            }
            rows.append(
                {
                    "agent": grid[0].agent,
                    "env": grid[0].task,
                    "preset": config.preset or "own",
                    "settings": {"class": config.agent_class} | config.settings | swept,
                    "env_params": config.env_params,
                }
            )
    return rows


def _pairs(values: dict[str, Any]) -> str:
    return "; ".join(
        _pairs(value) if name == "packages" else f"{name} {setting_text(value, 6)}"
        for name, value in values.items()
    )
