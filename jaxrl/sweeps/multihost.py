"""One sweep in all processes of a `jax.distributed` job, each on its own devices.

The processes exchange a few short texts through JAX's coordinator, and all else through the
folder. No array passes between them.
"""

import contextlib
import hashlib
import itertools
import json
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax

# The public barriers are collectives on the devices, which time out during a long wait.
from jax._src.distributed import global_state

from jaxrl import values
from jaxrl.errors import InputError, Interrupted, JobError, StorageError
from jaxrl.storage.folder import Folder
from jaxrl.sweeps import jobs, launch, memory
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.plan import Plan, make_plan
from jaxrl.sweeps.request import Request
from jaxrl.sweeps.watch import Callback

log = logging.getLogger("jaxrl")

_ROUNDS = itertools.count()
_BARRIER_MS = 60_000


@contextlib.contextmanager
def joined(coordinator: str | None, processes: int | None, process_id: int | None) -> Iterator[int]:
    """Start `jax.distributed`. Given nothing, JAX asks the TPU pod or the scheduler."""
    given = [value is not None for value in (coordinator, processes, process_id)]
    if any(given):
        if not all(given):
            raise InputError("give all of --coordinator, --processes and --process-id, or none")
        host, _, port = str(coordinator).rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise InputError(f"the coordinator must be HOST:PORT, not {coordinator!r}")
        values.read("processes", processes, int, "[1, inf)")
        values.read("process-id", process_id, int, f"[0, {processes})")
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    detection = "deactivate" if any(given) else None
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, cluster_detection_method=detection
        )
    except ValueError as error:
        raise InputError(
            f"JAX finds no cluster ({error}); give --coordinator, --processes and --process-id"
        ) from error
    try:
        yield jax.process_index()
    except (InputError, Interrupted, JobError, StorageError):
        jax.distributed.shutdown()  # together, or JAX aborts the others before they say why
        raise


def check_started() -> None:
    if not jax.distributed.is_initialized():
        raise InputError("call jax.distributed.initialize() before a distributed sweep")


def run(
    request: Request,
    folder: Folder,
    announce: Callable[[Plan], None],
    callback: Callback | None,
    progress: bool,
) -> Plan:
    """Process 0 plans and gathers, and holds the folder's lock in between."""
    me, count, hardware = jax.process_index(), jax.process_count(), Hardware.detect()
    with contextlib.ExitStack() as stack:
        with _together() as first:
            if me == 0:
                plan = make_plan(request, folder, count)
                memory.check_fits(plan, hardware, on_disk=True)
                announce(plan)
                stack.enter_context(folder.lock())
                jobs.take_over(folder)
                plan.commit(folder)
                first.update(left=launch.unfinished(plan, folder), digest=_digest(plan))
        with _together():
            if me != 0:
                if not folder.holds_sweep():
                    raise InputError(f"{folder.path} must be on a disk that all processes share")
                plan = make_plan(request, folder, count)
                if _digest(plan) != first["digest"]:
                    raise InputError("all processes must be given the same seeds, steps and folder")
                memory.check_fits(plan, hardware, on_disk=True)
        with _together():
            share = launch.deal(first["left"], count)[me]
            launch.train(plan, share, folder, hardware, callback, progress, gather=False)
        with _together():
            if me == 0:
                folder.gather()
    return plan


def _digest(plan: Plan) -> str:
    return hashlib.sha256(f"{plan.manifest.to_json()}{list(plan.programs)}".encode()).hexdigest()


@contextlib.contextmanager
def _together() -> Iterator[dict[str, Any]]:
    """Every process leaves this block once all have, and fails if any did.

    What process 0 puts in the dictionary is in everyone's afterwards.
    """
    shared: dict[str, Any] = {}
    try:
        yield shared
    except (Exception, Interrupted) as error:
        log.warning("This process has stopped, and waits for the others.")
        _exchange({"error": str(error) or repr(error), "input": isinstance(error, InputError)})
        raise
    messages = _exchange(shared)
    for process, message in enumerate(messages):
        if "error" in message:
            kind = InputError if message["input"] else JobError
            raise kind(f"in process {process}: {message['error']}")
    shared.update(messages[0])


def _exchange(message: dict[str, Any]) -> list[dict[str, Any]]:
    client: Any = global_state.client
    topic, count = f"jaxrl/{next(_ROUNDS)}", jax.process_count()
    client.key_value_set(f"{topic}/{jax.process_index()}", json.dumps(message))
    # Polling, since a blocking call would be deaf to Ctrl-C.
    while len(posted := dict(client.key_value_dir_get(topic))) < count:
        time.sleep(0.2)
    client.wait_at_barrier(f"{topic}-read", _BARRIER_MS)
    return [json.loads(posted[f"{topic}/{process}"]) for process in range(count)]
