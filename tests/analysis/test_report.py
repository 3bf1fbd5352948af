"""A report's files, from Python and from the command line."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import tyro
from analysis.made_up import learning, sweep, table

from jaxrl.analysis.report import report
from jaxrl.cli.report import Report
from jaxrl.errors import InputError

PAPER = Path(__file__).parents[3] / "shared" / "data" / "td3_paper_curves.csv"
AWKWARD = r"=<i>_a&b|$\frac$ 5%"
NAN = np.nan

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    rng = np.random.default_rng(0)
    tables = [
        table(learning(rng, 4, evaluations=4), agent, env, lr=lr, hidden=hidden)
        for env in ("Pendulum-v1", "Acrobot-v1")
        for agent, lr, hidden in [("sac", 0.1, "8"), ("sac", 0.2, "8x8"), (AWKWARD, 0.1, "8")]
    ]
    tables[0].loc[2:3, "return"] = NAN
    out = tmp_path_factory.mktemp("report")
    before = dict(matplotlib.rcParams.items())
    report(sweep(*tables, swept=["lr", "hidden"]), out, seed_lines=True, smooth=3)
    assert dict(matplotlib.rcParams.items()) == before
    return out


def test_the_files(written):
    figures = ["curves", "final", "aggregates", "profiles", "sensitivity_lr", "heatmap_lr_hidden"]
    for name in [*figures, "diagnostic_train_return"]:
        assert (written / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (written / f"{name}.pdf").read_bytes()
    assert b"/Subtype /Image" not in (written / "curves.pdf").read_bytes()
    fixed = "agent env seeds final_mean final_low final_high final_iqm best_mean best_std"
    assert set(fixed.split()) <= set(pd.read_csv(written / "summary.csv"))


def test_the_page_is_self_contained_with_the_verdict_first(written):
    page = (written / "report.html").read_text(encoding="utf-8")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    headings = re.findall("<h2>(.*)</h2>", page)
    assert (headings[0], headings[-1]) == ("Verdict", "Settings and versions")
    assert "gamma 0.99" in page
    assert "jax 0.11.2" in page


def test_labels_stay_text(written):
    def text(name):
        return (written / name).read_text(encoding="utf-8")

    assert "<i>" not in text("report.html")
    assert f"\n'{AWKWARD}," in text("summary.csv")
    assert r"| =\<i\>\_a\&b\|\$\\frac\$ 5% |" in text("summary.md")
    assert r"=\textless{}i\textgreater{}\_a\&b\textbar{}\$\textbackslash{}frac\$ 5\% &" in text(
        "summary.tex"
    )


def test_a_mean_over_survivors_is_marked(written):
    row = (written / "summary.md").read_text(encoding="utf-8").splitlines()[2].split(" | ")
    assert row[2] == "4 (1 diverged)"
    assert row[4].endswith("†")


def test_a_second_report_replaces_the_first_with_the_same_bytes(tmp_path):
    report([table([1, 2, 4]), table([1, 2], "b")], tmp_path / "reused")
    (tmp_path / "reused" / "mine.txt").write_text("kept")
    for name in ("reused", "fresh"):
        report(table([1, 2, 4]), tmp_path / name)
    reused, fresh = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("reused", "fresh")
    )
    assert reused == fresh | {"mine.txt": b"kept"}


def test_nothing_but_a_report_is_overwritten(tmp_path):
    source = tmp_path / "summary.csv"
    table([1, 2]).to_csv(source, index=False)
    with pytest.raises(InputError, match="overwrite its input"):
        report(source, tmp_path)
    with pytest.raises(InputError, match="is not from a report"):
        report(table([1, 2]), tmp_path)
    with pytest.raises(InputError, match="not a writable folder"):
        report(source, source / "below")
    assert list(tmp_path.iterdir()) == [source]
    (tmp_path / "sweep.json").write_text("{}")
    with pytest.raises(InputError, match="a sweep's own folder"):
        report(source, tmp_path)


def test_a_report_with_little_to_go_on(tmp_path):
    envs = ("Pendulum-v1", "Acrobot-v1")
    agents = {"lost": [[NAN, NAN]] * 3, "single": [5], "fresh": [[1], [2]], "waiting": [1]}
    results = sweep(*(table(runs, name, env) for name, runs in agents.items() for env in envs))
    results.curves = results.curves.query("agent != 'waiting'")
    found = report(results, tmp_path)
    assert found.comparisons["p"].isna().all()
    assert "lost [3 diverged]" in found.verdicts["Acrobot-v1"]
    assert "too few seeds" in found.verdicts["Acrobot-v1"]
    assert found.summary[["diverged", "unfinished"]].sum().tolist() == [6, 2]


def test_a_grid_of_absurd_rates_where_every_run_diverges(tmp_path):
    cells = [table([[0, NAN]] * 2, lr=lr, n=n) for lr in (1e3, 1e30) for n in (1, 2)]
    found = report(sweep(*cells, swept=["lr", "n"]), tmp_path)
    assert found.groups[-1].label == "a (lr=1e+30, n=2)"
    assert (tmp_path / "heatmap_lr_n.png").exists()


def test_the_command(tmp_path, capsys):
    table([1, 2, 6]).to_csv(tmp_path / "in.csv", index=False)
    start = [str(tmp_path / "in.csv"), "--out", str(tmp_path / "out")]
    tyro.cli(Report, args=[*start, "--reference", "Task=-1,9", "--threshold", "-150"]).run()
    assert "mean return of 3.00 over 3 seeds" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["threshold"].tolist() == [-150]
    with pytest.raises(InputError, match="--reference takes ENV=LOW,HIGH, not 'Task=1'"):
        tyro.cli(Report, args=[*start, "--reference", "Task=1"]).run()


def test_a_report_does_not_import_jax():
    code = "import sys, jaxrl.analysis.report; print({'jax', 'matplotlib.pyplot'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(not PAPER.exists(), reason="needs the TD3 authors' curves")
def test_table_1_of_the_td3_paper():
    best = report(PAPER).summary.set_index("env")[["best_mean", "best_std"]].round(2)
    assert best.loc["HalfCheetah-v1"].tolist() == [9636.95, 859.06]
    assert best.loc["Hopper-v1"].tolist() == [3564.07, 114.74]
