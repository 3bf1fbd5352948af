"""Which settings make the tuned presets?

Every agent gets the same random search on every task: candidates are screened on a few seeds, and
the best are run again on fresh ones, which choose the winner. The result, tuned.json, holds the
DDPG, TD3 and SAC entries of jaxrl/agents/tuned.json. Seeds below 1,000 are left for testing them.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import study
from matplotlib.figure import Figure

import jaxrl

AGENTS = {"ddpg": jaxrl.DDPG, "td3": jaxrl.TD3, "sac": jaxrl.SAC}

# Shapes are fixed for each task and shared by the agents, so that each search is one program.
SMALL = {"hidden": (64, 64), "batch_size": 64, "normalize_obs": True}
WIDE = {"num_envs": 16, "updates_per_step": 1 / 16, "warmup_steps": 8000, "n_step": 5}
# Without these, a few seeds of TD3 stay at full torque for good, and others miss some swing-ups.
STEADY = {"saturation_penalty": 1, "noise_steps": 5, "warmup_steps": 1000, "activation": "swish"}


class Task(NamedTuple):
    steps: int
    fixed: dict[str, Any]
    early: float = 0.5  # the share of the score that is for learning early; the rest, ending well
    confirming: int = 8  # seeds
    deterministic: dict[str, Any] | None = None  # further fixed settings, of DDPG and TD3


TASKS = {
    # Nearly every candidate learns this in time. They differ in how they end.
    "Pendulum-v1": Task(10_000, {"warmup_steps": 400}, 0.1, confirming=24, deterministic=STEADY),
    # Only a push that is held finds the flag.
    "MountainCarContinuous-v0": Task(
        16_000, {"warmup_steps": 8000, "n_step": 5, "noise_steps": 30}
    ),
    "PointRobot-misc": Task(160_000, WIDE),
    "Reacher-misc": Task(160_000, WIDE),
    "Swimmer-misc": Task(160_000, WIDE),
}


def candidates(agent: str, count: int) -> list[dict[str, float]]:
    """Log-uniform draws. The settings that agents share get the same values for each."""
    rng = np.random.default_rng(0)

    def draw(low: float, high: float) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    lr = draw(1e-3, 1e-2)
    space = {
        "lr": lr,
        "actor_lr": lr * draw(0.1, 1),
        "gamma": 1 - draw(0.005, 0.05),
        "tau": draw(0.01, 0.2),
        "reward_scale": draw(0.05, 1),
    }
    if agent == "sac":
        space["alpha"] = draw(0.01, 0.3)
    else:
        space["exploration_noise"] = draw(0.1, 0.6)
    return [
        {
            name: float(f"{values[i]:.{3 if name == 'gamma' else 2}g}")
            for name, values in space.items()
        }
        for i in range(count)
    ]


def scores(
    agent: str, env: str, task: Task, options: list[dict[str, Any]], seeds: range, out: Path
) -> np.ndarray:
    """Each candidate's score. One that diverges on any seed scores worst."""
    steps = task.steps
    agents = {str(i): AGENTS[agent](**settings) for i, settings in enumerate(options)}
    curves = jaxrl.sweep(
        agents,
        [env],
        seeds,
        steps,
        eval_every=steps // 20,
        eval_episodes=32,
        out=out,
        keep_replay=False,
    ).curves.fillna({"return": -np.inf})
    early = curves[curves.step > steps / 10].groupby("agent")["return"].mean()
    late = curves[curves.step > steps * 0.8].groupby("agent")["return"].mean()
    return (task.early * early + (1 - task.early) * late)[list(agents)].fillna(-np.inf).to_numpy()


def main() -> None:
    options = study.parse(study.flags("tune", __doc__))
    count, screening, finalists = (3, 1, 2) if options.quick else (24, 2, 4)
    smoke = {"Pendulum-v1": TASKS["Pendulum-v1"]._replace(steps=1000, confirming=1)}
    tasks = smoke if options.quick else TASKS
    agents = ["sac"] if options.quick else list(AGENTS)

    figure = Figure(figsize=(2.2 * len(tasks) + 1, 2.8), layout="constrained")
    presets: dict[str, dict[str, Any]] = {env: {} for env in tasks}
    rows = []
    for ax, (env, task) in zip(
        figure.subplots(1, len(tasks), squeeze=False)[0], tasks.items(), strict=True
    ):
        for place, agent in enumerate(agents):
            drawn = candidates(agent, count)
            own = task.deterministic if task.deterministic and agent != "sac" else {}
            settings = [SMALL | task.fixed | own | numbers for numbers in drawn]
            out = options.out / env / agent
            first = scores(
                agent, env, task, settings, range(1000, 1000 + screening), out / "screen"
            )
            best = np.argsort(-first)[:finalists]
            fresh = range(2000, 2000 + task.confirming)
            second = scores(agent, env, task, [settings[i] for i in best], fresh, out / "confirm")
            winner = best[second.argmax()]
            presets[env][agent] = {"steps": task.steps, "settings": settings[winner]}
            rows.append(
                {"env": env, "agent": agent, "median_candidate": np.median(first)}
                | {"screened": first[winner], "confirmed": second.max(), **drawn[winner]}
            )
            ax.plot(place + np.linspace(-0.25, 0.25, count), first, ".", color="0.6")
            ax.plot(place, second.max(), "D", color="C3")
        ax.set_xticks(range(len(agents)), agents)
        ax.set_title(env, fontsize=9)
    figure.supxlabel("grey: each candidate when screened; red: the winner on fresh seeds", size=9)
    figure.supylabel("score", size=10)
    (options.out / "tuned.json").write_text(json.dumps(presets, indent=1) + "\n")
    study.finish(options.out, "tune", pd.DataFrame(rows), figure)


if __name__ == "__main__":
    main()
