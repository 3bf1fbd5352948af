import json
import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import TINY, assert_identical, assert_same_curves, tiny

import jaxrl
from jaxrl.sweeps.program import Program

OBS = np.array([[1, 0, 0], [0, 1, -3], [-1, 0, 5]], np.float32)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return tiny(out=out, grid={"gamma": [0.9, 0.99], "env.max_torque": [2, 5]}), out


def test_curves_are_the_same_in_memory_and_on_disk(saved):
    results, out = saved
    assert list(results.curves) == [
        *("agent", "env", "seed", "step", "return", "gamma", "env.max_torque", "train_return"),
        *("actor_loss", "critic_loss", "q_mean", "updates", "seconds", "diverged"),
    ]
    assert results.curves["step"].tolist() == [0, 100, 200, 300] * 8
    pd.testing.assert_frame_equal(results.curves, jaxrl.load(out).curves)
    pd.testing.assert_frame_equal(results.curves, pd.read_csv(out / "curves.csv"))


def test_the_folder_records_how_it_was_made(saved):
    manifest = json.loads((saved[1] / "sweep.json").read_text())
    assert manifest["format"] == 1
    assert manifest["configs"][0]["settings"]["policy_delay"] == 2
    (machine,) = jaxrl.load(saved[1]).machines
    assert machine["packages"]["jax"] == jax.__version__
    assert {"device", "matmul_precision"} <= machine.keys()


def test_a_run_depends_on_neither_its_neighbours_nor_evaluation(saved):
    alone = tiny(seeds=[1], eval_every=300)
    among = jaxrl.load(saved[1]).run(seed=1, gamma=0.99, **{"env.max_torque": 2})
    assert_identical(alone.run().state, among.state)
    np.testing.assert_array_equal(alone.run().act(OBS), among.act(OBS))
    rows = saved[0].curves.query("seed == 1 and gamma == 0.99 and `env.max_torque` == 2")
    assert alone.curves["return"].tolist() == rows["return"].iloc[[0, -1]].tolist()


def test_act_and_q_are_in_the_environments_units(saved):
    narrow, wide = (saved[0].run(seed=0, gamma=0.9, **{"env.max_torque": t}) for t in (2, 5))
    assert wide.act(OBS).shape == (3, 1)
    assert wide.q(OBS, wide.act(OBS)).shape == (2, 3)
    same_state = wide.replace(state=narrow.state, normalizer=narrow.normalizer)
    np.testing.assert_allclose(same_state.act(OBS), 2.5 * narrow.act(OBS), rtol=1e-6)
    assert np.all(wide.act(OBS, key=jax.random.key(0)) != wide.act(OBS))
    with pytest.raises(ValueError, match=r"shape \(batch, 3\)"):
        wide.act(OBS[0])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"seed": 0}, "4 runs match; also give gamma and env.max_torque"),
        ({"seed": 9}, "no run has seed=9"),
        ({"gama": 0.9}, "did you mean 'gamma'"),
    ],
)
def test_choosing_a_run_badly(saved, columns, message):
    with pytest.raises(ValueError, match=message):
        saved[0].run(**columns)


