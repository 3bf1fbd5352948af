"""Write a report's files without touching anything that a report did not write."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from jaxrl.errors import InputError, StorageError
from jaxrl.storage.folder import Folder
from jaxrl.storage.tables import write_atomic, write_csv

# The names of the files that the last report wrote, and that the next may therefore replace.
LEDGER = ".report.json"
Content: TypeAlias = str | bytes | pd.DataFrame


def check_folder(out: Path) -> None:
    if Folder(out).holds_sweep():
        raise InputError(f"{out} is a sweep's own folder; choose another, such as {out / 'report'}")
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write to {out}: {nearest} is not a writable folder")


def write(out: Path, files: Mapping[str, Content], inputs: Iterable[Path]) -> None:
    """Replace the report in `out`, and remove those of its old files that the new one lacks."""
    present = {path.name for path in out.iterdir()} if out.exists() else set()
    earlier = present & _ledger(out / LEDGER)
    read = {path.resolve() for path in inputs}
    for name in sorted(earlier | (present & set(files))):
        if (out / name).resolve() in read:
            raise InputError(
                f"the report would overwrite its input {out / name}; choose another --out"
            )
        if name not in earlier:
            raise InputError(
                f"{out / name} exists and is not from a report; move it or choose another --out"
            )
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name in earlier - set(files):
            (out / name).unlink()
        write_atomic(out / LEDGER, json.dumps(sorted(files)))
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                write_csv(content, out / name)
            else:
                write_atomic(out / name, content)
    except OSError as error:
        raise StorageError(f"cannot write the report to {out}: {error.strerror}") from error


def _ledger(path: Path) -> set[str]:
    try:
        return set(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return set()
