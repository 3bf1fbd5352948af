"""The tables as people read them, and their Markdown and LaTeX."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxrl.analysis.aggregate import STATISTICS
from jaxrl.analysis.group import Group, ranked
from jaxrl.analysis.selection import grids
from jaxrl.analysis.wording import number, p_value

MOST_ROWS = 200
Row = Mapping[str, Any]

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, a bare [ or * would be read as that command's option.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "–": "--",
}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    names: int  # how many columns on the left hold names and not numbers
    note: str

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(map(markdown_text, cells)) + " |"

        rule = "|" + "---|" * self.names + "--:|" * (len(self.header) - self.names)
        return "\n".join([line(self.header), rule, *map(line, self.rows), "", self.note, ""])

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            texts = ["".join(_LATEX.get(c, c) for c in " ".join(cell.split())) for cell in cells]
            numbers = [re.sub(r"(?<![\w-])-(?=\d)", "$-$", text) for text in texts[self.names :]]
            return " & ".join([*texts[: self.names], *numbers]) + r" \\"

        columns = "l" * self.names + "r" * (len(self.header) - self.names)
        head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(self.header), r"\midrule"]
        foot = [r"\bottomrule", r"\end{tabular}", ""]
        return "\n".join([f"% Needs booktabs. {self.note}", *head, *map(line, self.rows), *foot])


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. A bracket matters only if a link could follow it."""
    return re.sub(r"([\\`*_<>|&$~]|(?<=\])[(\[])", r"\\\1", " ".join(text.split()))


def _table(
    rows: Sequence[Row], columns: Mapping[str, Callable[[Row], Any]], names: int, note: str
) -> Table:
    if len(rows) > MOST_ROWS:
        note += f" These are {MOST_ROWS} of {len(rows):,} rows; the CSV file has them all."
    cells = [[str(cell(row)) for cell in columns.values()] for row in rows[:MOST_ROWS]]
    return Table(list(columns), cells, names, note)


def _estimate(name: str, bounds: str = "", survivors: str = "") -> Callable[[Row], str]:
    """A cell such as 3.1 [2.0, 4.2], with a dagger if the count in `survivors` is not 0."""

    def word(value: float) -> str:
        return {math.inf: "never", -math.inf: "diverged"}.get(value) or number(value)

    def cell(row: Row) -> str:
        low, high = row[f"{bounds or name}_low"], row[f"{bounds or name}_high"]
        text = word(row[name])
        if math.isfinite(row[name]) and not (math.isnan(low) or math.isnan(high)):
            text += f" [{word(low)}, {word(high)}]"
        return text + ("†" if survivors and row[survivors] and math.isfinite(row[name]) else "")

    return cell


def _runs(row: Row) -> str:
    losses = [f"{row[kind]} {kind}" for kind in ("diverged", "unfinished") if row[kind]]
    return f"{row['seeds']} ({', '.join(losses)})" if losses else str(row["seeds"])


def _peak(row: Row) -> str:
    if math.isnan(row["best_mean"]):
        return "–"
    digits = ".2f" if 1 <= abs(row["best_mean"]) < 1e9 else ".3g"
    return f"{row['best_mean']:{digits}} ± {row['best_std']:{digits}}" + "†" * bool(row["diverged"])


def _dagger(rows: Sequence[Row]) -> str:
    note = " † Over the runs that had not diverged by then, which flatters it."
    return note if any(row["diverged"] for row in rows) else ""


