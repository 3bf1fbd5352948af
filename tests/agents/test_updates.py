"""Each update against NumPy in float64, whose gradients come from finite differences.

The reference treats targets as constants, so a gradient through a target would show as a mismatch.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy import special, stats
from support import table

import jaxrl

RNG = np.random.default_rng(0)
ROWS, LR, ACTOR_LR, TAU = 6, 0.1, 0.05, 0.25
NOISE = RNG.normal(size=(ROWS, 2)) * 2
OBS, NEXT_OBS, ACTION = (
    RNG.normal(size=(ROWS, 3)),
    RNG.normal(size=(ROWS, 3)),
    np.tanh(NOISE[::-1] / 2),
)
CHOICE, REWARD = RNG.integers(2, size=ROWS), RNG.normal(size=ROWS)
DISCOUNT, ENDED = np.array([0.9, 0.9, 0, 0.9, 0.9, 0.9]), np.array([0, 0, 1, 0, 1, 0], bool)
NEXT_OBS[:-1][~ENDED[:-1]] = OBS[1:][~ENDED[:-1]]  # within an episode, steps follow each other
SMALL = {"hidden": (4,), "activation": "tanh", "optimizer": "sgd", "lr": LR, "actor_lr": ACTOR_LR}


@pytest.fixture(autouse=True)
def known_noise(monkeypatch):
    monkeypatch.setattr(jax.random, "normal", lambda key, shape: jnp.float32(NOISE).reshape(shape))


def update(agent, discrete=False, shape=(ROWS,)):
    """Float64 parameters before and after one update, with targets that differ from the rest."""
    columns = (OBS, CHOICE if discrete else ACTION, REWARD, DISCOUNT, NEXT_OBS, ENDED, ENDED | True)
    batch = jaxrl.Batch(*(jnp.asarray(x).reshape(*shape, *x.shape[1:]) for x in columns))
    state, other = (agent.init(jax.random.key(i), jaxrl.Spec(3, 2, discrete, 9)) for i in (0, 1))
    state = state.replace(**{k: v for k, v in vars(other).items() if k.startswith("target")})
    new, metrics = jax.jit(lambda s: agent.update(s, batch, jax.random.key(2), jnp.int32(20)))(
        state
    )

    def parameters(state):
        fields = {k: getattr(v, "params", v) for k, v in vars(state).items() if k != "spec"}
        return jax.tree.map(lambda x: np.asarray(x, float), fields)

    return parameters(state), parameters(new), metrics


def net(params, *inputs):
    first, last = params["Linear_0"], params["Linear_1"]
    hidden = np.tanh(np.hstack(inputs) @ first["kernel"] + first["bias"][..., None, :])
    return hidden @ last["kernel"] + last["bias"][..., None, :]


def gradient(loss, params):
    params, grads = jax.tree.map(np.copy, params), jax.tree.map(np.zeros_like, params)
    for leaf, grad in zip(jax.tree.leaves(params), jax.tree.leaves(grads), strict=True):
        for index in np.ndindex(leaf.shape):
            leaf[index] += 1e-6
            above = loss(params)
            leaf[index] -= 2e-6
            grad[index] = (above - loss(params)) / 2e-6
            leaf[index] += 1e-6
    return grads


def descended(loss, params, lr):
    return jax.tree.map(lambda p, g: p - lr * g, params, gradient(loss, params))


def averaged(target, online):
    return jax.tree.map(lambda t, o: (1 - TAU) * t + TAU * o, target, online)


def assert_matches(actual, **expected):
    for name, params in expected.items():
        flat = [ravel_pytree(tree)[0] for tree in (actual[name], params)]
        np.testing.assert_allclose(*flat, atol=3e-6, err_msg=name)


def tanh_gaussian(outputs, u=None):
    mean, std = outputs[:, :2], np.exp(outputs[:, 2:])
    u = mean + std * NOISE if u is None else u
    return np.tanh(u), (stats.norm(mean, std).logpdf(u) - np.log(1 - np.tanh(u) ** 2)).sum(1)


@pytest.mark.parametrize(("cls", "smoothing"), [(jaxrl.TD3, 0.2), (jaxrl.DDPG, 0)])
def test_td3_and_ddpg(cls, smoothing):
    old, new, metrics = update(cls(**SMALL, tau=TAU))
    noise = np.clip(smoothing * NOISE, -0.5, 0.5)
    next_action = np.clip(np.tanh(net(old["target_actor"], NEXT_OBS)) + noise, -1, 1)
    y = REWARD + DISCOUNT * net(old["target_critics"], NEXT_OBS, next_action)[..., 0].min(0)

    def errors(params):
        return ((net(params, OBS, ACTION)[..., 0] - y) ** 2).mean(1)

    critics = descended(lambda p: errors(p).sum(), old["critics"], LR)
    actor = descended(
        lambda p: -net(critics, OBS, np.tanh(net(p, OBS)))[0].mean(), old["actor"], ACTOR_LR
    )
    assert_matches(
        new,
        critics=critics,
        actor=actor,
        target_actor=averaged(old["target_actor"], actor),
        target_critics=averaged(old["target_critics"], critics),
    )
    assert metrics["critic_loss"] == pytest.approx(errors(old["critics"]).mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("discrete", "actor_q", "target_entropy"),
    [(False, "min", None), (False, "mean", 5.0), (True, "min", None)],
)
def test_sac(discrete, actor_q, target_entropy):
    agent = jaxrl.SAC(**SMALL, tau=TAU, alpha=0.3, actor_q=actor_q, target_entropy=target_entropy)
    old, new, metrics = update(agent, discrete)

    def value_and_entropy(actor, critics, obs, over):
        if discrete:
            pi = special.softmax(net(actor, obs), axis=1)
            q, entropy = (pi * over(net(critics, obs), axis=0)).sum(1), stats.entropy(pi, axis=1)
        else:
            action, log_prob = tanh_gaussian(net(actor, obs))
            q, entropy = over(net(critics, obs, action)[..., 0], axis=0), -log_prob
        return q + 0.3 * entropy, entropy.mean()

    def q(params):
        return (
            net(params, OBS)[:, range(ROWS), CHOICE]
            if discrete
            else net(params, OBS, ACTION)[..., 0]
        )

    y = (
        REWARD
        + DISCOUNT * value_and_entropy(old["actor"], old["target_critics"], NEXT_OBS, np.min)[0]
    )
    critics = descended(lambda p: ((q(p) - y) ** 2).mean(1).sum(), old["critics"], LR)
    over = getattr(np, actor_q)
    actor = descended(
        lambda p: -value_and_entropy(p, critics, OBS, over)[0].mean(), old["actor"], ACTOR_LR
    )
    entropy = value_and_entropy(old["actor"], critics, OBS, over)[1]
    excess = entropy - (target_entropy or (np.log(2) / 2 if discrete else -2))
    assert_matches(
        new,
        critics=critics,
        actor=actor,
        target_critics=averaged(old["target_critics"], critics),
        log_alpha=np.log(0.3) - LR * np.sign(excess),  # Adam's first step
    )
    assert metrics["entropy"] == pytest.approx(entropy, rel=1e-4)


def test_the_saturation_penalty_pulls_back_only_beyond_three():
    agent = jaxrl.TD3(network=table, optimizer="sgd", lr=0.1, saturation_penalty=1.0)
    state = agent.init(jax.random.key(0), jaxrl.Spec(1, 2, False, 9))
    state = state.replace(actor=state.actor.replace(params={"kernel": jnp.array([[-13.0, 2.5]])}))
    batch = jaxrl.Batch(jnp.ones((1, 1)), *[None] * 6)
    new, _ = agent.update_actor(state, batch, jax.random.key(0))
    np.testing.assert_allclose(new.actor.params["kernel"], [[-12, 2.5]])


def test_redq_takes_the_minimum_of_a_random_pair():
    agent = jaxrl.REDQ(**SMALL, num_critics=4)
    critics = agent.init(jax.random.key(0), jaxrl.Spec(3, 2, False, 9)).critics
    everyone = critics(OBS, ACTION)[:, 0, 0]

    def pair(key):
        chosen = jaxrl.agents.critics.for_target(agent, critics, key)(OBS, ACTION)[:, 0, 0]
        return jnp.abs(chosen[:, None] - everyone).argmin(1).sort()

    pairs, counts = np.unique(
        jax.vmap(pair)(jax.random.split(jax.random.key(0), 600)), axis=0, return_counts=True
    )
    assert pairs.tolist() == [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    assert counts.min() > 70


def log_prob(kind, params):
    outputs = net(params, OBS)
    if kind == "softmax":
        return special.log_softmax(outputs, axis=1)[range(ROWS), CHOICE]
    if kind == "gaussian":
        return tanh_gaussian(outputs, np.arctanh(ACTION))[1]
    a, b = np.hsplit(1 + np.log1p(np.exp(outputs)), 2)
    return stats.beta(a, b, loc=-1, scale=2).logpdf(ACTION).sum(1)


def returns(bootstrap):
    """From each step to the end of its episode or of the rollout, summed the long way."""
    totals = []
    for start in range(ROWS):
        end = next(t for t in range(start, ROWS) if ENDED[t] or t == ROWS - 1)
        total = sum(0.9 ** (t - start) * REWARD[t] for t in range(start, end + 1))
        totals.append(total + 0.9 ** (end - start) * DISCOUNT[end] * bootstrap[end])
    return np.array(totals)


@pytest.mark.parametrize(
    ("agent", "kind"),
    [
        (jaxrl.ActorCritic(**SMALL, rollout_steps=ROWS), "softmax"),
        (jaxrl.ActorCritic(**SMALL, rollout_steps=ROWS), "gaussian"),
        (jaxrl.ActorCritic(**SMALL, rollout_steps=ROWS, distribution="beta"), "beta"),
        (jaxrl.Reinforce(**SMALL), "softmax"),
        (jaxrl.Reinforce(**SMALL, baseline=False), "softmax"),
    ],
)
def test_policy_gradients(agent, kind):
    old, new, _ = update(agent, kind == "softmax", (ROWS, 1))
    bootstraps = isinstance(agent, jaxrl.ActorCritic)
    target = returns(net(old["critic"], NEXT_OBS)[:, 0] * bootstraps)
    learns_value = bootstraps or agent.baseline
    advantage = target - net(old["critic"], OBS)[:, 0] * learns_value
    actor = descended(lambda p: -(advantage * log_prob(kind, p)).mean(), old["actor"], ACTOR_LR)
    critic = descended(
        lambda p: ((target - net(p, OBS)[:, 0]) ** 2).mean() / 2, old["critic"], LR * learns_value
    )
    assert_matches(new, actor=actor, critic=critic)


def test_adam_and_gradient_clipping():
    optimizer = jaxrl.SAC(lr=0.1, max_grad_norm=1.0).make_optimizer()
    state, m, v = optimizer.init(jnp.zeros(2)), 0, 0
    for t, grad in enumerate(np.array([[3.0, 4.0], [0.1, -0.2], [-6.0, 8.0]]), 1):
        step, state = optimizer.update(jnp.float32(grad), state, jnp.zeros(2))
        grad = grad / max(1, np.linalg.norm(grad))
        m, v = 0.9 * m + 0.1 * grad, 0.999 * v + 0.001 * grad**2
        expected = -0.1 * m / (1 - 0.9**t) / np.sqrt(v / (1 - 0.999**t))
        np.testing.assert_allclose(step, expected, rtol=1e-4)
