"""Playing a trained run's episodes, and writing them as a GIF."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from PIL import Image, ImageDraw

from jaxrl import references, values
from jaxrl.envs import drawing, registry
from jaxrl.envs.task import Task
from jaxrl.errors import InputError
from jaxrl.storage.tables import write_atomic
from jaxrl.training.evaluation import keys_at
from jaxrl.training.loop import Run, Stream

if TYPE_CHECKING:
    from jaxrl.sweeps.trained import TrainedRun

_MOST_FRAMES = 250  # of an episode; a longer one skips steps


def record(run: "TrainedRun", path: Path, episodes: int, env: Any) -> list[float]:
    episodes = values.read("episodes", episodes, int, "[1, 20]")
    if path.suffix.lower() != ".gif":
        raise InputError(f"the film is a GIF, so {path} should end in .gif")
    task = _task(run, *(_remake(run) if env is None else registry.checked("env", env)))
    key = Run(run.agent, task, np.uint32(run.seed)).key(Stream.EVALUATE)
    keys = jax.random.split(key, episodes)

    @jax.jit
    def step(keys: jax.Array, env_state: Any, obs: jax.Array) -> Any:
        return jax.vmap(task.step)(keys, env_state, run.agent.act(run.state, run.normalize(obs)))

    pictures, durations, returns = [], [], []
    for episode in range(episodes):
        own = keys[episode : episode + 1]
        (env_state, obs), moments, total = jax.vmap(task.reset)(keys_at(own, 0)), [], 0.0
        for time in range(1, task.spaces.time_limit + 1):
            moments.append((*jax.tree.map(lambda x: np.asarray(x)[0], (env_state, obs)), total))
            new = step(keys_at(own, time), env_state, obs)
            env_state, obs, total = new.env_state, new.obs, total + float(new.reward[0])
            if new.ended[0]:
                break
        skip = -(-len(moments) // _MOST_FRAMES)
        states, observations, totals = zip(*moments[::skip], strict=True)
        for index, frame in enumerate(drawing.frames(task, list(states), list(observations))):
            picture = Image.fromarray(frame)
            caption = f"episode {episode + 1}  step {index * skip}  return {totals[index]:.1f}"
            ImageDraw.Draw(picture).text(
                (4, 2), caption, "black", stroke_width=1, stroke_fill="white"
            )
            pictures.append(picture)
            durations.append(max(20, round(1000 * skip * getattr(task.env, "dt", 0.05))))
        returns.append(total)

    gif = io.BytesIO()
    pictures[0].save(
        gif, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
    )
    write_atomic(path, gif.getvalue())
    return returns


def _remake(run: "TrainedRun") -> tuple[Any, Any]:
    source = run.config.env_source
    if source.startswith("<"):
        raise InputError(
            f"{run.config.env} was given as an object, so play it from Python with "
            "run.play(path, env=(env, params))"
        )
    if ":" in source and not run.trusted:
        raise references.untrusted(source)
    return registry.make(source)


def _task(run: "TrainedRun", env: Any, params: Any) -> Task:
    """With the parameters that the run was trained on."""
    defaults = registry.params_of(params)
    numbers = {k: v for k, v in run.config.env_params.items() if isinstance(v, int | float)}
    changes = {k: v for k, v in numbers.items() if v != values.plain(defaults.get(k, v))}
    return Task.create(env, registry.configure(params, changes))
