"""Read a CSV file of curves as people and spreadsheets save it."""

import csv
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.errors import InputError
from jaxrl.storage.rows import FIRST, LAST
from jaxrl.storage.tables import unescape

DIAGNOSTICS = ("train_return", "q_mean", "alpha_mean", "entropy", "critic_loss", "actor_loss")
LABELS = ("agent", "env")
MARKS = (".", ",")
_NO_NUMBER = ("", "nan", "-nan", "na", "n/a", "#n/a", "#num!", "null", "none")
_HEADER_WITHIN = 50  # lines
_SAMPLE_ROWS = 20_000


def read_csv(path: Path, decimal: str | None = None) -> pd.DataFrame:
    """The rows under the header, indexed by their line in the file."""
    if decimal not in (None, *MARKS):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    try:
        line, separator, names = _header(path)
        layout = (path, line, separator, names)
        sample = _rows(*layout, dtype=str, nrows=_SAMPLE_ROWS)
        marks = [decimal] if decimal else _decimal_marks(sample, separator)
        text = [index for index, name in enumerate(names) if name in LABELS]
        frame = _rows(*layout, dtype=dict.fromkeys(text, str), decimal=marks[0])
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(str(error).split("error: ")[-1].strip()) from None
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = _cells(frame[name], [] if name in LABELS else marks)
    return frame.dropna(how="all")


def column_name(cell: object) -> str:
    """The names that a report knows may come in any letter case."""
    name = unescape(str(cell).strip())
    return name.lower() if name.lower() in (*FIRST, *DIAGNOSTICS, *LAST) else name


def check_columns(names: list[str]) -> None:
    if missing := [name for name in FIRST if name not in names]:
        absent = ", ".join(map(repr, missing))
        raise InputError(f"it has no column named {absent}; curves need {', '.join(FIRST)}")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"it has two columns named {twice[0]!r}")


def _header(path: Path) -> tuple[int, str, list[str]]:
    """The line and separator that give most of the required names. A title may come first."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(itertools.islice(file, _HEADER_WITHIN))
    if not lines:
        raise InputError("it is empty")
    readings = [
        (number, separator, [column_name(cell) for cell in cells])
        for number, line in enumerate(lines, 1)
        for separator in ",;\t|"
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    best = max(readings, key=lambda reading: len(set(FIRST) & set(reading[2])))
    check_columns(best[2])
    return best


def _rows(path: Path, line: int, separator: str, names: list[str], **options: Any) -> pd.DataFrame:
    # One column too many catches rows that are too long, which pandas would shift or cut.
    spare = len(names)
    frame = pd.read_csv(
        path,
        sep=separator,
        encoding="utf-8-sig",
        skiprows=line,
        names=range(spare + 1),
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        keep_default_na=False,  # an agent may be called NA
        na_values={i: [""] if n in LABELS else ["", "nan"] for i, n in enumerate([*names, ""])},
        **options,
    )
    too_long = frame[spare].notna().to_numpy() | (not isinstance(frame.index, pd.RangeIndex))
    if too_long.any():
        raise InputError(
            f"line {line + 1 + too_long.argmax()} has more cells than the header; "
            f"put quotes around a cell that holds {separator!r}"
        )
    named = {index: name for index, name in enumerate(names) if name}
    frame = frame[list(named)].rename(columns=named)
    return frame.set_axis(pd.RangeIndex(line + 1, line + 1 + len(frame), name="line"))


def _decimal_marks(sample: pd.DataFrame, separator: str) -> list[str]:
    """The decimal marks that fit the steps and the returns, the likelier first."""
    cells = pd.concat([sample["step"], sample["return"]]).dropna().str.strip()
    point, comma = (_numbers(cells, mark) for mark in MARKS)
    only_point, only_comma = point.notna() & comma.isna(), comma.notna() & point.isna()
    if only_point.any() or only_comma.any():
        return ["."] if only_point.sum() >= only_comma.sum() else [","]
    differing = cells[point.notna() & (point != comma)]
    if differing.empty:
        return list(MARKS)
    if separator == "," and "." in differing.iloc[0]:
        return ["."]
    raise InputError(
        f"line {differing.index[0]}: {differing.iloc[0]!r} could be a decimal or a thousand; "
        "give the decimal mark with --decimal . or --decimal ,"
    )


def _cells(column: pd.Series, marks: list[str]) -> pd.Series:
    """A column that pandas left as text: numbers where they are, and clean text elsewhere."""
    codes, distinct = pd.factorize(column)
    text = pd.Series([unescape(str(cell).strip()) for cell in distinct], dtype=object)
    cells = text.where(text != "")
    if marks and len(text):
        numbers = max((_numbers(text, mark) for mark in marks), key=pd.Series.count)
        numeric = numbers.notna() | text.str.lower().isin(_NO_NUMBER)
        cells = numbers if numeric.all() and numbers.notna().any() else cells
        cells = cells.where(numbers.isna(), numbers)
    # A missing cell has the code -1, and so takes the NaN at the end.
    return pd.Series(np.append(cells.to_numpy(), np.nan)[codes], index=column.index)


def _numbers(text: pd.Series, mark: str) -> pd.Series:
    """NaN for what is not a number. Thousands may be grouped, but only in threes."""
    grouping = "[\\s'’" + ("," if mark == "." else ".") + "]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    pattern = rf"[-+]?(?:(?=[{mark}]?\d){whole}(?:[{mark}]\d*)?(?:e[-+]?\d+)?|inf(?:inity)?)"
    text = text.astype(object).str.replace("−", "-")
    valid = text.str.fullmatch(pattern, case=False).astype(bool)
    plain = text.where(valid, "nan").str.replace(grouping, "", regex=True).str.replace(",", ".")
    return plain.astype(float)


def is_blank(cells: pd.Series) -> pd.Series:
    """Whether each cell is one of the usual ways to write that there is no number."""
    return cells.isna() | cells.astype(str).str.lower().isin(_NO_NUMBER)
