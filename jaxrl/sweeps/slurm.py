"""The login node's side of a sweep on Slurm: submit what is left, and wait for it."""

import contextlib
import io
import shutil
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable
from typing import Any

from jaxrl.errors import InputError, Interrupted, JobError
from jaxrl.storage import status
from jaxrl.storage.folder import Folder
from jaxrl.sweeps import jobs, launch, worker
from jaxrl.sweeps.cluster import Slurm
from jaxrl.sweeps.jobs import Job
from jaxrl.sweeps.plan import Plan

_AGAIN = "The same command or call again submits what is left."
_MOST_FAILED_LOOKS = 5


def require() -> Any:
    try:
        import submitit
    except ImportError:
        raise InputError('Slurm needs an extra: pip install ".[slurm]"') from None
    return submitit


def run(plan: Plan, folder: Folder, slurm: Slurm, progress: bool) -> None:
    def say(text: str) -> None:
        if progress:
            print(text, file=sys.stderr)

    parcel = worker.pack(plan.request)
    with folder.lock():
        # Asked before the parts are looked at, so that a job that ends meanwhile is not missed.
        active = [job for job, _ in jobs.in_queue(jobs.read(folder))]
        new = _submit(plan, folder, slurm, parcel, active)
    say(f"Jobs: {len(new):,} submitted, and {len(active):,} in the queue already.")
    if not (ours := [job for job in active + new if plan.programs.keys() & job.parts]):
        return
    hint = f"`jaxrl status` follows the jobs, and `{jobs.cancel_command(ours)}` stops them."
    say(hint)
    if slurm.wait:
        try:
            _wait(ours, plan, folder, say)
        except KeyboardInterrupt:
            raise Interrupted(f"Stopped waiting, and the jobs go on. {hint}") from None
        _check_outcome(ours, plan, folder)


def _submit(
    plan: Plan, folder: Folder, slurm: Slurm, parcel: bytes, active: list[Job]
) -> list[Job]:
    taken = {part for job in active for part in job.parts}
    if plan.stored and any(plan.stored.parts[i] != plan.manifest.parts[i] for i in taken):
        raise InputError(
            "steps cannot change while jobs train these runs; wait for them, or stop them with "
            + jobs.cancel_command(active)
        )
    before = jobs.read(folder)
    plan.commit(folder)
    left = [index for index in launch.unfinished(plan, folder) if index not in taken]
    if not left:
        return []
    name = f"jaxrl-{uuid.uuid4().hex[:10]}"
    new = [Job(name, i, share) for i, share in enumerate(launch.deal(left, slurm.jobs)) if share]
    jobs.write(folder, active + new)

    submitit = require()
    executor = submitit.SlurmExecutor(new[0].directory(folder))
    executor.update_parameters(**slurm.parameters(name))
    tasks = [worker.Task(job, folder, parcel, list(sys.path), slurm.gpus) for job in new]
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # submitit prints what it then raises
            executor.submit_array(tasks)
    except submitit.core.utils.FailedJobError as error:
        jobs.write(folder, before)
        shutil.rmtree(new[0].directory(folder))
        if plan.stored is None:  # leave the folder free for any sweep
            (folder.path / "slurm").rmdir()
            (folder.path / "sweep.json").unlink()
        else:
            folder.write_manifest(plan.stored)
        raise InputError(f"Slurm refused the jobs:\n{error}") from None
    return new


def _wait(ours: list[Job], plan: Plan, folder: Folder, say: Callable[[str], None]) -> None:
    began, shown, failures = time.monotonic(), "", 0
    while True:
        # Everyone on the cluster shares its controller, so a long wait asks seldom.
        time.sleep(min(60, 1 + (time.monotonic() - began) / 20))
        try:
            states = Counter(state for _, state in jobs.in_queue(ours))
        except JobError as error:  # a busy controller drops a request now and then
            if (failures := failures + 1) == _MOST_FAILED_LOOKS:
                raise JobError(f"{error}\nStopped waiting, and the jobs go on.") from None
            continue
        if not states:
            return
        failures, done = (
            0,
            len(plan.programs) - len(status.unsaved(folder, plan.manifest, plan.programs)),
        )
        line = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items()))
        line = f"Jobs: {line}. Parts: {done:,} of {len(plan.programs):,} finished."
        if line != shown:
            say(shown := line)


def _check_outcome(ours: list[Job], plan: Plan, folder: Folder) -> None:
    left = set(status.unsaved(folder, plan.manifest, plan.programs))
    if not (short := [job for job in ours if left.intersection(job.parts)]):
        return
    folder.gather()
    for job in short:
        if (refusal := job.mark(folder, "refused")).exists():
            raise InputError(f"{refusal.read_text(encoding='utf-8')}\n{_AGAIN}")
    tails = [job.log_tail(folder) for job in short if job.failed(folder)]
    counts = f"{len(tails):,} failed, {len(short) - len(tails):,} cancelled"
    summary = f"jobs ended with work left ({counts}). {_AGAIN}"
    raise JobError("\n".join([summary, *tails[:1]]))
