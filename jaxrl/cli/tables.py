"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxrl.analysis.overview import final_table
from jaxrl.storage.manifest import Manifest

_MOST_ROWS = 40


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))  # Text, so that labels are not markup
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def print_results(curves: pd.DataFrame, manifest: Manifest) -> None:
    """The final returns, and the runs that diverged."""
    table = final_table(curves, manifest)
    hidden = len(table) - _MOST_ROWS
    if hidden > 0:
        rank = table.groupby(["agent", "env"])["final_mean"].rank(ascending=False, method="first")
        table = table.loc[rank.sort_values(kind="stable").index[:_MOST_ROWS]].sort_index()
    labels = ["agent", "env", *manifest.swept]
    print_table(
        [*labels, "seeds", "step", "return", "95% interval", ""],
        (
            [
                *(_cell(row[name]) for name in labels),
                row["seeds"],
                "" if pd.isna(row["step"]) else f"{int(row['step']):,}",
                _cell(row["final_mean"], ".1f"),
                f"{row['final_low']:.1f} to {row['final_high']:.1f}" * pd.notna(row["final_low"]),
                _remark(row),
            ]
            for row in table.to_dict("records")
        ),
    )
    if hidden > 0:
        print(f"These are the best {_MOST_ROWS}; `jaxrl report` lists the other {hidden:,} too.")
    diverged = curves[curves["diverged"]].drop_duplicates([*labels, "seed"])
    for row in diverged.head(_MOST_ROWS).to_dict("records"):
        chosen = "".join(f", {k}={_cell(row[k])}" for k in manifest.swept if pd.notna(row[k]))
        print(
            f"Diverged by step {row['step']:,}: {row['agent']} on {row['env']}{chosen}, "
            f"seed {row['seed']}"
        )
    if len(diverged) > _MOST_ROWS:
        print(f"{len(diverged) - _MOST_ROWS:,} more runs diverged; curves.csv marks them.")


def _cell(value: object, style: str = "g") -> str:
    return "" if pd.isna(value) else format(value, style if isinstance(value, float) else "")


def _remark(row: dict[str, int]) -> str:
    remarks = [f"{row[name]} {name}" for name in ("diverged", "unfinished") if row[name]]
    return ", ".join(remarks + ["mean of the rest"] * (0 < row["diverged"] < row["seeds"]))