def summary_tables(groups: list[Group], summary: pd.DataFrame) -> dict[str, Table]:
    """The final returns, and how fast they came. `summary` has a row for each of `groups`."""
    records = dict(zip(groups, summary.to_dict("records"), strict=True))
    order = "" if len(groups) <= MOST_ROWS else " Each agent's best settings come first."
    if order:
        place = {group: n for grid in grids(groups) for n, group in enumerate(ranked(grid))}
        groups = sorted(groups, key=place.__getitem__)
    rows = [records[group] | {"env": group.task, "agent": group.label} for group in groups]
    names: dict[str, Callable[[Row], Any]] = {
        "Environment": lambda row: row["env"],
        "Agent": lambda row: row["agent"],
        "Seeds": _runs,
    }
    final = names | {
        "Step": lambda row: f"{row['step']:,}",
        "Mean": _estimate("final_mean", "final", "diverged"),
        "SD": lambda row: number(row["final_std"]),
        "Median": _estimate("final_median"),
        "IQM": _estimate("final_iqm"),
        "Peak": _peak,
    }
    speed = names | {
        "Area, mean": _estimate("auc_mean", "auc", "diverged"),
        "Area, IQM": _estimate("auc_iqm"),
    }
    speed_note = "Area is the mean height of a run's curve, up to its own last step."
    if "threshold" in summary:
        speed |= {
            "Threshold": lambda row: number(row["threshold"]),
            "Never reached": lambda row: f"{row['never_reached']:.0f}".replace("nan", "–"),
            "Steps to it, median": _estimate("steps_median"),
        }
        speed_note += " A diverged run counts as never reaching the threshold."
    final_note = (
        "Return at the last evaluation, with 95% intervals in brackets. SD is the spread across "
        "seeds. Peak is the highest point of the mean curve ± the population deviation there."
    )
    return {
        "summary": _table(rows, final, 2, final_note + _dagger(rows) + order),
        "speed": _table(rows, speed, 2, speed_note + _dagger(rows) + order),
    }


def comparison_table(comparisons: pd.DataFrame) -> Table:
    columns: dict[str, Callable[[Row], Any]] = {
        "Environment": lambda row: row["env"],
        "Ahead": lambda row: row["first"],
        "Behind": lambda row: row["second"],
        "Test": lambda row: "–" if math.isnan(row["p"]) else row["test"],
        "Step": lambda row: f"{row['step']:,}",
        "Difference": _estimate("difference"),
        "P(improvement)": lambda row: number(row["prob_improvement"]),
        "p (Holm)": lambda row: p_value(row["p_holm"]),
        "Different": lambda row: (
            "–" if math.isnan(row["p"]) else "yes" if row["different"] else "no"
        ),
    }
    note = (
        "Each interval is a 95% interval on its own, while p is corrected for all the pairs. "
        "Where a run diverged there is no difference of means, and the test is on ranks."
    )
    return _table(comparisons.to_dict("records"), columns, 4, note)


def aggregate_table(aggregates: pd.DataFrame) -> Table:
    rows = aggregates.to_dict("records")
    columns: dict[str, Callable[[Row], Any]] = {
        "Agent": lambda row: row["agent"],
        "Environments": lambda row: row["envs"],
        "Runs": lambda row: _runs(
            {**row, "seeds": row["runs"] + row["left_out"], "unfinished": row["left_out"]}
        ),
    }
    for name, title in STATISTICS.items():
        columns[title] = _estimate(name, survivors="diverged" if name == "mean" else "")
    note = "Normalised final scores, with 95% stratified bootstrap intervals in brackets."
    return _table(rows, columns, 1, note + _dagger(rows))


def best_settings_table(best: pd.DataFrame) -> Table:
    rows = best.to_dict("records")
    columns: dict[str, Callable[[Row], Any]] = {
        "Environment": lambda row: row["task"],
        "Best setting": lambda row: row["label"],
        "Out of": lambda row: f"{row['settings_tried']:,}",
        "Choosing seeds": lambda row: _runs(
            {"seeds": row["choosing_seeds"], "diverged": row["choosing_diverged"], "unfinished": 0}
        ),
        "Mean on them": lambda row: number(row["choosing_mean"]),
        "Held-out seeds": _runs,
        "Held-out mean": _estimate("final_mean", "final", "diverged"),
    }
    note = "Quote the held-out mean: the seeds that chose a setting flatter it."
    return _table(rows, columns, 2, note + _dagger(rows))
