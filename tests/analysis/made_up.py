"""Tables of curves with known contents, shaped as a sweep writes them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from jaxrl.storage.manifest import ConfigRecord, Manifest, PartRecord


def table(runs, agent="a", env="Task", steps=None, first_seed=0, **columns):
    """`runs` holds a list of returns for each seed, or just its last one."""
    rows = []
    for seed, run in enumerate(runs, first_seed):
        returns = [0.0, run] if np.isscalar(run) else run
        for index, value in enumerate(returns):
            step = steps[index] if steps else 100 * index
            rows.append({"agent": agent, "env": env, "seed": seed, "step": step, "return": value})
    return pd.DataFrame(rows).assign(**columns)


def sweep(*tables, swept=(), presets=None, settings=None, env_params=None, eval_episodes=8):
    """What `jaxrl.sweep` would return if it had planned and measured these rows."""
    curves = pd.concat(tables, ignore_index=True)
    curves = curves.assign(train_return=curves["return"], updates=curves["step"], seconds=1.0)
    curves["diverged"] = curves["return"].isna()
    configs, parts = [], []
    for key, rows in curves.groupby(["agent", "env", *swept], sort=False, dropna=False):
        values = {k: None if pd.isna(v) else v for k, v in zip(swept, key[2:], strict=True)}
        runs = [(len(configs), int(seed)) for seed in rows["seed"].unique()]
        parts.append(PartRecord(int(rows["step"].max()), runs))
        configs.append(
            ConfigRecord(
                agent=key[0],
                env=key[1],
                swept=values,
                agent_class="jaxrl.agents:Made",
                preset=(presets or {}).get(key[0]),
                settings=(settings or {"gamma": 0.99}) | values,
                env_source=key[1],
                env_params=env_params or {},
                spec={},
                eval_every=100,
            )
        )
    manifest = Manifest(list(swept), eval_episodes, False, configs, parts)
    machine = {"device": "cpu", "python": "3.12.1", "packages": {"jax": "0.11.2"}}
    return SimpleNamespace(curves=curves, manifest=manifest, machines=[machine])


def learning(rng, seeds=8, top=-150.0, bottom=-1200.0, evaluations=21, speed=5.0, noise=0.03):
    """Noisy curves that rise from `bottom` and level off near `top`."""
    time = np.linspace(0, 1, evaluations)
    rise = 1 - np.exp(-speed * rng.lognormal(0, 0.25, (seeds, 1)) * time)
    jitter = rng.normal(0, noise, (seeds, evaluations)) + rng.normal(0, noise, (seeds, 1))
    return bottom + (top - bottom) * (rise + jitter)
