"""`jaxrl.Slurm`: what a sweep asks of a cluster."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxrl import values
from jaxrl.errors import InputError
from jaxrl.storage.folder import Folder

SAVE_SECONDS = 120  # a job is told to save this long before its time is up
_LEAST_MINUTES = 5  # Slurm may send that signal a minute early
_OURS = ("array", "error", "job-name", "nodes", "ntasks", "ntasks-per-node", "output", "signal")


@dataclass(frozen=True)
class Slurm:
    """Train in a job array. All but `jobs` and `wait` describe one job, which takes one node.

    Attributes:
        partition: By default the cluster's.
        gpus: With none, the job trains on its CPU cores.
        time: Minutes, "H:MM:SS" or "D-HH:MM:SS". A job that needs longer saves and is requeued.
        jobs: How many to submit, at most.
        cpus: Cores. By default the cluster's choice.
        memory: As sbatch reads it, such as "32G". By default the cluster's choice.
        options: Other options of sbatch, such as `{"account": "lab"}`.
        setup: Shell commands to run first, such as "module load cuda".
        wait: If false, return once the jobs are submitted, with the results so far.
    """

    partition: str | None = None
    gpus: int = 0
    time: int | str = 60
    jobs: int = 1
    cpus: int | None = None
    memory: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    setup: Sequence[str] | str = ()
    wait: bool = True

    def __post_init__(self) -> None:
        for name, kind, within in (
            ("gpus", int, "[0, 1024]"),
            ("jobs", int, "[1, 10000]"),
            ("cpus", int | None, "[1, 100000]"),
        ):
            object.__setattr__(self, name, values.read(name, getattr(self, name), kind, within))
        object.__setattr__(self, "time", _minutes(self.time))
        for name, value in {
            "partition": self.partition,
            "mem": self.memory,
            **self.options,
        }.items():
            # Each becomes one line of the job's script.
            if not (re.fullmatch(r"[a-z][a-z_-]*", name) and str(value).isprintable()):
                raise InputError(f"{name}={value!r} is not an option of sbatch")
            if name.replace("_", "-") in _OURS:
                raise InputError(f"sbatch's option {name} is set by jaxrl")

    def check_usable(self, folder: Folder) -> None:
        if re.search(r"[%\\]", str(folder.path)) or not str(folder.path).isprintable():
            raise InputError(
                f"Slurm cannot write logs in {str(folder.path)!r}; choose a path without %, "
                "a backslash or a line break"
            )
        if shutil.which("sbatch") is None:
            raise InputError("sbatch is not on the PATH; submit from a login node of the cluster")

    def parameters(self, name: str) -> dict[str, Any]:
        """In the terms of submitit's SlurmExecutor."""
        return {
            "job_name": name,
            "partition": self.partition,
            "gpus_per_node": self.gpus or None,
            "time": self.time,
            "ntasks_per_node": 1,
            "cpus_per_task": self.cpus,
            # Some releases of Slurm do not pass this on from sbatch to srun.
            "srun_args": [f"--cpus-per-task={self.cpus}"] if self.cpus else [],
            "mem": self.memory,
            "array_parallelism": self.jobs,
            "signal_delay_s": SAVE_SECONDS,
            "stderr_to_stdout": True,
            "setup": [self.setup] if isinstance(self.setup, str) else list(self.setup),
            "additional_parameters": {"requeue": True, **self.options},
        }


def _minutes(time: int | str) -> int:
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", str(time)):
        days, hours, minutes, seconds = map(int, clock.groups("0"))
        time = (days * 24 + hours) * 60 + minutes + bool(seconds)
    if not str(time).isdecimal():
        raise InputError(f"time must be minutes, H:MM:SS or D-HH:MM:SS, not {time!r}")
    if int(time) < _LEAST_MINUTES:
        raise InputError(f"time must be at least {_LEAST_MINUTES} minutes, to start and to save")
    return int(time)
