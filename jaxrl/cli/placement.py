"""The flags of `jaxrl sweep` that say where it trains."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from jaxrl.errors import InputError

if TYPE_CHECKING:
    from jaxrl.sweeps.cluster import Slurm


@dataclass
class SlurmFlags:
    slurm: bool = False
    """Submit a job array, and wait for it. OUT must be on a disk that the nodes share."""
    partition: str | None = None
    """By default the cluster's."""
    gpus: int = 0
    """GPUs of each job."""
    time: Annotated[str, tyro.conf.arg(metavar="MINUTES|H:MM:SS")] = "60"
    """Time limit of each job. One that needs longer saves and is requeued."""
    jobs: int = 1
    """How many jobs share the runs."""
    cpus: int | None = None
    """Cores of each job."""
    memory: str | None = None
    """Memory of each job, such as 32G."""
    sbatch: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME[=VALUE] ...")] = ()
    """Other options of sbatch, such as account=lab."""
    setup: Annotated[tuple[str, ...], tyro.conf.arg(metavar="COMMAND ...")] = ()
    """Shell commands that each job runs first, such as "module load cuda"."""
    detach: bool = False
    """Return once the jobs are submitted."""

    def read(self) -> "Slurm | None":
        if not _switched_on(self, "slurm"):
            return None
        from jaxrl.sweeps.cluster import Slurm

        pairs = (option.partition("=") for option in self.sbatch)
        options = {name: value if equals else True for name, equals, value in pairs}
        same = {k: v for k, v in vars(self).items() if k in Slurm.__dataclass_fields__}
        return Slurm(**same, options=options, wait=not self.detach)


@dataclass
class DistributedFlags:
    distributed: bool = False
    """Share the runs among the processes that run this command, through jax.distributed."""
    coordinator: Annotated[str | None, tyro.conf.arg(metavar="HOST:PORT")] = None
    """Where process 0 listens. Without this and the next two, JAX detects the cluster."""
    processes: int | None = None
    """How many there are."""
    process_id: int | None = None
    """This one's number, from 0."""

    @contextlib.contextmanager
    def joined(self) -> Iterator[bool]:
        """Gives whether this is the process that shows the results."""
        if not _switched_on(self, "distributed"):
            yield True
            return
        from jaxrl.sweeps import multihost

        with multihost.joined(self.coordinator, self.processes, self.process_id) as process:
            yield process == 0


def _switched_on(flags: Any, switch: str) -> bool:
    """A forgotten --slurm must not start the training on a login node."""
    changed = [f.name for f in dataclasses.fields(flags) if getattr(flags, f.name) != f.default]
    if changed and switch not in changed:
        raise InputError(f"--{changed[0].replace('_', '-')} needs --{switch}")
    return bool(changed)
