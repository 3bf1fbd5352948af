"""From what the user asked for to the list of configurations, each one checked."""

import dataclasses
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxrl import references, values
from jaxrl.agents import presets
from jaxrl.agents import registry as agent_registry
from jaxrl.envs import registry as env_registry
from jaxrl.envs.task import Task
from jaxrl.errors import InputError, unknown
from jaxrl.protocol import Agent
from jaxrl.storage.manifest import ConfigRecord
from jaxrl.sweeps.request import MAX_CONFIGS, Request
from jaxrl.training.loop import Run


@dataclass(frozen=True, eq=False)
class Config:
    record: ConfigRecord
    agent: Agent
    run: Run  # with seed 0, and NumPy leaves that are ready to be stacked
    steps: int


@dataclass(frozen=True)
class _Env:
    label: str
    source: str
    env: Any
    params: Any


def expand(request: Request) -> tuple[list[Config], list[str]]:
    """The configurations, and the names of the swept columns."""
    agents = _labelled_agents(request.agents)
    envs = _labelled_envs(request.envs)
    starts = {
        (index, env.label): _start(agent, env.source, request.preset)
        for index, (_, agent) in enumerate(agents)
        for env in envs
    }
    bases = [(label, starts[i, envs[0].label].agent) for i, (label, _) in enumerate(agents)]
    axes = {name: _axis(name, given) for name, given in request.grid.items()}
    _check_names(axes, bases, envs)
    swept = [_column(name) for name, given in request.grid.items() if _is_axis(name, given)]
    swept = list(dict.fromkeys([*swept, *_differing(bases)]))

    configs: list[Config] = []
    for env in envs:
        tasks = list(_tasks(env, axes))
        for index, (label, agent) in enumerate(bases):
            own = _own_axes(axes, label, agent)
            if len(configs) + len(tasks) * math.prod(map(len, own.values())) > MAX_CONFIGS:
                raise InputError(f"the grid has more than {MAX_CONFIGS:,} configurations")
            start = starts[index, env.label]
            for changes, (params, task) in itertools.product(_cross(own), tasks):
                try:
                    agent = agent_registry.configure(start.agent, changes)
                except InputError as error:
                    raise InputError(f"{label}: {error}") from None
                preset = start._replace(agent=agent)
                configs.append(_config(request, label, preset, env, params, task, swept))
    _check_distinct(configs)
    return configs, swept


