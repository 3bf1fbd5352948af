"""The files of a sweep's folder, and the locks that keep two writers apart."""

import contextlib
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock
import numpy as np

from jaxrl.errors import InputError, StorageError
from jaxrl.storage.manifest import Manifest
from jaxrl.storage.rows import Rows, to_curves
from jaxrl.storage.tables import write_atomic, write_csv

if TYPE_CHECKING:
    import pandas as pd


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    def holds_sweep(self) -> bool:
        return (self.path / "sweep.json").is_file()

    def manifest(self) -> Manifest:
        if not self.holds_sweep():
            raise InputError(f"{self.path} is not a sweep's folder: it has no sweep.json")
        try:
            return Manifest.from_json((self.path / "sweep.json").read_text(encoding="utf-8"))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"cannot open {self.path / 'sweep.json'}: {error}") from error

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomic(self.path / "sweep.json", manifest.to_json())

    def part(self, index: int) -> "PartFolder":
        return PartFolder(self.path / "parts" / f"{index:05d}")

    def curves(self) -> "pd.DataFrame":
        """The newest rows of every part, also while the sweep is running."""
        manifest = self.manifest()
        return to_curves((self.part(i).rows() for i in range(len(manifest.parts))), manifest)

    def gather(self) -> "pd.DataFrame":
        """Bring `curves.csv` up to date. Jobs take turns, so the last writer saw every row."""
        with filelock.FileLock(self.path / ".gather.lock"):
            curves = self.curves()
            write_csv(curves, self.path / "curves.csv")
        return curves

    def machines(self) -> list[dict[str, Any]]:
        files = sorted((self.path / "machines").glob("*.json"))
        return [json.loads(file.read_text(encoding="utf-8")) for file in files]

    def add_machine(self, machine: dict[str, Any]) -> None:
        text = json.dumps(machine, indent=1, sort_keys=True)
        (self.path / "machines").mkdir(exist_ok=True)
        name = hashlib.sha256(text.encode()).hexdigest()[:12]
        write_atomic(self.path / "machines" / f"{name}.json", text)

    def check_usable(self) -> None:
        """Refuse a path that holds other work, or where nothing can be written."""
        nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"cannot write to {self.path}: {nearest} is a file")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"cannot write to {self.path}: {nearest} is not writable")
        if nearest == self.path and not self.holds_sweep():
            ours = (".lock", ".sweep.json.")  # left by a start that was killed
            other = [file.name for file in self.path.iterdir() if not file.name.startswith(ours)]
            if other:
                raise InputError(
                    f"{self.path} holds other work ({min(other)}); choose a new or empty folder"
                )

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Held by the one process that plans, and in a local sweep also trains."""
        self.check_usable()
        with _locked(self.path):
            yield

    def is_locked(self) -> bool:
        return _is_locked(self.path)


class PartFolder:
    """One part's files. Only the holder of its lock writes them."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def lock(self) -> contextlib.AbstractContextManager[None]:
        return _locked(self.path)

    def is_locked(self) -> bool:
        return _is_locked(self.path)

    def rows(self) -> Rows:
        file = self.path / "rows.npz"
        if not file.exists():
            return {}
        try:
            with np.load(file, allow_pickle=False) as arrays:
                return dict(zip(arrays["names"].tolist(), arrays["columns"], strict=True))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise StorageError(
                f"{file} is damaged ({error}); remove {self.path} to train its runs again"
            ) from error

    def write_rows(self, rows: Rows) -> None:
        content = io.BytesIO()
        np.savez(content, names=list(rows), columns=np.array(list(rows.values()), dtype=float))
        write_atomic(self.path / "rows.npz", content.getvalue())

    def checkpoint(self, step: int) -> Path:
        return self.path / f"step-{step}"

    def saved_steps(self) -> list[int]:
        """The steps that have a checkpoint, newest first."""
        names = (path.name.removeprefix("step-") for path in self.path.glob("step-*"))
        return sorted((int(name) for name in names if name.isdecimal()), reverse=True)


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    # The system releases the lock when its process dies, so a killed sweep leaves none behind.
    lock = filelock.FileLock(directory / ".lock", thread_local=False)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0.5)  # long enough to outlast a look by `jaxrl status`
    except filelock.Timeout:
        raise InputError(f"another process is working in {directory}") from None
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _is_locked(directory: Path) -> bool:
    file = directory / ".lock"
    if not os.access(file, os.W_OK):
        return False
    try:
        with filelock.FileLock(file, timeout=0):
            return False
    except filelock.Timeout:
        return True
