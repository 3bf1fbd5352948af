"""One process of one library, timed. It is started in that library's own environment.

It prints lines of JSON until it is killed: the clock when its imports ended and when it could make
its first update, then the start, end and work of each stretch, with its peak memory so far.
The work is whole in every library: environment, replay and updates, with ReLU layers in float32.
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


def log(**line: Any) -> None:
    print(json.dumps(line | {"memory": 1024 * resource.getrusage(0).ru_maxrss}), flush=True)


def repeat(stretch: Callable[[], object], work: float) -> NoReturn:
    while True:
        start, calls = time.time(), 0
        while time.time() - start < 0.05:
            stretch()
            calls += 1
        log(start=start, end=time.time(), work=calls * work)


def jaxrl(job: Job) -> None:
    """A real sweep, host loop and all, that is too long to finish."""
    from jaxrl import sweep
    from jaxrl.sweeps.watch import Watcher

    heading, advanced = {"imported": time.time()}, Watcher.advanced

    def note(self: Any, wave: Any, tile: Any, stretch: Any, batches: Any) -> None:
        advanced(self, wave, tile, stretch, batches)
        after, before = (wave.schedule.updates(tile.tick - back) for back in (0, stretch.ticks))
        if after > 0:
            end = time.time()
            if heading:
                log(imported=heading.pop("imported"), first_update=end - stretch.seconds)
            log(start=end - stretch.seconds, end=end, work=(after - before) * len(tile.members))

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
    # A call is long enough to hide its own overhead, and short enough for a turn.
    cost = job.seeds * sum(a * b for a, b in itertools.pairwise(job.hidden))
    steps = max(2 * job.envs, min(512, 2 ** (2**23 // cost).bit_length() // 2))
    if jax.default_backend() != "cpu":
        steps = min(2048, 2**30 // cost * 2)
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
    train = train.lower(state).compile()
    log(imported=imported, first_update=time.time())

    def stretch() -> None:
        nonlocal state
        state = jax.block_until_ready(train(state))

    repeat(stretch, steps * job.seeds)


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
    log(imported=imported, first_update=time.time())
    model.learn(4 * job.envs, reset_num_timesteps=False)  # SBX compiles each phase of the delay
    repeat(lambda: model.learn(steps, reset_num_timesteps=False), updates)


def peak(job: Job) -> None:
    """Square matrix products. On CPU, this size stays in the cache and is the fastest."""
    import jax

    size = 512 if jax.default_backend() == "cpu" else 16384
    x = jax.random.normal(jax.random.key(0), (size, size), job.precision)
    product = jax.jit(lambda x: x @ x)
    product(x).block_until_ready()
    log(imported=time.time(), first_update=time.time(), device=jax.devices()[0].device_kind)
    repeat(lambda: product(x).block_until_ready(), 2 * size**3)


if __name__ == "__main__":
    job = Job(**json.loads(sys.argv[1]))
    if job.core is not None:
        os.sched_setaffinity(0, {job.core})
    libraries = {"jaxrl": jaxrl, "rejax": rejax, "sbx": baselines, "sb3": baselines, "peak": peak}
    libraries[job.library](job)
