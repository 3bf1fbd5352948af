"""Which Slurm job has which parts, and what became of it. Needs neither JAX nor submitit."""

import dataclasses
import json
import logging
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from jaxrl.errors import InputError, JobError
from jaxrl.storage import status
from jaxrl.storage.folder import Folder
from jaxrl.storage.tables import write_atomic

_LOG_LINES = 15


@dataclass(frozen=True)
class Job:
    """Known by name and not by id, so that it is on record before it is submitted."""

    name: str  # of its array, in Slurm and under `slurm/`
    index: int  # in that array
    parts: list[int]

    def directory(self, folder: Folder) -> Path:
        return folder.path / "slurm" / self.name

    def mark(self, folder: Folder, outcome: str) -> Path:
        """A file that the job leaves if it was "stopped" by a signal, or "refused" its input."""
        return self.directory(folder) / f"{self.index}.{outcome}"

    def log(self, folder: Folder) -> Path | None:
        # submitit writes ID_INDEX_0_log.out, or ID_0_log.out if the array has one job.
        pattern = rf"\d+(_{self.index})?_0_log\.out"
        logs = self.directory(folder).glob("*_log.out")
        return next((log for log in logs if re.fullmatch(pattern, log.name)), None)

    def failed(self, folder: Folder) -> bool:
        """For a job that left the queue with work undone: whether it ended without saving."""
        return self.log(folder) is not None and not self.mark(folder, "stopped").exists()

    def log_tail(self, folder: Folder) -> str:
        if (log := self.log(folder)) is None:
            return "It has no log."
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINES:]
        plain = ("".join(filter(str.isprintable, line)) for line in lines)
        return "\n  ".join([f"The end of {log}:", *plain])


def read(folder: Folder) -> list[Job]:
    file = _file(folder)
    if not file.exists():
        return []
    try:
        jobs = [Job(**fields) for fields in json.loads(file.read_bytes())]
        # These go into paths and commands, and the folder may be someone else's.
        for job in jobs:
            numbers = all(type(number) is int for number in (job.index, *job.parts))
            if not (numbers and re.fullmatch(r"jaxrl-[0-9a-f]+", job.name)):
                raise ValueError("an entry is not a job")
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}); remove it once no job runs") from error
    return jobs


def write(folder: Folder, jobs: list[Job]) -> None:
    if jobs:
        _file(folder).parent.mkdir(exist_ok=True)
        write_atomic(_file(folder), json.dumps([vars(job) for job in jobs]))
    else:
        _file(folder).unlink(missing_ok=True)


def in_queue(jobs: list[Job]) -> list[tuple[Job, str]]:
    """Those that Slurm still has, each "queued" or "running". A laptop has none."""
    if not jobs or shutil.which("squeue") is None:
        return []
    # submitit asks sacct, which only clusters with an accounting database answer.
    names = ",".join(sorted({job.name for job in jobs}))
    listing = call("squeue", "--noheader", "--array", f"--name={names}", "--format=%j %i %T")
    states = {
        (name, int(number.partition("_")[2] or 0)): "queued" if state == "PENDING" else "running"
        for name, number, state in map(str.split, listing.splitlines())
    }
    return [(job, states[key]) for job in jobs if (key := (job.name, job.index)) in states]


def survey(folder: Folder) -> tuple[list[status.PartStatus], list[Job]]:
    """Each part's status in the light of its job's, and the jobs that failed."""
    recorded = read(folder)
    if (queue := _in_queue_if_known(recorded)) is None:
        return status.survey(folder), []
    states = {
        i: "queued" if state == "queued" else "waiting" for j, state in queue for i in j.parts
    }
    parts = status.survey(folder)
    idle = {part.index for part in parts if part.state == "stopped"}
    running = {part.index for part in parts if part.state == "running"}
    failed = [
        job
        for job in recorded
        if idle.intersection(job.parts) - states.keys()
        and running.isdisjoint(job.parts)
        and job.failed(folder)
    ]
    states |= {index: "failed" for job in failed for index in job.parts}
    for index in idle & states.keys():
        parts[index] = dataclasses.replace(parts[index], state=states[index])
    return parts, failed


def take_over(folder: Folder) -> None:
    """Before training outside Slurm: refuse while jobs are left, and forget those that ended."""
    if active := [job for job, _ in _in_queue_if_known(read(folder)) or ()]:
        raise InputError(
            f"Slurm jobs are working in {folder.path}; wait for them, or stop them with "
            + cancel_command(active)
        )
    write(folder, [])


def cancel_command(jobs: list[Job]) -> str:
    return "; ".join(f"scancel --name={name}" for name in sorted({job.name for job in jobs}))


def call(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise JobError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _in_queue_if_known(jobs: list[Job]) -> list[tuple[Job, str]] | None:
    """For those who can do without an answer, since each part also has a lock."""
    try:
        return in_queue(jobs)
    except JobError as error:
        logging.getLogger("jaxrl").warning(f"{error}\nGoing by the folder alone.")
        return None


def _file(folder: Folder) -> Path:
    return folder.path / "slurm" / "jobs.json"
