"""SAC with a fixed temperature α across reward scales, against a tuned one, on Pendulum.

Does the entropy settle at its target, and does the policy collapse at α = 0?
"""

import jax
import pandas as pd
import study
from jax import Array

import jaxrl
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import pens_by_label

ENV = "Pendulum-v1"
TARGET = -1  # -dim(A)


def probe(run: jaxrl.Snapshot, key: Array) -> dict[str, Array]:
    """Entropy has no floor, so also measure how much the sampled action varies, on [-1, 1]."""
    obs = run.batch(key).obs
    actions = jax.vmap(lambda k: run.agent.act(run.state, obs, k))(jax.random.split(key, 32))
    return {"action_std": actions.std(axis=0, ddof=1).mean()}


def main() -> None:
    options = study.parse(study.flags("temperature", __doc__))
    sac = study.PENDULUM_SAC
    agents = {"tuned α": sac} | {
        f"α = {alpha}": sac.replace(tune_alpha=False, alpha=alpha) for alpha in (0, 0.02, 0.2)
    }
    seeds, steps = (4, 1000) if options.quick else (32, 4000)
    grid = {"reward_scale": [0.01, 10] if options.quick else [0.01, 0.1, 1, 10]}
    out = options.out / "sweep"
    results = study.sweep(agents, ENV, seeds, steps, out, grid=grid, probe=probe, eval_every=500)
    groups = jaxrl.report(results).groups

    table = pd.DataFrame(
        {"agent": group.agent, **group.settings, "diverged": group.diverged.sum()}
        | study.cells("return", group.final)
        | study.cells("entropy", group.column("entropy")[:, -1])
        | study.cells("action_std", group.column("action_std")[:, -1])
        | study.cells("alpha", group.column("alpha_mean")[:, -1])
        for group in groups
    )
    panels = {"return": "Return", "entropy": "Entropy", "action_std": "Deviation of the action"}
    figure, axes = canvas.panels(list(panels.values()))
    pens = pens_by_label({name: name for name in agents})
    for ax, column in zip(axes, panels, strict=True):
        for name, rows in table.groupby("agent"):
            estimate = rows[[column, f"{column}_low", f"{column}_high"]].to_numpy().T
            canvas.line_with_band(ax, rows["reward_scale"], estimate, pens[name], len(agents))
        ax.set_xscale("log")
    axes[1].axhline(TARGET, color="0.3", lw=0.6, ls=":")
    canvas.name_axes(axes, "reward_scale")
    canvas.add_legend(figure, agents, pens)
    text = f"After {steps:,} steps: means of {seeds} seeds with 95% intervals. Dotted: the target."
    study.finish(options.out, "temperature", table, canvas.add_caption(figure, text, drawn=True))


if __name__ == "__main__":
    main()
