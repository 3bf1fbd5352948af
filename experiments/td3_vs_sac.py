"""DDPG, TD3 and SAC with their tuned presets: is SAC the more robust default?

Besides the figure and the table, --out gets a full report, with a verdict for each task.
"""

import study

import jaxrl
from jaxrl.analysis.figures.curves import learning_curves

# Learning speed is the area under the curve, and the spread is the deviation across seeds.
COLUMNS = ["env", "agent", "seeds", "diverged", "auc_mean", "auc_low", "auc_high"]
COLUMNS += ["final_mean", "final_low", "final_high", "final_iqm", "final_std"]


def main() -> None:
    options = study.parse(study.flags("td3_vs_sac", __doc__))
    agents = ["td3", "sac"] if options.quick else ["ddpg", "td3", "sac"]
    sweeps = []
    for env in study.TASKS[:1] if options.quick else study.TASKS:
        seeds, steps = study.size(options, env)
        seeds = 100 if env == "Pendulum-v1" and not options.quick else seeds
        sweeps.append(study.sweep(agents, env, seeds, steps, options.out / env, preset="tuned"))
    found = jaxrl.report(sweeps, options.out / "report")
    print(found)
    table = found.summary[COLUMNS].assign(final_worst=[g.final.min() for g in found.groups])
    study.finish(options.out, "td3_vs_sac", table, learning_curves(found.groups))


if __name__ == "__main__":
    main()
