"""`jaxrl.sweep` and `jaxrl.preset`."""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from jaxrl import values
from jaxrl.agents import presets
from jaxrl.envs import registry as env_registry
from jaxrl.errors import InputError
from jaxrl.protocol import Agent
from jaxrl.storage.folder import Folder
from jaxrl.storage.rows import to_curves
from jaxrl.sweeps import launch, memory
from jaxrl.sweeps import tensorboard as tensorboard_logs
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.plan import Plan, make_plan
from jaxrl.sweeps.request import Request, read_seeds, read_steps
from jaxrl.sweeps.results import Results
from jaxrl.sweeps.watch import Callback
from jaxrl.training.evaluation import Evaluation, Probe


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

    Raises:
        ValueError: For bad input, before anything is compiled or written.
    """
    episodes = values.read("eval_episodes", eval_episodes, int, "[1, 100000]")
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

    hardware = Hardware.detect()
    plan = make_plan(request, folder)
    memory.check_fits(plan, hardware, on_disk=folder is not None)
    if progress or dry_run:
        print(_announcement(plan), file=sys.stderr)
    agent_list = [config.agent for config in plan.configs]
    if dry_run:
        print(memory.describe(plan, hardware))
        return Results(to_curves([], plan.manifest), plan.manifest, [], {}, agent_list)
    with contextlib.ExitStack() as stack:
        if folder is not None:
            stack.enter_context(folder.lock())
            plan.commit(folder)
        left = launch.unfinished(plan, folder)
        parts = launch.train(plan, left, folder, hardware, callback, progress)
        if folder is not None:
            return Results(folder.gather(), plan.manifest, folder.machines(), folder, agent_list)
    curves = to_curves((part.rows() for part in parts), plan.manifest)
    learned: dict[int, Any] = {part.index: part.learned for part in parts}
    return Results(curves, plan.manifest, [hardware.describe()], learned, agent_list)


def preset(agent: str, env: str, name: str | None = None) -> Agent:
    """An agent with the "tuned" or the "paper" settings; by default tuned, where there are some."""
    env_registry.check_known(env)
    return presets.find(agent, env, name).agent


def _announcement(plan: Plan) -> str:
    lines = {}
    for config in plan.configs:
        record = config.record
        source = f"{record.preset} preset" if record.preset else "own settings"
        lines[f"{record.agent} on {record.env}: {source}, {config.steps:,} steps"] = None
    extra = plan.run_count() - len(plan.configs) * len(plan.request.seeds)
    along = f" ({extra:,} of other seeds, which are saved with these)" * bool(extra)
    return "\n".join([*list(lines)[:20], f"{plan.run_count():,} runs{along}"])
