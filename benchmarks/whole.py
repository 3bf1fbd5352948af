"""Whole processes, start to finish: time to a result, start-up, overheads, scaling and memory.

Name checks to run only those. Run it on an idle Linux machine.
"""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import compare
import numpy as np
import peers

import jaxrl

SCRATCH = Path(tempfile.mkdtemp())
JAXRL = [sys.executable, "-m", "jaxrl"]
TARGET = -160

# Each library's own best settings for the race; ours change the tuned preset.
# Both evaluate 64 episodes at the start and end.
REJAX = """
import json, sys, time, jax, rejax
from rejax.evaluate import evaluate
settings = json.loads(sys.argv[1])
algorithm = rejax.SAC.create(env="Pendulum-v1", hidden_layer_sizes=(64, 64), buffer_size=10_000,
    eval_freq=settings["total_timesteps"], normalize_observations=True, **settings)
algorithm = algorithm.replace(eval_callback=lambda a, state, key: evaluate(
    a.make_act(state), key, a.env, a.env_params, 64, 200))
keys = jax.random.split(jax.random.PRNGKey(0), 16)
train = jax.jit(jax.vmap(algorithm.train)).lower(keys).compile()
first = time.time()
print(json.dumps([first, float(train(keys)[1][1][:, -1].mean())]))
"""
REJAX_SETTINGS = {"total_timesteps": 8000, "batch_size": 256, "learning_rate": 0.01}
REJAX_SETTINGS |= {"polyak": 0.98, "fill_buffer": 256, "agent_kwargs": {"activation": "swish"}}
OURS = """
import json, sys, time, jaxrl
from jaxrl.sweeps.tile import Tile
first, advance = [], Tile.advance
def noting(tile, stop, warmup, *rest):
    first.append(time.time() if stop > warmup else 1e99)
    return advance(tile, stop, warmup, *rest)
Tile.advance = noting
steps, settings = json.loads(sys.argv[1])
results = jaxrl.sweep(["sac"], ["Pendulum-v1"], 16, steps, eval_every=steps, eval_episodes=64,
    grid=settings)
print(json.dumps([min(first), results.curves.groupby("step")["return"].mean().iloc[-1]]))
"""
OUR_STEPS = 2000  # chosen with the settings, on seeds 1000 to 1127
OUR_SETTINGS = {"lr": 0.01, "actor_lr": 0.003, "gamma": 0.964, "tau": 0.12, "alpha": 0.19}
OUR_SETTINGS |= {"reward_scale": 0.067, "noise_steps": 3, "activation": "swish"}
LIKE_REJAX = {"batch_size": 256, "lr": 0.01, "actor_lr": 0.01, "tau": 0.02, "gamma": 0.99}
LIKE_REJAX |= {"alpha": 1, "reward_scale": 1, "warmup_steps": 256, "activation": "swish"}


class Timed(NamedTuple):
    seconds: float
    memory: float
    began: float
    printed: str


def timed(*command: Any, cache: str | None = "shared", status: int = 0) -> Timed:
    """With `cache` None, nothing compiled earlier is used."""
    folder = SCRATCH / cache if cache else tempfile.mkdtemp(dir=SCRATCH)
    environment = os.environ | {"XDG_CACHE_HOME": str(folder), "JAX_PLATFORMS": "cpu"}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.time()
        process = subprocess.Popen(map(str, command), env=environment, stdout=out, stderr=errors)
        _, outcome, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.time() - began, os.waitstatus_to_exitcode(outcome)
        out.seek(0), errors.seek(0)
        if process.returncode != status:
            raise RuntimeError(errors.read())
        return Timed(seconds, 1024 * usage.ru_maxrss, began, out.read())


def sweep(*flags: Any, cache: str | None = "shared") -> Timed:
    shutil.rmtree(SCRATCH / "out", ignore_errors=True)
    shared = ["--agents", "sac", "--envs", "Pendulum-v1", "--out", SCRATCH / "out"]
    return timed(*JAXRL, "sweep", *shared, *flags, cache=cache)


def in_turns(*measures: Callable[[], Any], rounds: int = 3) -> np.ndarray:
    """The median of each measure. They alternate, since a shared machine's speed drifts."""
    return np.median([[measure() for measure in measures] for _ in range(rounds)], axis=0)


