"""How well do the shipped presets do, on seeds that no tuning used?

It also draws each agent's learning curves. Pendulum is scored on the lattice of starts, which has
no sampling noise.
"""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
import optimality
import pandas as pd
import study

import jaxrl
from jaxrl.analysis.figures.curves import learning_curves

PENDULUM, CARTPOLE = "Pendulum-v1", "CartPole-v1"


def on_the_lattice(run: Any, key: Any) -> dict[str, Any]:
    return {"lattice": optimality.episodes(run.act)[2].sum(axis=0).mean()}


def checks() -> list[tuple[str, str, Any, str, int, int | None]]:
    """The figure that each goes in, its label, agent, environment, seeds and steps."""
    sys.path.append(str(Path(__file__).parents[1] / "docs/examples"))
    dqn = importlib.import_module("dqn").cartpole
    beta = jaxrl.preset("actor_critic", PENDULUM).replace(distribution="beta")
    halved = jaxrl.preset("sac", PENDULUM).replace(precision="bfloat16")
    plain = {"hidden": (64, 64)}  # and the papers' batch, rate and warm-up
    return [
        *((name, name, name, PENDULUM, 16, None) for name in ("sac", "td3", "ddpg")),
        ("sac", "sac, bfloat16", halved, PENDULUM, 16, 10_000),
        *((name, name, name, CARTPOLE, 8, None) for name in ("sac", "actor_critic", "reinforce")),
        ("dqn", "dqn", dqn, CARTPOLE, 8, 100_000),
        ("actor_critic", "actor_critic", "actor_critic", PENDULUM, 8, None),
        ("actor_critic", "actor_critic, beta", beta, PENDULUM, 8, 960_000),
        ("redq", "sac, 64×64", jaxrl.SAC(**plain), PENDULUM, 8, 12_000),
        ("redq", "redq, 64×64", jaxrl.REDQ(**plain), PENDULUM, 8, 3000),
        ("redq", "droq, 64×64", jaxrl.DroQ(**plain), PENDULUM, 8, 3000),
        ("td3", "td3, paper", jaxrl.TD3(), PENDULUM, 4, 20_000),
        ("sac", "sac, paper", jaxrl.SAC(), PENDULUM, 4, 20_000),
    ]


def main() -> None:
    options = study.parse(study.flags("presets", __doc__))
    chosen = [("sac", "sac", "sac", PENDULUM, 2, 3000)] if options.quick else checks()
    rows, drawn = [], {}
    for page, label, agent, env, seeds, steps in chosen:
        replay = "actor_critic" not in label and label != "reinforce"
        results = jaxrl.sweep(
            {label: agent},
            [env],
            seeds,
            steps,
            eval_every=(250 if env == PENDULUM else 4000) if replay else 16_000,
            probe=on_the_lattice if env == PENDULUM else None,
            out=options.out / env / label,
            keep_replay=False,
        )
        curves = results.curves.assign(**{"return": lambda c: c.get("lattice", c["return"])})
        returns = curves.pivot(index="step", columns="seed", values="return")
        final, reached = returns.iloc[-1], returns.index[returns.median(axis=1) >= -160]
        warmup = results.manifest.configs[0].settings.get("warmup_steps", 0)
        soonest = reached[0] - warmup if env == PENDULUM and len(reached) else np.nan
        rows.append(
            {"env": env, "agent": label, "seeds": seeds, "steps": returns.index[-1]}
            | study.cells("mean", final)
            | {"median": final.median(), "worst": final.min(), "updating_steps_to_-160": soonest}
        )
        for name in {page, "presets"} | ({"redq"} if (label, env) == ("sac", PENDULUM) else set()):
            drawn.setdefault(name, []).append(curves.iloc[:, :5])

    figures = {}
    for name, tables in drawn.items():
        curves = pd.concat(tables)
        if name == "presets":  # one scale of steps for each panel
            curves = curves.query("env == @CARTPOLE or agent in ('ddpg', 'td3', 'sac')")
        figures[name] = learning_curves(jaxrl.report(curves).groups)
        figures[name].savefig(options.out / f"{name}.png", dpi=160)
    study.finish(options.out, "presets", pd.DataFrame(rows), figures["presets"])


if __name__ == "__main__":
    main()
