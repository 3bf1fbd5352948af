"""What a large sweep costs apart from training, on generated results.

    python benchmarks/scaling.py [--runs 100000] [--seeds 100] [--evaluations 21] [--jobs 64]

Plans a real sweep of TD3 on Pendulum over many learning rates, fills its folder with random rows,
and gives the CPU time of each step that sees all runs. Disk and files are one real checkpoint's,
multiplied.
"""

import argparse
import contextlib
import io
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from jaxrl.cli.status import Status
from jaxrl.storage import seals
from jaxrl.storage.folder import Folder
from jaxrl.storage.status import size, unsaved
from jaxrl.sweeps import checkpoint, launch, worker
from jaxrl.sweeps.plan import Plan, make_plan
from jaxrl.sweeps.request import Request
from jaxrl.training.evaluation import Evaluation

EVAL_EVERY = 1_000


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    began = time.process_time()
    yield
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{name:<34}{seconds:8.2f} s of CPU   peak so far {size(peak * 1024)}", flush=True)


def generate(plan: Plan, folder: Folder) -> None:
    random = np.random.default_rng(0)
    for index, part in enumerate(plan.manifest.parts):
        steps = np.arange(0, part.steps + 1, EVAL_EVERY)
        config, seed = np.repeat(part.runs, len(steps), axis=0).T
        step = np.tile(steps, len(part.runs))
        rows = {name: random.random(len(step), np.float32) for name in plan.programs[index].columns}
        rows |= {"config": config, "seed": seed, "step": step, "updates": step}
        rows |= {"seconds": step / 8, "diverged": np.zeros(len(step))}
        folder.part(index).checkpoint(part.steps).mkdir(parents=True)
        folder.part(index).write_rows(rows)


def weigh(plan: Plan, folder: Folder) -> None:
    """Save the first part for real, and scale what that takes to the whole sweep."""
    parts, files, random = plan.manifest.parts, folder.part(0), np.random.default_rng(0)
    runs, saved = len(parts[0].runs), files.checkpoint(parts[0].steps)
    state = jax.tree.map(
        lambda leaf: (1 + random.random((runs, *leaf.shape))).astype(leaf.dtype),
        plan.programs[0].state,
    )
    with files.lock():
        checkpoint.save(files, parts[0].steps, state)
    with timed(f"check policies (1 part x {len(parts):,})"):
        assert all(seals.is_intact(saved / seals.POLICY) for _ in parts)
    for name in ("with replay", "without replay"):
        sizes = [path.stat().st_size for path in files.path.rglob("*") if path.is_file()]
        disk = size(sum(sizes) * plan.run_count() / runs)
        print(f"parts/ {name}: {disk} in {len(sizes) * len(parts):,} files")
        seals.drop_replay(saved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"runs": 100_000, "seeds": 100, "evaluations": 21, "jobs": 64}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    request = Request(
        agents="td3",
        envs="Pendulum-v1",
        seeds=list(range(given.seeds)),
        steps=(given.evaluations - 1) * EVAL_EVERY,
        eval_every=EVAL_EVERY,
        evaluation=Evaluation(10, False, None),
        preset="paper",
        grid={"hidden": "64x64", "lr": np.geomspace(1e-5, 1e-2, given.runs // given.seeds)},
        checkpoint_seconds=None,
        keep_replay=True,
        tensorboard=False,
    )
    with tempfile.TemporaryDirectory() as directory:
        folder = Folder(Path(directory))
        with timed("plan, and write sweep.json"):
            plan = make_plan(request, folder, given.jobs)
            plan.commit(folder)
            shares = launch.deal(launch.unfinished(plan, folder), given.jobs)
            parcel = worker.pack(request)
        with timed("plan again, as each job does"):
            make_plan(request, folder)
        generate(plan, folder)
        with timed("one look while waiting"):
            unsaved(folder, plan.manifest, plan.programs)
        with timed("gather curves.csv"):
            rows = len(folder.gather())
        with timed("jaxrl status"), contextlib.redirect_stdout(io.StringIO()):
            Status(folder.path).run()
        weigh(plan, folder)
        loads = [sum(len(plan.manifest.parts[i].runs) for i in share) for share in shares]
        print(f"{plan.run_count():,} runs in {len(plan.programs):,} parts, and {rows:,} rows")
        print(f"each job gets {min(loads):,} to {max(loads):,} runs, and {size(len(parcel))}")
        for name in ("sweep.json", "curves.csv"):
            print(f"{name}: {size((folder.path / name).stat().st_size)}")


if __name__ == "__main__":
    main()
