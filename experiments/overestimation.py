"""Does DDPG's critic overestimate, and does the minimum of two critics stop it?

At each evaluation, a probe compares the first critic's Q(s, μ(s)) with the discounted return that
the noiseless policy then earns from s, over the states of new episodes.
"""

import jax.numpy as jnp
import pandas as pd
import study
from jax import Array

import jaxrl
from jaxrl.agents.policy_gradient import sum_ahead
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import pens_for
from jaxrl.analysis.group import by_task

ENVS = ["Reacher-misc"]
# Critics bootstrap through the time limit, so episodes run on. At γ = 0.99 this leaves out 0.2%.
BEYOND = 600


def probe(run: jaxrl.Snapshot, key: Array) -> dict[str, Array]:
    limit = run.env_params.max_steps_in_episode
    batch = run.rollout(key, episodes=16, time_limit=limit + BEYOND)
    true = sum_ahead(batch.reward, batch.discount * ~batch.ended)[:limit].ravel()
    obs, action = (jnp.concatenate(x[:limit]) for x in (batch.obs, batch.action))
    estimate = run.agent.q(run.state, obs, action)[0]
    valid, scale = batch.valid[:limit].ravel(), run.agent.reward_scale
    return {"estimate": estimate.mean(where=valid) / scale, "true": true.mean(where=valid) / scale}


def main() -> None:
    options = study.parse(study.flags("overestimation", __doc__))
    sweeps = []
    for env in ["Pendulum-v1"] if options.quick else ENVS:
        # One set of rates and one γ for all, so that only TD3's changes differ.
        td3 = jaxrl.preset("td3", env)
        twin = td3.replace(policy_delay=1, target_noise=0.0)
        agents = {"ddpg": twin.replace(num_critics=1), "ddpg + two critics": twin, "td3": td3}
        agents = {"td3": td3} if options.quick else agents
        seeds, steps = study.size(options, env)
        sweeps.append(study.sweep(agents, env, seeds, steps, options.out / env, probe=probe))
    groups = jaxrl.report(sweeps).groups

    tasks, pens, rows = by_task(groups), pens_for(groups), []
    titles = [f"{env}: {what}" for env in tasks for what in ("value", "estimate less true value")]
    figure, axes = canvas.panels(titles, most_columns=2)
    for left, right, rivals in zip(axes[::2], axes[1::2], tasks.values(), strict=True):
        right.axhline(0, color="0.3", lw=0.6)
        for group in rivals:
            pen, steps = pens[group.label], group.steps
            estimate, true = group.column("estimate"), group.column("true")
            study.draw(left, steps, estimate, pen)
            study.draw(left, steps, true, pen._replace(dashes=":"))
            study.draw(right, steps, estimate - true, pen)
            late = steps > group.last_step / 2
            rows.append(
                {"env": group.env, "agent": group.agent, "diverged": group.diverged.sum()}
                | study.cells("true", true[:, late].mean(axis=1))
                | study.cells("bias", (estimate - true)[:, late].mean(axis=1))
                | study.cells("final_return", group.final)
            )
    canvas.name_axes(axes, "Environment steps", "Discounted return")
    canvas.add_legend(figure, pens, pens)
    text = "Left: the critic's estimate (solid) and the true value (dotted). Bands: 95% intervals."
    canvas.add_caption(figure, text, drawn=True)
    study.finish(options.out, "overestimation", pd.DataFrame(rows), figure)


if __name__ == "__main__":
    main()
