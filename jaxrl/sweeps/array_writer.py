"""Saves NumPy arrays with orbax, from any process.

Its own handler takes them to be alike in all processes, and silently writes only process 0's.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import tensorstore
from orbax.checkpoint import type_handlers
from orbax.checkpoint._src.serialization.tensorstore_utils import build_array_write_spec


class AnyProcessHandler(type_handlers.NumpyHandler):
    async def serialize(self, values: Sequence[Any], infos: Sequence[Any], args: Any = None) -> Any:
        # All writes end before an error is raised: a late one would find its event loop closed.
        outcomes = await asyncio.gather(*map(_write, values, infos, args), return_exceptions=True)
        for error in filter(None, outcomes):
            raise error
        return []  # nothing is left to wait for


async def _write(value: np.ndarray, info: Any, arg: Any) -> None:
    await info.await_path_creation()
    spec = build_array_write_spec(
        info,
        arg,
        global_shape=value.shape,
        local_shape=value.shape,
        dtype=value.dtype,
        use_ocdbt=info.is_ocdbt_checkpoint,
        process_index=jax.process_index() if info.is_ocdbt_checkpoint else None,
    )
    store = await tensorstore.open(spec.json, create=True, open=True, context=info.ts_context)
    await store.write(value, can_reference_source_data_indefinitely=True)
