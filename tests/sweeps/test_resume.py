import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from support import TINY, Probe, ProbeParams, assert_identical, assert_same_curves, tiny

import jaxrl
from jaxrl.errors import Interrupted, StorageError
from jaxrl.storage.folder import Folder
from jaxrl.storage.status import drop_replay
from jaxrl.sweeps import checkpoint, execute
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.part import Part
from jaxrl.sweeps.wave import Wave


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    return tiny(3, 600, out=out), out


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole[1], tmp_path / "a copy")


def all_leaves(out):
    """Every array of the final checkpoints, with the runs of all parts joined."""
    items = {
        name: [checkpoint._checkpointer().restore(p) for p in sorted(out.glob(f"parts/*/*/{name}"))]
        for name in ("policy", "training")
    }
    return [np.concatenate([p[key] for p in parts]) for parts in items.values() for key in parts[0]]


def stop_after(monkeypatch, saves):
    """Have the signal arrive once this many checkpoints are written."""
    save, count = Part.save, iter(range(1, 10**6))

    def counted(*arguments):
        save(*arguments)
        if next(count) == saves:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Part, "save", counted)


def test_more_seeds_and_steps_equal_having_had_them(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_PACKED_BYTES", 0)  # as a large replay is saved
    tiny(2, 250, out=tmp_path)  # between evaluations, and with a replay that has yet to grow
    starts, init = [], Wave.__init__
    monkeypatch.setattr(Wave, "__init__", lambda *a: starts.append(a[1][0].step) or init(*a))
    assert_same_curves(tiny(3, 600, out=tmp_path).curves, whole[0].curves)
    assert starts == [250, 0]
    assert_identical(all_leaves(tmp_path), all_leaves(whole[1]))
    assert [path.name for path in tmp_path.glob("parts/*/step-*")] == ["step-600"] * 2


@pytest.mark.usefixtures("no_compiling")
def test_the_same_or_less_trains_nothing_and_deletes_nothing(whole, copy):
    for seeds, steps in [(3, 600), (1, 200)]:
        results = tiny(seeds, steps, out=copy)
        assert results.curves.equals(whole[0].curves)
        assert_identical(results.run(seed=2).state, whole[0].run(seed=2).state)


@pytest.mark.usefixtures("no_compiling")
def test_other_settings_are_listed_and_refused(copy):
    before = (copy / "sweep.json").read_text()
    with pytest.raises(ValueError, match=r"(?s)eval_episodes is 2 there and 3 here.*lr is 0.0003"):
        tiny(3, 600, out=copy, grid={"lr": 0.1}, eval_episodes=3)
    with pytest.raises(ValueError, match=r"\(env.g=8.0\): only here"):
        tiny(3, 600, out=copy, grid={"env.g": [8, 10]})
    assert (copy / "sweep.json").read_text() == before


def test_a_newer_format_is_refused(copy):
    (copy / "sweep.json").write_text(json.dumps({"format": 2, "anything": "else"}))
    for attempt in (lambda: jaxrl.load(copy), lambda: tiny(3, 600, out=copy)):
        with pytest.raises(ValueError, match=r"format 2.*upgrade"):
            attempt()


@pytest.mark.parametrize("change", ["depth", "seeds"])
def test_a_checkpoint_of_other_runs_is_never_partly_loaded(copy, change):
    manifest = json.loads((copy / "sweep.json").read_text())
    if change == "depth":
        manifest["configs"][0]["settings"]["hidden"] = "8x8"
    else:
        manifest["parts"][0]["runs"].pop()
    (copy / "sweep.json").write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match="does not fit"):
        jaxrl.load(copy).run(seed=0)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(whole, tmp_path, monkeypatch, caplog):
    stop_after(monkeypatch, 3)
    with pytest.raises(Interrupted, match="again to go on"):
        tiny(3, 600, out=tmp_path, checkpoint_seconds=0)
    monkeypatch.undo()
    files = Folder(tmp_path).part(0)
    newest, previous = files.saved_steps()
    data = max(files.checkpoint(newest).glob("training/**/d/*"), key=lambda p: p.stat().st_size)
    content = bytearray(data.read_bytes())
    content[len(content) // 2] ^= 1
    data.write_bytes(content)

    starts, init = [], Wave.__init__
    monkeypatch.setattr(Wave, "__init__", lambda *a: starts.append(a[1][0].step) or init(*a))
    assert_same_curves(tiny(3, 600, out=tmp_path).curves, whole[0].curves)
    assert starts == [previous]
    assert f"step-{newest} is damaged" in caplog.text


def test_a_stopped_sweep_can_end_sooner(tmp_path, monkeypatch):
    stop_after(monkeypatch, 1)
    with pytest.raises(Interrupted):
        tiny(1, 300, out=tmp_path, checkpoint_seconds=0)
    monkeypatch.undo()
    assert_same_curves(tiny(1, 250, out=tmp_path).curves, tiny(1, 250).curves)


def test_a_stop_after_going_back_is_not_taken_for_the_end(copy, monkeypatch):
    next(copy.glob("parts/*/*/policy.json")).write_text("")
    stop_after(monkeypatch, 1)
    with pytest.raises(Interrupted):
        tiny(3, 600, out=copy, checkpoint_seconds=0)


class Paying(Probe):
    def step_env(self, key, state, action, params):
        obs, state, reward, *rest = super().step_env(key, state, action, params)
        return obs, state, reward * self.pay[0], *rest


def test_a_changed_environment_object_is_neither_stale_nor_resumed(tmp_path):
    env = Paying()

    def final(pay, out=None):
        env.pay, agent = np.array([pay]), jaxrl.ActorCritic(hidden=())
        curves = jaxrl.sweep([agent], {"e": (env, ProbeParams())}, 1, 5, out=out).curves
        return curves[["return", "train_return"]].iloc[-1].tolist()

    assert (final(1.0, tmp_path), final(10.0)) == ([5, 5], [50, 50])
    with pytest.raises(ValueError, match="env_source"):
        final(10.0, tmp_path)


def test_a_damaged_final_checkpoint_is_named_and_remade(whole, copy):
    next(copy.glob("parts/*/*/policy/_METADATA")).write_text("")
    with pytest.raises(StorageError, match="damaged"):
        jaxrl.load(copy).run(seed=0)
    assert_identical(tiny(3, 600, out=copy).run(seed=0).state, whole[0].run(seed=0).state)


def test_a_failing_callback_saves_first(whole, tmp_path, monkeypatch):
    def callback(rows):
        raise ConnectionError("the dashboard is down")

    monkeypatch.setattr(jaxrl.sweeps.watch._Timer, "run", lambda self, work: work())
    with pytest.raises(ConnectionError):
        tiny(3, 600, out=tmp_path, callback=callback)
    assert Folder(tmp_path).part(0).saved_steps()
    assert_same_curves(tiny(3, 600, out=tmp_path).curves, whole[0].curves)


def test_dropping_the_replay_keeps_policies_and_allows_more_seeds(whole, copy):
    assert drop_replay(Folder(copy)) == 3
    assert not list(copy.glob("parts/*/*/training*"))
    with pytest.raises(ValueError, match="replay was dropped"):
        tiny(3, 700, out=copy)
    results = tiny(4, 600, out=copy, keep_replay=False)
    assert_identical(results.run(seed=1).state, whole[0].run(seed=1).state)
    assert results.curves["seed"].nunique() == 4
    assert not list(copy.glob("parts/*/*/training*"))


def test_a_sweep_larger_than_memory_runs_in_waves(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(jaxrl.sweeps.plan, "_PART_RUNS", 1)
    hardware, together, turn = Hardware.detect(), [], execute.Execution._turn

    def scarce(self):
        (program,) = set(self.plan.programs.values())
        room = program.state_bytes + hardware.workers * program.work_bytes
        self.hardware = Hardware(hardware.devices, hardware.workers, False, room)
        turn(self)
        together.append(len(self.waves))

    monkeypatch.setattr(execute.Execution, "_turn", scarce)
    assert_same_curves(tiny(3, 600, out=tmp_path).curves, whole[0].curves)
    assert max(together) == 1


def test_a_folder_imports_nothing_unless_trusted(tmp_path):
    agent = jaxrl.TD3(**TINY, network="support:table")
    trained = tiny(1, agent=agent, out=tmp_path).run()
    with pytest.raises(ValueError, match=r"support:table.*trust"):
        jaxrl.load(tmp_path).run()
    assert_identical(jaxrl.load(tmp_path, trust=True).run().state, trained.state)


def test_the_stored_sweep_of_format_1_opens_and_extends(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    results = jaxrl.load(tmp_path / "sweep")
    assert results.curves["return"].tolist() == expected["returns"]
    for agent, action in expected["actions"].items():
        acted = results.run(agent=agent, seed=1).act([[0.6, 0.8, -1.0]])
        np.testing.assert_allclose(acted, action, rtol=1e-4)
    agents = {label: results.run(agent=label, seed=0).agent for label in expected["actions"]}
    options = {"eval_every": 100, "eval_episodes": 2, "out": tmp_path / "sweep"}
    longer = jaxrl.sweep(agents, ["Pendulum-v1"], 2, 300, **options).curves
    assert longer.query("step <= 200")["return"].tolist() == expected["returns"]
    assert longer.query("step == 300")["return"].notna().sum() == 2 * len(agents)
