"""From sources to a whole report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from jaxrl.analysis import aggregate, caveats, output, page, selection, tables
from jaxrl.analysis.compare import compare
from jaxrl.analysis.figures.curves import Band, check_style
from jaxrl.analysis.figures.gallery import gallery
from jaxrl.analysis.group import Group, by_task
from jaxrl.analysis.references import Reference, references_for, thresholds_for
from jaxrl.analysis.sources import Input, Source, combine, read
from jaxrl.analysis.summary import summary_table
from jaxrl.analysis.verdicts import headlines
from jaxrl.analysis.wording import listed

MOST_VERDICTS = 50  # shown; a random search over an environment's parameters has hundreds


@dataclass(frozen=True, repr=False)
class Findings:
    """What a report found. The four tables are its CSV files, and empty where they do not apply."""

    verdicts: dict[str, str]  # by environment
    caveats: list[str]
    summary: pd.DataFrame
    comparisons: pd.DataFrame
    aggregates: pd.DataFrame
    best_settings: pd.DataFrame
    groups: list[Group]  # for the functions in `jaxrl.analysis.figures`
    contenders: list[Group]  # the groups that were compared
    scores: dict[str, aggregate.Scores]  # normalised, for the figures across environments
    references: dict[str, Reference]

    def __repr__(self) -> str:
        return "\n".join([*list(self.verdicts.values())[:MOST_VERDICTS], *self.caveats])


def report(
    sources: Input | Sequence[Input],
    out: str | os.PathLike[str] | None = None,
    *,
    threshold: float | Mapping[str, float] | None = None,
    references: Mapping[str, tuple[float, float]] | None = None,
    band: Band = "interval",
    smooth: int = 1,
    seed_lines: bool = False,
    captions: bool = True,
    names: Sequence[str] = (),
    pool: bool = False,
    settings: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Findings:
    """Compare agents, and write figures, tables and `report.html` if there is an `out` folder.

    Args:
        sources: one or a list of: a sweep's results, its folder, a CSV file, a DataFrame.
        threshold: the return to count steps to, for all environments or by name.
        references: by environment, the returns that score 0 and 1.
        band: what the bands around learning curves show.
        smooth: how many evaluations the figures average over. No statistic is smoothed.
        seed_lines: also draw each seed's curve.
        captions: write each figure's caption into it.
        names: one for each source, added to its agents' labels.
        pool: accept a label in several tables as other seeds of the same experiment.
        settings: the columns of a table that are settings, if they are not to be inferred.
        decimal: the decimal mark of CSV files, where their numbers leave it open.
    """
    check_style(band, smooth)
    folder = None if out is None else Path(out).expanduser()
    if folder:
        output.check_folder(folder)
    loaded = read(sources, names, settings, decimal)
    findings = _analyse(loaded, combine(loaded, pool), threshold, references)
    if folder:
        files = _files(findings, loaded, captions, band=band, smooth=smooth, seed_lines=seed_lines)
        output.write(folder, files, [source.path for source in loaded if source.path])
    return findings


def _analyse(
    sources: list[Source],
    groups: list[Group],
    threshold: float | Mapping[str, float] | None,
    given_references: Mapping[str, tuple[float, float]] | None,
) -> Findings:
    tasks = list(by_task(groups))
    groups = [group for rivals in by_task(groups).values() for group in rivals]
    references = references_for(tasks, given_references)
    summary = summary_table(groups, thresholds_for(tasks, references, threshold))
    contenders = selection.contenders(groups)
    comparisons = compare(contenders)
    scores = aggregate.normalised(contenders, references) if len(references) > 1 else {}
    notes = [
        *caveats.about_runs(groups),
        *caveats.about_sources(sources),
        *caveats.about_contenders(contenders),
        *caveats.about_aggregates(tasks, references, scores),
    ]
    if len(tasks) > MOST_VERDICTS:
        notes.append(f"Verdicts are shown for {MOST_VERDICTS} of {len(tasks):,} environments.")
    return Findings(
        verdicts=headlines(contenders, comparisons),
        caveats=notes,
        summary=summary,
        comparisons=comparisons,
        aggregates=aggregate.aggregate_table(scores),
        best_settings=selection.best_settings(groups),
        groups=groups,
        contenders=contenders,
        scores=scores,
        references=references,
    )


def _files(
    found: Findings, sources: list[Source], captions: bool, **curve_style: Any
) -> dict[str, output.Content]:
    files: dict[str, output.Content] = {"summary.csv": found.summary}
    shown = tables.summary_tables(found.groups, found.summary)
    for name, frame, present in [
        ("comparisons", found.comparisons, tables.comparison_table),
        ("aggregates", found.aggregates, tables.aggregate_table),
        ("best_settings", found.best_settings, tables.best_settings_table),
    ]:
        if len(frame):
            files[f"{name}.csv"], shown[name] = frame, present(frame)
    for name, table in shown.items():
        files |= {f"{name}.md": table.markdown(), f"{name}.tex": table.latex()}

    figures = gallery(found.groups, found.contenders, found.scores, captions, **curve_style)
    pictures = page.pictures(figures)
    for picture in pictures:
        files |= {f"{picture.stem}.png": picture.png, f"{picture.stem}.pdf": picture.pdf}
    files["captions.txt"] = "".join(f"{p.stem}: {p.caption}\n" for p in pictures)

    agents = dict.fromkeys(group.agent for group in found.groups)
    envs = dict.fromkeys(group.env for group in found.groups)
    files["report.html"] = page.render(
        sources,
        title=f"{listed(agents, 4)} on {listed(envs, 3)}",
        verdicts=list(found.verdicts.items())[:MOST_VERDICTS],
        sentences={task: list(rows["verdict"]) for task, rows in found.comparisons.groupby("env")},
        caveats=found.caveats,
        tables=shown,
        pictures=pictures,
        captions_drawn=captions,
        references=found.references,
    )
    return files
