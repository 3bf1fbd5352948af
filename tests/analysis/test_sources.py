import numpy as np
import pandas as pd
import pytest
from analysis.made_up import sweep, table
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxrl.analysis.sources import load
from jaxrl.errors import InputError
from jaxrl.storage.folder import Folder
from jaxrl.storage.tables import write_csv

HEADER = "agent,env,seed,step,return\n"


@pytest.fixture
def load_text(tmp_path):
    def read(text, **options):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "in.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "NA,007,0,0,-1.5\nNA,007,0,5000,1234.25\n",
        "\ufeffAgent;ENV;Seed;Step;Return\r\nNA;007;0;0;-1,5\r\nNA;007;0;5.000;1.234,25\r\n",
        "My runs\n\nreturn\tstep\tseed\tenv\tagent\n1234.25\t5e3\t0\t007\tNA\n−1.5\t0\t0\t007\tNA",
        'agent, env,seed,step,return,\nNA ,007,0,0,-1.5,\n,,,,,\n\nNA,007,0,"5,000","1,234.25"\n',
        "," + HEADER + '0,NA,007,0,0,"-1,5"\n1,NA,007,0,5000,"1234,25"\n',
    ],
)
def test_spreadsheet_habits_give_the_same_result(text, load_text):
    (group,) = load_text(text)
    assert (group.agent, group.env) == ("NA", "007")
    assert (group.steps.tolist(), group.returns.tolist()) == ([0, 5000], [[-1.5, 1234.25]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no rows"),
        (HEADER.encode("utf-16"), "not UTF-8"),
        ("agent,env,seed,step,reward\n", "no column named 'return'"),
        ("agent,env,seed,step,return,Return\n", "two columns named 'return'"),
        (HEADER + "a,e,0,0,1\n\na,e,0,1,oops\n", "line 4: return is 'oops'"),
        (HEADER + "a,e,0,0,1,5\n", "line 2 has more cells"),
        (HEADER + "a,e,0,0,1,5,6\n", "line 2 has more cells"),
        (HEADER + "a,e,0,0.5,1\n", "line 2: step is '0.5'"),
        (HEADER + ",e,0,0,1\n", "line 2: agent is empty"),
        (HEADER + "a,e,0,0,1\na,e,0,1,1\na,e,0,0,2\n", "line 2 and line 4 are duplicates"),
        (HEADER + "sac,e,0,0,1\nSAC,e,0,1,1\n", "clashing labels: 'sac'"),
        ("agent;env;seed;step;return\na;e;0;0;1,234\n", "line 2: '1,234' could be a decimal"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, message, load_text):
    with pytest.raises(InputError, match=f"in.csv: .*{message}"):
        load_text(text)


def test_the_decimal_option_settles_an_ambiguous_file(load_text):
    text = "agent;env;seed;step;return\na;e;0;0;1,234\n"
    assert [load_text(text, decimal=mark)[0].final[0] for mark in ",."] == [1.234, 1234]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    label=st.text("=+-@'\"a1,;é$", min_size=1, max_size=6),
    value=st.floats(-1e12, 1e12),
)
def test_labels_and_returns_survive_our_own_csv(label, value, tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "curves.csv"
    write_csv(table([value], label), path)
    (group,) = load(path)
    assert (group.agent, group.final[0]) == (label, pytest.approx(value))


def test_settings_are_found_in_any_column_order():
    curves = sweep(table([1, 2], lr=0.1), table([3, 4], lr=0.2), swept=["lr"]).curves
    curves = curves.assign(own_loss=np.arange(8.0), note="same")
    for frame in (curves, curves[curves.columns[::-1]], curves.drop(columns="train_return")):
        assert [group.label for group in load(frame)] == ["a (lr=0.1)", "a (lr=0.2)"]


def test_a_column_that_follows_the_seed_or_the_step_is_not_a_setting():
    frame = table([1, 2, 3]).eval("run_id = seed + 70\nphase = step > 0")
    assert len(load(frame)) == 1
    assert len(load(frame, settings=["run_id"])) == 3


def test_a_live_folder_is_read_with_the_runs_that_have_not_started(tmp_path):
    results = sweep(table([1, 2], "a"), table([3, 4], "b"))
    folder = Folder(tmp_path)
    folder.write_manifest(results.manifest)
    with pytest.raises(InputError, match="no run has been evaluated"):
        load(tmp_path)
    folder.part(0).path.mkdir(parents=True)
    columns = {"config": [0, 0], "seed": [0, 1], "step": [0, 0], "return": [5, 6]}
    folder.part(0).write_rows(columns | {"updates": [0, 0], "diverged": [0, 0]})
    started, waiting = load(tmp_path)
    assert (started.final.tolist(), started.unfinished.all()) == ([5, 6], True)
    assert (len(waiting.steps), waiting.unfinished.tolist()) == (0, [True, True])


def test_other_seeds_of_one_experiment_are_joined():
    first, second = table([1, 2]), table([3], first_seed=7)
    sweeps = [sweep(first, settings={"hidden": (8, 8)}), sweep(second, settings={"hidden": [8, 8]})]
    for (group,) in (load(sweeps), load([first, second], pool=True)):
        assert (group.seeds.tolist(), group.final.tolist()) == ([0, 1, 7], [1, 2, 3])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (sweep(table([3])), "duplicate runs: sweep 1 and sweep 2 both hold seed 0"),
        (sweep(table([3], first_seed=7), settings={"gamma": 0.5}), "differ in gamma"),
        (sweep(table([3], "b"), env_params={"g": 1}), "Task has other parameters"),
        (table([3], first_seed=7), "--pool"),
        (42, "not int"),
        ("nowhere.csv", "nowhere.csv does not exist"),
    ],
)
def test_sources_that_clash_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        load([sweep(table([1, 2])), second])


def test_names_tell_sources_apart_and_inputs_are_left_alone():
    frame = table([1, 2]).rename(columns=str.upper)
    before = frame.copy()
    assert [g.label for g in load([frame, frame], names=["old", "new"])] == ["a [old]", "a [new]"]
    pd.testing.assert_frame_equal(frame, before)
