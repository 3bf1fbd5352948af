"""The TD3 paper's comparison on its own seven tasks, with the papers' settings and protocol.

At full size this is 210 runs of a million steps, meant for a GPU. The flags choose a part of it.
"""

from pathlib import Path

import pandas as pd
import study

import jaxrl
from jaxrl.analysis.figures.curves import learning_curves

TASKS = ["HalfCheetah", "Hopper", "Walker2d", "Ant", "Reacher"]
TASKS += ["InvertedPendulum", "InvertedDoublePendulum"]


def as_in_the_paper(name: str, task: str) -> jaxrl.Agent:
    if name == "sac":
        return jaxrl.preset("sac", f"{task}-v5", "paper")
    # The paper's noise is in the environment's units, and only this task's bounds are not ±1.
    unit = 1 / 3 if task == "InvertedPendulum" else 1
    td3 = jaxrl.TD3(
        hidden=(400, 300),
        lr=1e-3,
        batch_size=100,
        warmup_steps=10_000 if task in ("HalfCheetah", "Ant") else 1000,
        exploration_noise=0.1 * unit,
        target_noise=0.2 * unit,
        target_noise_clip=0.5 * unit,
    )
    off = {"num_critics": 1, "policy_delay": 1, "target_noise": 0.0}
    return td3 if name == "td3" else jaxrl.DDPG(**vars(td3) | off)


def main() -> None:
    parser = study.flags("td3_paper", __doc__)
    agents = ["td3", "ddpg", "sac"]
    parser.add_argument("--agents", nargs="+", choices=agents, default=agents)
    parser.add_argument("--tasks", nargs="+", default=TASKS, metavar="TASK[=STEPS]")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument(
        "--reference", type=Path, help="a CSV of others' curves: agent, env, seed, step, return"
    )
    options = study.parse(parser)
    if options.quick:
        options.agents, options.tasks, options.seeds = ["td3"], ["InvertedPendulum=1200"], 2

    # Read first, so that a bad file is refused before the training and not after it.
    others = jaxrl.report(options.reference).groups if options.reference else []
    tables = []
    for task, _, own_steps in (text.partition("=") for text in options.tasks):
        steps = int(own_steps or options.steps)
        for name in options.agents:
            results = jaxrl.sweep(
                {name: as_in_the_paper(name, task)},
                {task: f"{task}-v5"},
                options.seeds,
                steps,
                eval_every=5000,
                eval_episodes=10,
                out=options.out / task / name,
            )
            tables.append(results.curves.query("step <= @steps").iloc[:, :5])
        for group in others:
            if group.env.partition("-")[0] == task:
                rows = pd.DataFrame(group.rows).query("step <= @steps")[["seed", "step", "return"]]
                tables.append(rows.assign(agent=f"{group.agent}, reference", env=task))

    found = jaxrl.report(pd.concat(tables))
    columns = [
        "env",
        "agent",
        "seeds",
        "step",
        "final_mean",
        "final_median",
        "best_mean",
        "best_std",
    ]
    figure = learning_curves(found.groups, band="half-std")
    study.finish(options.out, "td3_paper", found.summary[columns], figure)


if __name__ == "__main__":
    main()
