"""What travels to a Slurm job, and what the job does with it."""

import contextlib
import dataclasses
import io
import pickle
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jaxrl.errors import InputError, Interrupted, JobError, StorageError
from jaxrl.storage import status
from jaxrl.storage.folder import Folder
from jaxrl.sweeps import jobs, launch, memory
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.jobs import Job
from jaxrl.sweeps.plan import make_plan
from jaxrl.sweeps.request import Request


def pack(request: Request) -> bytes:
    """Pickled apart from its task, so that the job can explain what it fails to import."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            # Such a class would arrive as a copy, which JAX does not know as a pytree.
            is_class = isinstance(thing, type) and dataclasses.is_dataclass(thing)
            if is_class and (thing.__module__ == "__main__" or "<locals>" in thing.__qualname__):
                raise InputError(
                    f"jobs cannot import {thing.__name__}, which is defined in a script, a "
                    "notebook or a function; move it to the top level of a module"
                )
            return super().reducer_override(thing)

    parcel = io.BytesIO()
    try:
        Pickler(parcel).dump(request)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"this sweep cannot be sent to a job ({error}); name its agents and environments "
            "as module:attribute"
        ) from error
    return parcel.getvalue()


@dataclass(frozen=True)
class Task:
    """submitit calls this on the job's node, and again after each requeue."""

    job: Job
    folder: Folder
    parcel: bytes
    search_path: list[str]  # where the submitting process found its modules
    gpus: int

    def __call__(self) -> None:
        stopped, refused = (self.job.mark(self.folder, name) for name in ("stopped", "refused"))
        for mark in (stopped, refused):
            mark.unlink(missing_ok=True)
        saved = self._saved()
        try:
            with _stoppable():
                self._train()
        except Interrupted as stop:
            # SIGTERM means cancelled, or preempted, and then Slurm itself does the requeueing.
            out_of_time = stop.signal == "SIGUSR2"
            if out_of_time and self._saved() == saved:
                sys.exit("jaxrl: the time ran out before any training; ask for more")
            stopped.touch()
            print(f"Saved on {stop.signal}.", file=sys.stderr)
            if out_of_time:
                import submitit

                jobs.call("scontrol", "requeue", submitit.JobEnvironment().job_id)
            sys.exit(1)
        except (InputError, StorageError, JobError) as error:
            if isinstance(error, InputError):
                refused.write_text(f"in a Slurm job: {error}", encoding="utf-8")
            sys.exit(f"jaxrl: {error}")

    def _train(self) -> None:
        sys.path += [entry for entry in self.search_path if entry not in sys.path]
        try:
            request = pickle.loads(self.parcel)
        except (ImportError, AttributeError) as error:
            raise InputError(f"cannot import the sweep's code: {error}") from error
        hardware = Hardware.detect()
        if self.gpus and not hardware.wide:
            raise InputError(
                "the job has a GPU, and JAX finds only the CPU; install the cuda extra, and "
                "leave JAX_PLATFORMS unset"
            )
        plan = make_plan(request, self.folder).only(self.job.parts)
        memory.check_fits(plan, hardware, on_disk=True)
        left = launch.unfinished(plan, self.folder)
        launch.train(plan, left, self.folder, hardware, gather=False)
        manifest = self.folder.manifest()
        if not status.unsaved(self.folder, manifest, range(len(manifest.parts))):
            self.folder.gather()  # the last job to finish does it for all

    def _saved(self) -> list[list[int]]:
        return [self.folder.part(index).saved_steps() for index in self.job.parts]


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    """submitit's handlers would ignore scancel, and requeue without saving."""

    def interrupt(number: int, _: Any) -> None:
        name = signal.Signals(number).name
        raise Interrupted(name, signal=name)

    signals = (signal.SIGTERM, signal.SIGUSR2)
    signal.signal(signal.SIGCONT, signal.SIG_DFL)
    for number in signals:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in signals:  # requeueing brings a SIGTERM, to a job that is leaving anyway
            signal.signal(number, signal.SIG_IGN)
