"""The tables and verdicts of a report, without its files."""

import numpy as np
import pandas as pd
import pytest
from analysis.made_up import sweep, table
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jaxrl.analysis import aggregate
from jaxrl.analysis.report import report
from jaxrl.errors import InputError

NAN = np.nan
UNIT = {"x": (0, 10), "y": (100, 300)}


def test_summary_by_hand():
    runs = [[0, 10, 4], [0, 2, 6], [0, 3, 2]]
    row = report(table(runs, steps=[0, 100, 300]), threshold=5).summary.iloc[0]
    assert row[["final_mean", "final_std", "best_mean", "best_step"]].tolist() == [4, 2, 5, 100]
    assert row["best_std"] == pytest.approx(np.sqrt(38 / 3))
    # The trapezoids have areas 1900, 900 and 650.
    assert row["auc_mean"] == pytest.approx(3450 / 3 / 300)
    assert row[["reached", "never_reached", "steps_mean", "steps_median"]].tolist() == [
        *(2, 1, 200, 300)
    ]


def test_a_diverged_run_keeps_nothing_it_had_achieved():
    found = report(table([[0, 9, NAN], [0, 1, 2], [0, 2, 6]]), threshold=5)
    row = found.summary.iloc[0]
    assert row[["seeds", "diverged", "never_reached", "final_median"]].tolist() == [3, 1, 2, 2]
    assert row["mean_over"] == "2 surviving of 3 runs"
    assert "Diverged: 1 of 3 runs, in a on Task (seed 0)" in found.caveats[0]


def test_a_missed_evaluation_is_not_a_divergence():
    found = report(table([[0, NAN, 4], [0, 2, 4]]))
    assert found.summary.loc[0, ["diverged", "auc_mean"]].tolist() == [0, 2]
    assert "missed evaluations" in found.caveats[0]


def test_runs_with_steps_of_their_own_are_scored_at_one_step():
    logs = [[3, 480, 1000], [10, 520, 990], [7, 505, 1010], [5, 490]]
    runs = [table([steps], steps=steps, first_seed=seed) for seed, steps in enumerate(logs)]
    row = report(pd.concat(runs)).summary.iloc[0]
    assert row[["step", "final_mean", "unfinished"]].tolist() == [990, 990, 1]


def test_no_verdict_rests_on_survivors():
    fragile = table([100, 101, *[[0, NAN]] * 18], "fragile")
    found = report([fragile, table(np.linspace(40, 50, 20), "steady")])
    row = found.comparisons.iloc[0]
    assert row[["first", "different", "prob_improvement"]].tolist() == ["steady", True, 0.9]
    assert np.isnan(row["difference"])
    assert "18 of 20 runs of fragile diverged" in found.verdicts["Task"]


def test_shared_starts_pair_the_comparison_and_nothing_else_does():
    luck = np.array([0, 100, 200, 300, 400])
    low, high = table(luck, "low"), table(luck + np.array([5, 6, 5, 4, 5]), "high")
    for same in (sweep(low, high), [sweep(low), sweep(high)], sweep(low, high).curves):
        assert "high is better than low" in report(same).verdicts["Task"]
    for other in (pd.concat([low, high]), [sweep(low), sweep(high, eval_episodes=3)]):
        assert "cannot tell high and low apart" in report(other).verdicts["Task"]


def test_an_open_verdict_says_how_many_seeds_would_settle_it():
    # The deviation is 1, so this is Cohen's medium effect.
    found = report([table([-1, 0, 1], "a"), table([-0.5, 0.5, 1.5], "b")])
    assert "about 64 seeds of each would" in found.verdicts["Task"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [([0, 600], (600, False)), ([0, 400, 700], (400, False)), ([0, 350, 700], (700, True))],
)
def test_agents_are_compared_at_their_last_common_step(steps, expected):
    every = list(range(0, 1001, 200))
    found = report([table([every] * 3, "a", steps=every), table([steps] * 3, "b", steps=steps)])
    row = found.comparisons.iloc[0]
    assert (row["step"], row["interpolated"]) == expected
    assert row["difference"] == 0
    assert f"at step {expected[0]}," in found.verdicts["Task"]


