"""What do a baseline and a critic do to the policy gradient's variance and bias?

At each evaluation of an actor-critic run, a probe holds the policy and V fixed and works out all
three estimators from the same episodes. Each agent is also trained, at three learning rates.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import study
from jax import Array
from jax.flatten_util import ravel_pytree

import jaxrl
from jaxrl.analysis import intervals, selection
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import Pen, pens_by_label
from jaxrl.analysis.summary import area

ENV = "CartPole-v1"
AGENTS = {
    "reinforce": jaxrl.Reinforce(hidden=(32, 32), baseline=False),
    "baseline": jaxrl.Reinforce(hidden=(32, 32)),
    # λ = 0 keeps the advantage a one-step error when the probe hands it whole episodes.
    "actor_critic": jaxrl.ActorCritic(hidden=(32, 32), num_envs=16, gae_lambda=0.0),
}
SLOW_ACTOR = AGENTS["actor_critic"].replace(lr=1e-2, actor_lr=1e-4)  # the run that is probed


def variance(samples: Array) -> Array:
    """Of vectors, (samples, size): the trace of their covariance."""
    return samples.var(axis=0, ddof=1).sum()


def squared_mean(samples: Array) -> Array:
    """|E x|², without the share that the samples' own noise adds. So it can fall below 0."""
    return jnp.sum(samples.mean(axis=0) ** 2) - variance(samples) / len(samples)


def probe(run: jaxrl.Snapshot, key: Array, episodes: int) -> dict[str, Array]:
    batch = run.rollout(key, episodes, sampled=True)

    def gradient(obs: Array, action: Array, weight: Array) -> Array:
        def gain(params: dict) -> Array:
            state = run.state.replace(actor=run.state.actor.replace(params=params))
            return weight @ run.agent.policy(state, obs).log_prob(action)

        return ravel_pytree(jax.grad(gain)(run.state.actor.params))[0]

    gradients = {}  # one for each episode
    for name, agent in AGENTS.items():
        weight = jnp.where(batch.valid, agent.advantage(run.state, batch), 0)
        gradients[name] = jax.vmap(gradient, 1)(batch.obs, batch.action, weight)
    # Both Monte Carlo estimators are unbiased, and this one is the less noisy.
    truth = gradients["baseline"]
    row = {"signal": squared_mean(truth)}
    for name, samples in gradients.items():
        row[f"{name}_variance"] = variance(samples)
        row[f"{name}_bias"] = squared_mean(samples - truth)
    return row


def main() -> None:
    options = study.parse(study.flags("gradient_variance", __doc__))
    seeds, steps, episodes = (4, 1600, 8) if options.quick else (32, 100_000, 128)
    sweep = functools.partial(
        study.sweep, env=ENV, seeds=seeds, steps=steps, eval_every=steps // 10, eval_episodes=10
    )
    agents = {"baseline": AGENTS["baseline"]} if options.quick else AGENTS
    rates = sweep(agents, grid={"lr": [1e-3, 3e-3, 1e-2]}, out=options.out / "learning")
    measure = functools.partial(probe, episodes=episodes)
    probed = sweep(
        {"actor_critic, slow actor": SLOW_ACTOR}, probe=measure, out=options.out / "probed"
    )
    (fixed,) = jaxrl.report(probed).groups
    # Half of the seeds choose each agent's rate, and the other half score it.
    learners = [selection.held_out(grid) for grid in selection.grids(jaxrl.report(rates).groups)]

    figure, axes = canvas.panels(["Variance", "Squared bias", "Return"])
    pens = pens_by_label({name: name for name in [*AGENTS, fixed.agent]})
    rows = {name: {"agent": name} for name in pens}
    # Later, most episodes reach the time limit, and the true gradient is lost in the noise.
    early = fixed.steps <= steps / 2
    signal = fixed.column("signal")[:, early]
    study.draw(axes[1], fixed.steps[early], signal, Pen("0.4", ":"), intervals.median)
    # Gradients' sizes differ widely between seeds, hence medians and ratios.
    for name in AGENTS:
        noise, bias = fixed.column(f"{name}_variance"), fixed.column(f"{name}_bias")[:, early]
        study.draw(axes[0], fixed.steps, noise, pens[name], intervals.median)
        if name == "actor_critic":
            study.draw(axes[1], fixed.steps[early], bias, pens[name], intervals.median)
        ratio = np.median(noise / fixed.column("reinforce_variance"), axis=1)
        rows[name] |= study.cells("variance_ratio", ratio, intervals.median)
        ratio = bias.sum(axis=1) / signal.sum(axis=1)
        rows[name] |= study.cells("squared_bias_ratio", ratio, intervals.median)
    for group in [*learners, fixed]:
        study.draw(axes[2], group.steps, group.returns, pens[group.agent])
        rows[group.agent] |= group.settings | study.cells("final", group.final)
        rows[group.agent] |= study.cells("auc", area(group))
    axes[0].set_yscale("log")
    axes[1].set_yscale("log")
    canvas.name_axes(axes, "Environment steps")
    canvas.add_legend(figure, pens, pens)
    text = (
        "Left and middle: one episode's gradient, along the slow actor's runs; medians over seeds."
        " Dotted: the true gradient's squared length. Right: means. Bands: 95% intervals."
    )
    canvas.add_caption(figure, text, drawn=True)
    study.finish(options.out, "gradient_variance", pd.DataFrame(rows.values()), figure)


if __name__ == "__main__":
    main()
