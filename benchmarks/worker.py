"""One process of one library, timed. It is started in that library's own environment.

It prints a line of JSON: the clock when its imports ended and when it could make its first update,
its updates per second in each of several windows, and its peak memory. The work is whole in every
library: environment, replay and updates, with ReLU layers in float32.
"""

import itertools
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace as Job
from typing import Any, NoReturn

WARMUP = 256


def finish(**result: Any) -> NoReturn:
    print(json.dumps(result | {"memory": 1024 * resource.getrusage(0).ru_maxrss}), flush=True)
    os._exit(0)


def windows(job: Job, stretch: Callable[[], object], updates: int) -> list[float]:
    """Call `stretch`, which makes that many updates, for the length of each window."""
    print("ready", flush=True)
    sys.stdin.readline()  # processes on other cores start together
    rates = []
    for _ in range(job.windows):
        began, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < job.window_seconds:
            stretch()
            calls += 1
        rates.append(calls * updates / seconds)
    return rates


def jaxrl(job: Job) -> None:
    """A real sweep, host loop and all, watched for a few windows and then abandoned."""
    from jaxrl import sweep
    from jaxrl.sweeps.watch import Watcher

    imported, stretches, advanced = time.time(), [], Watcher.advanced

    def note(self: Any, wave: Any, tile: Any, stretch: Any, batches: Any) -> None:
        advanced(self, wave, tile, stretch, batches)
        made = [wave.schedule.updates(tile.tick - back) for back in (0, stretch.ticks)]
        if made[0] > 0:
            now = time.time()
            stretches.append((now - stretch.seconds, now, (made[0] - made[1]) * len(tile.members)))
            settled = stretches[0][0] + 1.5  # by then, stretches have grown to their length
            edges = [settled + i * job.window_seconds for i in range(job.windows + 1)]
            if now > edges[-1] + 1:
                rates = [
                    sum(n * max(0, min(b, end) - max(a, start)) / (b - a) for a, b, n in stretches)
                    / job.window_seconds
                    for start, end in itertools.pairwise(edges)
                ]
                finish(imported=imported, first_update=stretches[0][0], rates=rates)

    Watcher.advanced = note  # type: ignore[method-assign]
    settings = {"hidden": tuple(job.hidden), "num_envs": job.envs, "precision": job.precision}
    if job.agent in ("actor_critic", "reinforce"):
        settings["rollout_steps"] = job.batch // job.envs
    else:
        settings |= {"batch_size": job.batch, "buffer_size": job.buffer, "warmup_steps": WARMUP}
    steps = 50_000_000
    options = {"eval_every": steps, "eval_episodes": 1, "preset": "paper", "progress": False}
    sweep([job.agent], [job.env], job.seeds, steps, grid=settings, **options)


def rejax(job: Job) -> None:
    """`jit(vmap(train))`, as its README has it, but without evaluation or initialisation."""
    import flax.linen as nn
    import jax
    import rejax

    imported = time.time()
    # A call is long enough to hide its own overhead, and short enough for a window.
    cost = job.seeds * sum(a * b for a, b in itertools.pairwise(job.hidden))
    steps = max(2 * job.envs, min(512, 2 ** (2**23 // cost).bit_length() // 2))
    steps = steps if jax.default_backend() == "cpu" else 512
    shared = {"env": job.env, "num_envs": job.envs, "num_epochs": job.envs, "fill_buffer": 0}
    shared |= {"batch_size": job.batch, "buffer_size": job.buffer}
    shared |= {"total_timesteps": steps, "eval_freq": steps}
    if job.agent == "sac":
        algorithm = rejax.SAC.create(hidden_layer_sizes=job.hidden, **shared)
    else:
        layers = {"hidden_layer_sizes": tuple(job.hidden), "activation": nn.relu}
        base = rejax.TD3.create(**shared)
        algorithm = base.replace(
            actor=base.actor.clone(**layers), critic=base.critic.clone(**layers)
        )
    algorithm = algorithm.replace(eval_callback=lambda *_: ())

    state = jax.jit(jax.vmap(algorithm.init_state))(
        jax.random.split(jax.random.PRNGKey(0), job.seeds)
    )
    train = jax.jit(jax.vmap(lambda state: algorithm.train(train_state=state)[0]), donate_argnums=0)
    state = jax.tree.map(lambda x: x.astype(x.dtype).copy(), state)  # no weak types, no aliases
    train, first_update = train.lower(state).compile(), time.time()

    def stretch() -> None:
        nonlocal state
        state = jax.block_until_ready(train(state))

    rates = windows(job, stretch, steps * job.seeds)
    finish(imported=imported, first_update=first_update, rates=rates)


def baselines(job: Job) -> None:
    """One seed of SBX or Stable-Baselines3. Further seeds would follow it at the same rate."""
    import numpy as np
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.noise import NormalActionNoise

    library = __import__("sbx" if job.library == "sbx" else "stable_baselines3")
    imported, ratio = time.time(), 20 if job.agent in ("redq", "droq") else 1
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    network: dict[str, Any] = {"net_arch": list(job.hidden)}
    settings = {"batch_size": job.batch, "buffer_size": job.buffer, "learning_starts": WARMUP}
    settings["gradient_steps"] = ratio * job.envs
    name, steps, updates = job.agent.upper(), 32 * job.envs, 32 * job.envs * ratio
    if job.agent in ("ddpg", "td3"):
        settings["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
    elif job.agent == "actor_critic":
        name, steps, updates = "A2C", 8 * job.batch, 8
        settings = {"n_steps": job.batch // job.envs}
        network["activation_fn"] = torch.nn.ReLU
    elif ratio > 1:
        name, settings["policy_delay"] = "SAC", ratio
        droq = {"dropout_rate": 0.01, "layer_norm": True}
        network |= droq if job.agent == "droq" else {"n_critics": 10}
    env = make_vec_env(job.env, job.envs)
    model = getattr(library, name)(
        "MlpPolicy", env, policy_kwargs=network, device="cpu", **settings
    )
    model.learn(WARMUP + job.envs)
    first_update = time.time()
    model.learn(4 * job.envs, reset_num_timesteps=False)  # SBX compiles each phase of the delay
    rates = windows(job, lambda: model.learn(steps, reset_num_timesteps=False), updates)
    finish(imported=imported, first_update=first_update, rates=rates)


def peak(job: Job) -> None:
    """The best FLOP/s of a large float32 matrix product in JAX."""
    import jax

    size = 2048 if jax.default_backend() == "cpu" else 16384
    x, product, seconds = jax.numpy.ones((size, size)), jax.jit(lambda x: x @ x), []
    for _ in range(20):
        began = time.perf_counter()
        product(x).block_until_ready()
        seconds.append(time.perf_counter() - began)
    finish(flops=2 * size**3 / min(seconds), device=jax.devices()[0].device_kind)


if __name__ == "__main__":
    job = Job(**json.loads(sys.argv[1]))
    if job.core is not None:
        os.sched_setaffinity(0, {job.core})
    {"jaxrl": jaxrl, "rejax": rejax, "sbx": baselines, "sb3": baselines, "peak": peak}[job.library](
        job
    )