def race() -> Iterator[str]:
    """16 SAC seeds to a mean return of -160 on Pendulum."""

    def entry(*command: Any, cache: str | None) -> tuple[float, float, float]:
        result = timed(*command, cache=cache)
        first, score = json.loads(result.printed)
        return result.seconds, first - result.began, score

    def python(steps: int, settings: dict[str, Any], cache: str | None) -> Any:
        return entry(sys.executable, "-c", OURS, json.dumps([steps, settings]), cache=cache)

    def command(cache: str | None) -> tuple[float, float, float]:
        flags = ["--seeds", 16, "--steps", OUR_STEPS, "--eval-every", OUR_STEPS]
        flags += ["--eval-episodes", 64, "--set", *(f"{k}={v}" for k, v in OUR_SETTINGS.items())]
        seconds, curves = sweep(*flags, cache=cache).seconds, jaxrl.load(SCRATCH / "out").curves
        return seconds, np.nan, curves.loc[curves.step == OUR_STEPS, "return"].mean()

    rejax = [peers.python("rejax"), "-c", REJAX, json.dumps(REJAX_SETTINGS)]
    entries = {
        "rejax": partial(entry, *rejax, cache=None),
        "Python, cold": partial(python, OUR_STEPS, OUR_SETTINGS, None),
        "Python, warm": partial(python, OUR_STEPS, OUR_SETTINGS, "shared"),
        "command, cold": partial(command, None),
        "command, warm": partial(command, "shared"),
        "Python, cold, with rejax's settings": partial(python, 8000, LIKE_REJAX, None),
    }
    entries["Python, warm"](), entries["command, warm"]()  # fill the cache
    found = in_turns(*entries.values())
    for name, (seconds, first, score) in zip(entries, found, strict=True):
        line = f"{name}: {seconds:.1f} s ({found[0, 0] / seconds:.1f}×), return {score:.0f}"
        line += f" (short of {TARGET})" * int(score < TARGET)
        if np.isfinite(first):
            line += f", first update at {first:.1f} s ({first / found[0, 1]:.2f} of rejax's)"
        yield line


def startup() -> Iterator[str]:
    """Commands that train nothing, against `import jax`."""
    jax, usage, misspelt = in_turns(
        lambda: timed(sys.executable, "-c", "import jax").seconds,
        lambda: timed(*JAXRL, "--help").seconds,
        lambda: timed(*JAXRL, "sweep", "--sedes", status=2).seconds,
    )
    yield f"--help: {usage / jax:.2f}× of {jax:.2f} s"
    yield f"a misspelt flag: {misspelt / jax:.2f}×"


def overhead() -> Iterator[str]:
    """What default evaluation, logging and progress add to 16 seeds of 10,000 steps."""
    quiet = {"eval_every": 10_000, "eval_episodes": 1, "progress": False}

    def seconds(**options: Any) -> float:
        began = time.time()
        with contextlib.redirect_stderr(io.StringIO()):
            jaxrl.sweep(["sac"], ["Pendulum-v1"], 16, 10_000, **options)
        return time.time() - began

    bare, full = in_turns(
        lambda: seconds(**quiet), lambda: seconds(out=tempfile.mkdtemp(dir=SCRATCH)), rounds=5
    )
    yield f"{full:.1f} s against {bare:.1f} s: {full / bare - 1:+.1%}, with the checkpoint"


def grid() -> Iterator[str]:
    """A 4×4 grid of 4 seeds against 64 seeds, both with a cold cache."""
    axes = ["--set", "lr=1e-3,2e-3,3e-3,5e-3", "tau=0.01,0.02,0.05,0.1"]
    crossed, plain = in_turns(
        lambda: sweep("--steps", 3000, *axes, "--seeds", 4, cache=None).seconds,
        lambda: sweep("--steps", 3000, "--seeds", 64, cache=None).seconds,
    )
    yield f"{crossed:.1f} s against {plain:.1f} s: {crossed / plain - 1:+.1%}"


def scaling() -> Iterator[str]:
    """Many short runs."""
    flags = ["--steps", 450, "--eval-episodes", 2, "--drop-replay", "--seeds"]
    sweep(*flags, 1)
    for runs in (400, 4096):
        result = sweep(*flags, runs)
        yield f"{runs} runs: {result.seconds:.1f} s, {result.memory / 1e6:.0f} MB"


def seeds() -> Iterator[str]:
    """The steady rate of 256 seeds over that of 16, in turns."""
    for cells in zip(compare.grid((16,)), compare.grid((256,)), strict=True):
        found = compare.measure({str(cell): ("jaxrl", cell) for cell in cells})
        few, many = (one["rates"] for one in found.values())
        yield f"{cells[1]}: {np.median(many / few):.0%}"


def memory() -> Iterator[str]:
    """Peak memory over that of a tiny sweep, with replays that fill; and their checkpoint."""
    wide = ["--set", "num_envs=1000", "updates_per_step=0.0001", "--eval-every", 10**8]
    idle = min(sweep(*wide, "--seeds", 1, "--steps", 20_000).memory for _ in range(2))
    for seeds, rows in [(48, 10**6), (2, 2 * 10**7)]:
        flags = [*wide, "--set", f"buffer_size={rows}", "--seeds", seeds, "--steps", rows]
        sweep(*flags, "--drop-replay")  # compiles
        unsaved, result = sweep(*flags, "--drop-replay"), sweep(*flags)
        state = seeds * rows * 9 * 4  # a Pendulum transition is 9 numbers
        yield (
            f"{seeds} replays of {rows:,}: {(result.memory - idle) / state:.2f}× their "
            f"{state / 1e9:.1f} GB; saving them adds {result.seconds - unsaved.seconds:.1f} s"
        )


# `overhead` is last: it trains in this process, whose size is then the least that a child reports.
CHECKS = {f.__name__: f for f in (race, startup, grid, scaling, seeds, memory, overhead)}

if __name__ == "__main__":
    try:
        for name in sorted(sys.argv[1:] or CHECKS, key=list(CHECKS).index):
            print(CHECKS[name].__doc__)
            for line in CHECKS[name]():
                print(f"  {line}", flush=True)
    finally:
        shutil.rmtree(SCRATCH)
