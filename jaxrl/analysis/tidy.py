"""Check a table of curves that comes without a manifest, and find its settings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxrl.analysis.group import is_physics
from jaxrl.analysis.spreadsheet import DIAGNOSTICS, LABELS, check_columns, column_name, is_blank
from jaxrl.errors import InputError
from jaxrl.storage.rows import FIRST, LAST

RUN = ["agent", "env", "seed"]
_FLAGS = {"true": 1, "yes": 1, "1": 1, "1.0": 1, "false": 0, "no": 0, "0": 0, "0.0": 0}


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with its required columns in their proper types. Errors cite the index."""
    frame = frame.rename(columns=column_name)
    check_columns(list(frame.columns))
    if frame.empty:
        raise InputError("it has no rows")
    for name in LABELS:
        _require(frame[name], frame[name].notna(), "a name")
        frame[name] = frame[name].astype(str)
        _refuse_respelling(frame[name].drop_duplicates())
    for name in ("seed", "step"):
        numbers = pd.to_numeric(frame[name], errors="coerce").astype(float)
        whole = numbers.between(0, 2**53) & (numbers % 1 == 0)
        _require(frame[name], whole, "a whole number from 0 to 2^53")
        frame[name] = numbers.astype(np.int64)
    returns = pd.to_numeric(frame["return"], errors="coerce").astype(float)
    unread = frame["return"][returns.isna()]
    _require(unread, is_blank(unread), "a number, written like the others")
    frame["return"] = returns
    if "diverged" in frame:
        flags = frame["diverged"].astype(str).str.lower().map(_FLAGS)
        _require(frame["diverged"], flags.notna() | frame["diverged"].isna(), "true or false")
        frame["diverged"] = flags == 1
    return frame


def _require(cells: pd.Series, valid: pd.Series, expected: str) -> None:
    if not valid.all():
        bad = cells[~valid]
        found = "empty" if pd.isna(bad.iloc[0]) else repr(str(bad.iloc[0]))
        raise InputError(f"{_place(bad, 0)}: {cells.name} is {found}, and must be {expected}")


def _refuse_respelling(labels: pd.Series) -> None:
    """A label typed in two ways would split one agent's runs without a word."""
    folded = labels.str.normalize("NFKC").str.casefold().str.strip(" .")
    if folded.duplicated().any():
        same = labels[folded == folded[folded.duplicated()].iloc[0]]
        raise InputError(
            f"clashing labels: {same.iloc[0]!r} ({_place(same, 0)}) and {same.iloc[1]!r} "
            f"({_place(same, 1)}); spell them alike, or give them different names"
        )


def _place(rows: pd.Series | pd.DataFrame, position: int) -> str:
    return f"{rows.index.name or 'row'} {rows.index[position]}"


def written_by_sweep(frame: pd.DataFrame) -> bool:
    return {"train_return", *LAST} <= set(frame.columns)


def find_settings(frame: pd.DataFrame, given: Sequence[str] | None = None) -> list[str]:
    """The columns that tell an agent's groups apart, as opposed to what its runs measured."""
    columns = list(frame.columns)
    extra = [name for name in columns if name not in (*FIRST, *DIAGNOSTICS, *LAST)]
    if given is not None:
        return [name for name in columns if name in given and name not in FIRST]
    if written_by_sweep(frame) and tuple(columns[:5]) == FIRST and columns[-1] == "diverged":
        return [name for name in columns[: columns.index("train_return")] if name in extra]
    runs = frame.groupby(RUN).ngroup()
    pairs = frame.groupby(list(LABELS)).ngroup()
    return [name for name in extra if _is_setting(frame[name], frame["step"], runs, pairs)]


def _is_setting(column: pd.Series, step: pd.Series, runs: pd.Series, pairs: pd.Series) -> bool:
    """A setting holds still while a run goes on, and several seeds share each of its values."""
    values = pd.factorize(column)[0]
    spans = step.groupby([pairs.to_numpy(), runs.to_numpy(), values]).agg(["min", "max"])
    if (spans["min"].groupby(level=1).max() > spans["max"].groupby(level=1).min()).any():
        return False
    choices = spans.index.droplevel(1).nunique()
    varies = choices > pairs.nunique() or is_physics(str(column.name))
    return varies and (2 * choices <= len(spans) or runs.nunique() == pairs.nunique())


def refuse_duplicates(frame: pd.DataFrame, settings: Sequence[str]) -> None:
    key = [*RUN, *settings, "step"]
    twice = frame[frame.duplicated(key, keep=False)]
    if len(twice):
        same = twice[twice.groupby(key, dropna=False, sort=False).ngroup().to_numpy() == 0]
        row = same.iloc[0]
        others = [n for n in same if n not in (*FIRST, *LAST) and same[n].nunique() > 1]
        hint = f"; if {others[0]} is a setting, say so with --settings" if others else ""
        raise InputError(
            f"{_place(same, 0)} and {_place(same, 1)} are duplicates: both are {row['agent']} on "
            f"{row['env']}, seed {row['seed']}, step {row['step']}{hint}"
        )
