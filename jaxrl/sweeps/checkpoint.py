"""Saving and restoring a part's states with orbax. Arrays have a leading axis over its runs."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxrl.errors import InputError, StorageError
from jaxrl.storage import seals
from jaxrl.storage.folder import PartFolder
from jaxrl.training.loop import Learned, RunState

_PACKED_BYTES, _CHUNK_BYTES = 2**28, 2**24


def save(folder: PartFolder, step: int, state: RunState, keep_replay: bool = True) -> None:
    """The checkpoint appears whole or not at all."""
    draft = folder.path / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    items = {seals.POLICY: state.learned, seals.TRAINING: state.replace(learned=None)}
    try:
        draft.mkdir()
        if not keep_replay:
            del items[seals.TRAINING]
            seals.drop_replay(draft)
        for name, tree in items.items():
            _write(draft / name, tree)
            seals.seal(draft / name)
        shutil.rmtree(folder.checkpoint(step), ignore_errors=True)
        draft.rename(folder.checkpoint(step))
    except (OSError, ValueError) as error:  # orbax's store reports a full disk as a ValueError
        shutil.rmtree(draft, ignore_errors=True)
        full = "No space left" in str(error) or "quota" in str(error)
        cause = "the disk is full" if full else str(error)[:200]
        raise StorageError(f"cannot save in {folder.path}: {cause}") from error


def _write(item: Path, tree: Any) -> None:
    from orbax.checkpoint import SaveArgs

    arrays = _named(tree)
    # Packing arrays into a few files holds a copy of them all, so large ones go chunk by chunk.
    packed = sum(array.nbytes for array in arrays.values()) <= _PACKED_BYTES
    chunks = dict.fromkeys(arrays, SaveArgs(chunk_byte_size=_CHUNK_BYTES))
    with _quiet():
        _checkpointer(packed).save(item, arrays, save_args=chunks)
    # It notes the absolute path there, which a folder that gets shared should not give away.
    for marker in item.glob("commit_success.txt"):
        marker.write_text("")


def restore(checkpoint: Path, shapes: RunState, runs: int) -> RunState:
    """The replay comes back as large as it was, whatever `shapes` says."""
    rest = _restore(checkpoint / seals.TRAINING, shapes.replace(learned=None), runs)
    return rest.replace(learned=restore_policy(checkpoint, shapes.learned, runs))


def restore_policy(checkpoint: Path, shapes: Learned, runs: int) -> Learned:
    return _restore(checkpoint / seals.POLICY, shapes, runs)


def _restore(item: Path, shapes: Any, runs: int) -> Any:
    with _quiet():
        stored = _checkpointer().restore(item)
    wanted = _named(shapes)
    for name in sorted(stored.keys() | wanted.keys()):
        have: Any = stored[name].shape if name in stored else "absent"
        need: Any = (runs, *wanted[name].shape) if name in wanted else "absent"
        resized = name == "ring-rows" and have[::2] == need[::2]
        if have != need and not resized:
            raise InputError(f"{item} does not fit these runs: {name} is {have}, not {need}")
    return jax.tree.map_with_path(
        lambda path, x: stored[_name(path)] if x.size else np.zeros((runs, *x.shape), x.dtype),
        shapes,
    )


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """orbax logs a traceback of each error that it also raises, and warns of unused features."""
    log = logging.getLogger("absl")
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


def _named(tree: Any) -> dict[str, Any]:
    # Flat names keep Python's classes out of the format. orbax refuses empty arrays.
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree) if leaf.size}


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


@functools.cache
def _checkpointer(packed: bool = True) -> Any:
    import orbax.checkpoint as ocp

    from jaxrl.sweeps.array_writer import AnyProcessHandler

    # Each process of a multi-host job saves its own parts, and waits for no other.
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(me, {me}, f"jaxrl-{me}")
    handler = ocp.PyTreeCheckpointHandler(
        use_ocdbt=packed,
        use_compression=False,
        multiprocessing_options=alone,
        type_handler_registry=ocp.type_handlers.create_type_handler_registry(
            (np.ndarray, AnyProcessHandler())
        ),
    )
    return ocp.Checkpointer(handler, multiprocessing_options=alone)