def test_an_exported_policy_acts_without_jaxrl(saved, tmp_path):
    run = saved[0].run(seed=0, gamma=0.9, **{"env.max_torque": 5})
    run.export(tmp_path / "policy")
    script = (
        "import sys; sys.modules['jaxrl'] = sys.modules['flax'] = None\n"
        "import jax, numpy\n"
        "policy = jax.export.deserialize(bytearray(open('policy', 'rb').read()))\n"
        f"print(policy.call(numpy.float32({OBS.tolist()})).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), run.act(OBS), atol=1e-6)


def test_the_film_shows_the_evaluation_episodes(saved, tmp_path):
    run = jaxrl.load(saved[1]).run(seed=1, gamma=0.9, **{"env.max_torque": 5})
    rows = saved[0].curves.query("seed == 1 and gamma == 0.9 and `env.max_torque` == 5")
    returns = run.play(tmp_path / "film.gif", episodes=2)
    assert np.mean(returns) == pytest.approx(rows["return"].iloc[-1], rel=0.01)
    assert Image.open(tmp_path / "film.gif").n_frames == 400


def test_a_grid_or_a_list_of_agents_compiles_once(monkeypatch):
    lowered, lower = [], Program.lower
    monkeypatch.setattr(Program, "lower", lambda *a: lowered.append(a[1]) or lower(*a))
    crossed = tiny(1, grid={"lr": [1e-3, 1e-2], "td3.tau": [0.01, 0.1]})
    base = jaxrl.TD3(**TINY, buffer_size=300)
    listed = tiny(1, agent=[base.replace(lr=a, tau=b) for a in (1e-3, 1e-2) for b in (0.01, 0.1)])
    assert lowered.count("train") == 2
    assert_same_curves(crossed.curves, listed.curves[crossed.curves.columns])
    assert crossed.curves.query("step == 300")["return"].nunique() == 4


def test_a_diverged_run_is_marked_and_harms_no_other():
    curves = tiny(grid={"lr": [3e-4, 1e300]}).curves
    lost = curves.query("lr > 1 and step > 0")
    assert len(lost) == 6 and lost["diverged"].all() and lost["return"].isna().all()
    assert_same_curves(curves.query("lr < 1").drop(columns="lr"), tiny().curves)


def test_steps_round_up_and_probes_become_columns():
    def probe(run, key):
        return {"seen": run.step, "reward": run.batch(key).reward.mean(), "g": run.env_params.g}

    agent = jaxrl.ActorCritic(hidden=(4,), num_envs=8, rollout_steps=3)
    batches = []
    curves = tiny(1, 90, agent=agent, eval_every=35, probe=probe, callback=batches.append).curves
    assert curves["step"].tolist() == curves["seen"].tolist() == [0, 40, 80, 96]
    assert curves["updates"].tolist() == [0, 1, 3, 4]
    assert (curves["g"] == 10).all() and (curves["reward"][1:] < 0).all()
    assert_same_curves(pd.concat(batches), curves)


def test_tensorboard_logs_stay_inside_the_folder(tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    agents = {"../../up": jaxrl.TD3(**TINY, buffer_size=300)}
    options = {"eval_every": 100, "eval_episodes": 2, "tensorboard": True}
    results = jaxrl.sweep(agents, ["Pendulum-v1"], 1, 300, out=tmp_path / "a/b", **options)
    (file,) = tmp_path.rglob("*tfevents*")
    assert file.resolve().is_relative_to(tmp_path / "a/b/tensorboard")
    content, logged = file.read_bytes(), {}
    while content:  # a record is its length, a checksum, an event and a checksum
        length = int.from_bytes(content[:8], "little")
        event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
        logged[event.step] = {value.tag: value.simple_value for value in event.summary.value}
    assert [row["return"] for row in logged.values()] == results.curves["return"].tolist()


def test_a_tuned_agent_learns_and_scores_the_same_in_gymnasium():
    run = jaxrl.sweep(["sac"], ["Pendulum-v1"], 1, 4000, progress=False).run()
    env, params = jaxrl.envs.registry.make("Pendulum-v1")
    theirs, act = gymnasium.make("Pendulum-v1"), jax.jit(run.act)
    totals = np.zeros((2, 10))
    for episode in range(10):
        obs, state = env.reset(jax.random.key(episode), params)
        theirs.reset()
        theirs.unwrapped.state, their_obs = np.array([state.theta, state.theta_dot], float), obs
        for _ in range(200):
            obs, state, reward, *_ = env.step(jax.random.key(0), state, act(obs[None])[0], params)
            their_obs, their_reward, *_ = theirs.step(np.asarray(act(their_obs[None])[0]))
            totals[:, episode] += reward, their_reward
    np.testing.assert_allclose(*totals, atol=0.5)
    assert totals.mean() > -220


def test_a_caller_in_float64_gets_the_same_runs():
    with jax.enable_x64(True):
        curves = tiny(1).curves
    assert_same_curves(curves, tiny(1).curves)


def test_jaxs_settings_are_left_alone():
    before = dict(jax.config.values)
    tiny(1)
    assert dict(jax.config.values) == before