def test_tuned_against_untuned_is_flagged():
    agents = [table([1, 2, 4], name) for name in "abc"]
    found = report(sweep(*agents, presets={"a": "tuned", "b": "tuned", "c": "paper"}))
    assert found.comparisons["only_tuned"].tolist() == ["", "a", "b"]
    assert "a is tuned and c is untuned" in found.comparisons["verdict"][1]


def test_holm_spans_the_whole_report():
    pair = [([1, 2, 3, 4], "a"), ([4, 5, 6, 7], "b")]
    alone = report([table(*side) for side in pair]).comparisons
    many = report([table(*side, env) for side in pair for env in "xyz"]).comparisons
    assert many["p_holm"].tolist() == pytest.approx([3 * alone["p"][0]] * 3)
    assert (alone["different"].all(), many["different"].any()) == (True, False)


def test_swept_physics_are_separate_tasks():
    tables = [table([1, 2, g], agent, **{"env.g": g}) for agent in "ab" for g in (8.0, 9.5)]
    found = report(sweep(*tables, swept=["env.g"]))
    assert found.comparisons["env"].tolist() == ["Task (g=8)", "Task (g=9.5)"]
    assert found.best_settings.empty


def test_the_best_setting_is_scored_on_seeds_that_did_not_choose_it():
    lucky, fragile = table([1, 9, 3, 9], lr=1), table([50, 50, 50, [0, NAN]], lr=2)
    found = report(
        sweep(lucky, fragile, *(table([5] * 4, lr=n) for n in range(3, 8)), swept=["lr"])
    )
    row = found.best_settings.iloc[0]
    assert row[["lr", "choosing_mean", "seeds", "final_mean"]].tolist() == [1, 9, 2, 2]
    assert [group.seeds.tolist() for group in found.contenders] == [[0, 2]]


def test_aggregates_by_hand():
    tables = [table([2, 4, 6, 12], env="x"), table([100, 140, 200, 280], env="y")]
    found = report([*tables, table([1e6] * 4, env="unknown")], references=UNIT)
    # Normalised: 0.2 0.4 0.6 1.2 and 0 0.2 0.5 0.9.
    assert found.aggregates.loc[0, ["iqm", "median", "mean", "optimality_gap"]].tolist() == (
        pytest.approx([1.7 / 4, 0.5, 0.5, 1 - 3.8 / 8])
    )
    assert aggregate.profile(found.scores["a"].tasks, np.array([0.3]))[0] == pytest.approx(5 / 8)
    assert "lack of reference scores: unknown" in found.caveats[0]


def test_each_task_weighs_the_same_whatever_its_seeds():
    found = report([table([0] * 2, env="x"), table([300] * 10, env="y")], references=UNIT)
    assert found.aggregates.loc[0, ["iqm", "mean"]].tolist() == pytest.approx([0.5, 0.5])


def test_adding_an_agent_changes_no_other_score():
    ours = [table([2, 4, 9], env="x"), table([120, 150, 260], env="y")]
    theirs = [table([50, 60], "b", "x", steps=[0, 50]), table([1, 2], "b", "Pendulum-v1")]
    before = report(ours, references=UNIT).aggregates
    after = report([*theirs, *reversed(ours)], references=UNIT).aggregates
    pd.testing.assert_frame_equal(before, after[after["agent"] == "a"].reset_index(drop=True))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-2, 2), min_size=9, max_size=9))
def test_diverging_never_improves_an_aggregate(values):
    def row(runs):
        scores = aggregate.Scores([], list(np.reshape(runs, (3, 3))))
        return aggregate.aggregate_table({"a": scores}).iloc[0]

    before, after = row(values), row([-np.inf, *values[1:]])
    assert before["iqm"] == pytest.approx(stats.trim_mean(values, 0.25), abs=1e-9)
    assert after["iqm"] <= before["iqm"] + 1e-9
    assert after["median"] <= before["median"] + 1e-9
    assert after["optimality_gap"] >= before["optimality_gap"] - 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"references": {"Tusk": (0, 1)}}, "did you mean 'Task'"),
        ({"references": {"Task": (1, 1)}}, "low < high"),
        ({"threshold": NAN}, "finite"),
        ({"smooth": 0}, "at least 1"),
        ({"band": "sdt"}, "did you mean 'std'"),
        ({"names": ["a", "b"]}, "one name for each source"),
        ({"settings": ["lr"]}, "no source has a column 'lr'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        report(table([1, 2]), **options)
