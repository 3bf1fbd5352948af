"""Writing files so that a reader never sees half of one, and CSV cells that stay text."""

import os
import re
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from jaxrl.errors import StorageError

if TYPE_CHECKING:
    import pandas as pd

# Spreadsheets run a cell that starts with = + - or @, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step: after a crash it holds the old content or the new."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    frame = frame.rename(columns=lambda name: escape(str(name)))
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        cells = {cell: escape(cell) for cell in frame[name].unique() if isinstance(cell, str)}
        changed = {cell: safe for cell, safe in cells.items() if safe != cell}
        if changed:
            frame[name] = frame[name].astype(object).replace(changed)
    write_atomic(Path(path), frame.to_csv(index=False, lineterminator="\n"))
