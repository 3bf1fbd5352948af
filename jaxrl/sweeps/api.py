"""`jaxrl.sweep` and `jaxrl.preset`."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax

from jaxrl import values
from jaxrl.agents import presets
from jaxrl.envs import registry as env_registry
from jaxrl.errors import InputError
from jaxrl.protocol import Agent
from jaxrl.storage.folder import Folder
from jaxrl.storage.rows import to_curves
from jaxrl.sweeps import jobs, launch, memory, multihost
from jaxrl.sweeps import slurm as slurm_jobs
from jaxrl.sweeps import tensorboard as tensorboard_logs
from jaxrl.sweeps.cluster import Slurm
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.plan import Plan, make_plan
from jaxrl.sweeps.request import Request, read_seeds, read_steps
from jaxrl.sweeps.results import Results
from jaxrl.sweeps.watch import Callback
from jaxrl.training.evaluation import Evaluation, Probe


@contextlib.contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Tracing makes millions of objects that stay, and looking them over takes half a second."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and 200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_seldom_collecting()
@jax.enable_x64(False)  # runs are in float32, whatever the caller works in
def sweep(
    agents: Mapping[str, Any] | Sequence[Agent | str] | Agent | str,
    envs: Mapping[str, Any] | Sequence[str] | str,
    seeds: int | Sequence[int] | str = 8,
    steps: int | None = None,
    *,
    eval_every: int | None = None,
    eval_episodes: int = 10,
    eval_sampled: bool = False,
    preset: str | None = None,
    grid: Mapping[str, Any] | None = None,
    probe: Probe | None = None,
    out: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float | None = None,
    keep_replay: bool = True,
    tensorboard: bool = False,
    callback: Callback | None = None,
    progress: bool = True,
    dry_run: bool = False,
    slurm: Slurm | None = None,
    distributed: bool = False,
) -> Results:
    """Train every agent on every environment, for each point of the grid and each seed.

    Args:
        agents: Label -> agent, or a list. A name such as "sac" stands for its preset. Agents that
            share a label, as those of one class in a list do, are told apart by columns.
        envs: Ids or `module:factory` names, or label -> `(env, params)`.
        seeds: How many, counted from 0, or the seeds themselves.
        steps: Environment steps of each run, warm-up included. By default the preset's budget.
        eval_every: Steps between evaluations. By default the preset's.
        eval_episodes: Episodes in each evaluation.
        eval_sampled: Evaluate with the exploring policy instead of the noiseless one.
        preset: "tuned" or "paper", for agents given by name. By default tuned where it exists.
        grid: `setting`, `label.setting` or `env.parameter` -> a list of values, or one value.
        probe: `probe(run, key) -> {column: scalar}`, traced into each evaluation.
        out: The sweep's folder. If it holds this sweep already, that is resumed or extended.
        checkpoint_seconds: By default 120, or more where saving is slow.
        keep_replay: If false, finished runs keep their curves and policies, and cannot be extended.
        tensorboard: Log each run under `out`/tensorboard.
        callback: Called with each new batch of rows, as a DataFrame.
        progress: Show the presets and the progress on standard error.
        dry_run: Print the runs, programs and memory, and neither train nor write.
        slurm: Train in Slurm jobs. If this process has not used JAX yet, it then stays on the CPU.
        distributed: Share the runs among the processes of `jax.distributed`, which all call this.

    Raises:
        ValueError: For bad input, before anything is compiled or written.
    """
    episodes = values.read("eval_episodes", eval_episodes, int, "[1, 100000]")
    for name, function in {"probe": probe, "callback": callback}.items():
        if not (function is None or callable(function)):
            raise InputError(f"{name} must be a function, not {function!r}")
    request = Request(
        agents=agents,
        envs=envs,
        seeds=read_seeds(seeds),
        steps=read_steps("steps", steps),
        eval_every=read_steps("eval_every", eval_every),
        evaluation=Evaluation(episodes, values.read("eval_sampled", eval_sampled, bool), probe),
        preset=values.read("preset", preset, str | None, presets.PRESETS),
        grid=dict(grid or {}),
        checkpoint_seconds=values.read(
            "checkpoint_seconds", checkpoint_seconds, float | None, "[0, inf)"
        ),
        keep_replay=keep_replay,
        tensorboard=tensorboard,
    )
    folder = None if out is None else Folder(out)
    if folder is not None:
        folder.check_usable()
    if tensorboard:
        tensorboard_logs.require()
        if folder is None:
            raise InputError("TensorBoard logs go in the sweep's folder, so give out as well")

    if slurm is not None or distributed:
        _check_placement(folder, slurm, distributed, callback)

    def announce(plan: Plan) -> None:
        if progress or dry_run:
            print(_announcement(plan), file=sys.stderr)

    if distributed and folder is not None and not dry_run:
        plan = multihost.run(request, folder, announce, callback, progress)
        return _results(plan, folder.curves(), folder)

    with contextlib.nullcontext() if slurm is None else _no_accelerator():
        hardware = Hardware.detect()
        plan = make_plan(request, folder, 1 if slurm is None else slurm.jobs)
    if slurm is None:  # jobs check their own nodes
        memory.check_fits(plan, hardware, on_disk=folder is not None)
    announce(plan)
    if dry_run:
        print(memory.describe(plan, hardware))
        return Results(to_curves([], plan.manifest), plan.manifest, [], {}, _agents(plan))
    if folder is None:
        parts = launch.train(plan, plan.programs, None, hardware, callback, progress)
        curves = to_curves((part.rows() for part in parts), plan.manifest)
        learned: dict[int, Any] = {part.index: part.learned for part in parts}
        return Results(curves, plan.manifest, [hardware.describe()], learned, _agents(plan))
    if slurm is not None:
        slurm_jobs.run(plan, folder, slurm, progress)
        return _results(plan, folder.gather(), folder)
    with folder.lock():
        jobs.take_over(folder)
        plan.commit(folder)
        launch.train(plan, launch.unfinished(plan, folder), folder, hardware, callback, progress)
        return _results(plan, folder.gather(), folder)


def preset(agent: str, env: str, name: str | None = None) -> Agent:
    """An agent with the "tuned" or the "paper" settings; by default tuned, where there are some."""
    env_registry.check_known(env)
    return presets.find(agent, env, name).agent


def _check_placement(
    folder: Folder | None, slurm: Slurm | None, distributed: bool, callback: Callback | None
) -> None:
    if slurm is not None and distributed:
        raise InputError("choose slurm, which submits jobs, or distributed, which runs inside one")
    if folder is None:
        raise InputError("the machines of a sweep meet in a folder that they share, so give out")
    if distributed:
        multihost.check_started()
    elif not isinstance(slurm, Slurm):
        raise InputError(f"slurm must be a jaxrl.Slurm(...), not {slurm!r}")
    elif callback is not None:
        raise InputError("a callback cannot be called from Slurm jobs; use jaxrl.load meanwhile")
    else:
        slurm.check_usable(folder)
        slurm_jobs.require()


@contextlib.contextmanager
def _no_accelerator() -> Iterator[None]:
    """Planning starts JAX, which would take a login node's GPU. Jobs inherit no such setting."""
    before = jax.config.jax_platforms  # type: ignore[attr-defined]
    jax.config.update("jax_platforms", "cpu")
    try:
        yield
    finally:
        jax.config.update("jax_platforms", before)


def _results(plan: Plan, curves: Any, folder: Folder) -> Results:
    return Results(curves, plan.manifest, folder.machines(), folder, _agents(plan))


def _agents(plan: Plan) -> list[Agent]:
    return [config.agent for config in plan.configs]


def _announcement(plan: Plan) -> str:
    lines: dict[str, None] = {}
    for config in plan.configs:
        record = config.record
        source = f"{record.preset} preset" if record.preset else "own settings"
        line = f"{record.agent} on {record.env}: {source}, {config.steps:,} steps"
        changed = {name.removeprefix(f"{record.agent}.") for name in plan.request.grid}
        if "lr" in changed and "actor_lr" not in changed and record.settings.get("actor_lr"):
            line += f"; actor_lr stays {record.settings['actor_lr']} (with none it follows lr)"
        lines[line] = None
    extra = plan.run_count() - len(plan.configs) * len(plan.request.seeds)
    along = f" ({extra:,} of other seeds, which are saved with these)" * bool(extra)
    return "\n".join([*list(lines)[:20], f"{plan.run_count():,} runs{along}"])