def _config(
    request: Request,
    label: str,
    preset: presets.Preset,
    env: _Env,
    params: dict[str, Any],
    task: Task,
    swept: list[str],
) -> Config:
    agent = preset.agent
    agent_registry.check_suits(agent, task.spaces.spec, env.label)
    settings = {k: values.plain(v) for k, v in agent_registry.settings_of(agent).items()}
    columns = settings | {f"env.{name}": value for name, value in params.items()}
    steps, eval_every = (
        -(-count // agent.num_envs) * agent.num_envs
        for count in (request.steps or preset.steps, request.eval_every or preset.eval_every)
    )
    record = ConfigRecord(
        agent=label,
        env=env.label,
        # An empty cell is for an agent that has no such setting.
        swept={k: "none" if columns.get(k, "") is None else columns.get(k) for k in swept},
        agent_class=references.name_of(type(agent)),
        preset=preset.name,
        settings=settings,
        env_source=env.source,
        env_params=params,
        spec=task.spaces.to_record(),
        eval_every=eval_every,
    )
    run = Run(jax.tree.map(_as_array, agent), task, np.zeros((), np.uint32))  # type: ignore[arg-type]
    _check_length(run, label, steps, eval_every)
    return Config(record, agent, run, steps)


def _as_array(leaf: Any) -> np.ndarray:
    with np.errstate(over="ignore"):  # a rate beyond float32 makes a run diverge, as any huge one
        return np.asarray(leaf, jax.dtypes.result_type(leaf).name.replace("64", "32"))


def _check_length(run: Run, label: str, steps: int, eval_every: int) -> None:
    schedule, envs = run.schedule, run.agent.num_envs
    updates = schedule.updates(steps // envs)
    if updates == 0:
        first = (schedule.warmup + math.ceil(1 / schedule.rate)) * envs
        remedy = "lower warmup_steps" if schedule.warmup else "update more often"
        cause = f"its warm-up takes {schedule.warmup * envs:,} steps, and " * bool(schedule.warmup)
        raise InputError(
            f"{label} would not learn in {steps:,} steps: {cause}its first update comes at step "
            f"{first:,}; raise steps or {remedy}"
        )
    if updates > 2e9:
        raise InputError(f"{label} would make {updates:,} updates; the limit is 2,000,000,000")
    if steps // eval_every > 100_000:
        raise InputError(f"{label} would be evaluated over 100,000 times; raise eval_every")


def _start(agent: str | Agent, env: str, preset: str | None) -> presets.Preset:
    if isinstance(agent, str):
        return presets.find(agent, env, preset)
    return presets.identify(agent_registry.configure(agent, {}), env)


def _labelled_agents(agents: Any) -> list[tuple[str, Any]]:
    if isinstance(agents, Mapping):
        pairs = [(label, one) for label, given in agents.items() for one in _listed(given)]
    else:
        pairs = [
            (a if isinstance(a, str) else agent_registry.name_of(a), a) for a in _listed(agents)
        ]
    _check_labels("agent", [label for label, _ in pairs])
    return pairs


def _labelled_envs(envs: Any) -> list[_Env]:
    pairs = list(envs.items()) if isinstance(envs, Mapping) else [(e, e) for e in _listed(envs)]
    _check_labels("environment", [label for label, _ in pairs])
    found = []
    for label, given in pairs:
        if isinstance(given, str):
            found.append(_Env(label, given, *env_registry.make(given)))
        else:
            env, params = env_registry.checked(label, given)
            found.append(_Env(label, f"<{references.describe(env)}>", env, params))
    return found


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _check_labels(kind: str, labels: list[Any]) -> None:
    if not labels:
        raise InputError(f"name at least one {kind}")
    for label in labels:
        if not (isinstance(label, str) and label.strip() and label.isprintable()):
            raise InputError(f"an {kind}'s name or label must be one line of text, not {label!r}")


def _is_axis(name: str, given: Any) -> bool:
    if isinstance(given, tuple) and _column(name) == "hidden":
        return not all(isinstance(width, int) for width in given)
    single = isinstance(given, str) or getattr(given, "shape", None) == ()
    return isinstance(given, Iterable) and not single


def _axis(name: str, given: Any) -> list[Any]:
    options = list(given) if _is_axis(name, given) else [given]
    if not options:
        raise InputError(f"{name} has no values")
    return options


def _column(name: str) -> str:
    return name if name.startswith("env.") else name.rpartition(".")[2]


def _check_names(axes: Iterable[str], agents: list[tuple[str, Agent]], envs: list[_Env]) -> None:
    known = {f"env.{name}": None for env in envs for name in env_registry.params_of(env.params)}
    for label, agent in agents:
        for name in agent_registry.settings_of(agent):
            known |= {name: None, f"{label}.{name}": None}
    for name in axes:
        if name not in known:
            owners = [n for n, cls in agent_registry.AGENTS.items() if name in cls.__match_args__]
            if owners:
                raise InputError(
                    f"no agent here has {name}; it is a setting of {', '.join(owners)}"
                )
            raise unknown("setting", str(name), known)


def _own_axes(axes: dict[str, list[Any]], label: str, agent: Agent) -> dict[str, list[Any]]:
    """The axes that apply to one agent. `label.name` goes before the bare name."""
    settings = agent_registry.settings_of(agent)
    bare = {name: options for name, options in axes.items() if name in settings}
    named = {n: axes[f"{label}.{n}"] for n in settings if f"{label}.{n}" in axes and label != "env"}
    return bare | named


def _tasks(env: _Env, axes: dict[str, list[Any]]) -> Iterator[tuple[dict[str, Any], Task]]:
    read = functools.partial(env_registry.read_param, env.params)
    own = {
        name: [read(name, value) for value in axes[f"env.{name}"]]
        for name in env_registry.params_of(env.params)
        if f"env.{name}" in axes
    }
    if math.prod(map(len, own.values())) > MAX_CONFIGS:
        raise InputError(f"the grid has more than {MAX_CONFIGS:,} configurations")
    for changes in _cross(own):
        params = env_registry.configure(env.params, changes)
        try:
            task = Task.create(env.env, params)
        except InputError as error:
            raise InputError(f"{env.label}: {error}") from None
        yield {k: values.plain(v) for k, v in env_registry.params_of(params).items()}, task


def _cross(axes: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))


def _differing(agents: list[tuple[str, Any]]) -> Iterator[str]:
    """Settings that tell apart agents with one label, as in a random search."""
    first: dict[str, Any] = {}
    for label, agent in agents:
        other = first.setdefault(label, agent)
        if type(other) is not type(agent):
            raise InputError(f"agents of different classes share the label {label!r}")
        names = (field.name for field in dataclasses.fields(agent))
        yield from (name for name in names if getattr(agent, name) != getattr(other, name))


def _check_distinct(configs: list[Config]) -> None:
    counts = Counter(config.record.title for config in configs)
    title, count = counts.most_common(1)[0]
    if count > 1:
        raise InputError(f"{title} is listed {count} times")
