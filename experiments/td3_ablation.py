"""Which of TD3's three changes matter? The arms of the paper's Table 2, from TD3's tuned preset.

The base has all three off, and is the paper's "our DDPG" with TD3's other settings.
"""

import pandas as pd
import study

import jaxrl
from jaxrl.analysis.figures.scores import final_intervals
from jaxrl.analysis.summary import area

ENVS = ["Reacher-misc"]
# For each change, its setting and the value that switches it off.
CHANGES = {
    "delay": ("policy_delay", 1),
    "smoothing": ("target_noise", 0.0),
    "two critics": ("num_critics", 1),
}


def arms(td3: jaxrl.TD3) -> dict[str, jaxrl.TD3]:
    base = td3.replace(**dict(CHANGES.values()))
    added = {
        f"base + {change}": base.replace(**{name: getattr(td3, name)})
        for change, (name, _) in CHANGES.items()
    }
    removed = {
        f"td3 - {change}": td3.replace(**{name: off}) for change, (name, off) in CHANGES.items()
    }
    return {"base": base, **added, **removed, "td3": td3}


def main() -> None:
    options = study.parse(study.flags("td3_ablation", __doc__))
    sweeps = []
    for env in ["Pendulum-v1"] if options.quick else ENVS:
        agents = arms(jaxrl.preset("td3", env))
        if options.quick:  # these two share a compiled program
            agents = {name: agents[name] for name in ("base", "base + smoothing")}
        seeds, steps = study.size(options, env)
        sweeps.append(study.sweep(agents, env, seeds, steps, options.out / env))
    groups = jaxrl.report(sweeps, options.out / "report").groups

    # A seed has the same evaluation starts in every arm, so differences are taken seed by seed.
    base = {group.env: group for group in groups if group.agent == "base"}
    rows = [
        {"env": group.env, "arm": group.agent, "diverged": group.diverged.sum()}
        | study.cells("final", group.final)
        | study.cells("final_gain", group.final - base[group.env].final)
        | study.cells("auc_gain", area(group) - area(base[group.env]))
        for group in groups
    ]
    study.finish(options.out, "td3_ablation", pd.DataFrame(rows), final_intervals(groups))


if __name__ == "__main__":
    main()
