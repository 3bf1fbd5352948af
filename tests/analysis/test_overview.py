import subprocess
import sys

import numpy as np
import pytest
from analysis.made_up import sweep, table
from PIL import Image

from jaxrl.analysis.overview import final_table, save_curves

NAN = np.nan


def test_final_table_gives_the_t_interval_of_each_setting():
    results = sweep(
        table([1, 2, 3, 4, 5], "td3", delay=2, hidden="64x64"),
        table([7], "sac", hidden="64x64"),
        swept=["delay", "hidden"],
    )
    final = final_table(results.curves, results.manifest)
    assert " ".join(final) == (
        "agent env delay hidden seeds step final_mean final_low final_high diverged unfinished"
    )
    td3, sac = final.to_dict("records")
    # 2.7764 * sqrt(2.5 / 5), from a table of Student's t.
    assert (td3["final_low"], td3["final_high"]) == pytest.approx((1.0368, 4.9632), abs=1e-4)
    assert (td3["delay"], td3["seeds"], td3["step"], td3["final_mean"]) == (2, 5, 100, 3)
    assert sac["final_mean"] == 7
    assert np.isnan([sac["delay"], sac["final_low"], sac["final_high"]]).all()


def test_diverged_stopped_and_unstarted_runs_are_counted():
    results = sweep(table([[0, 1, 4], [0, 1, 6], [0, NAN, NAN], [0, 1, 9], [0, 1, 9]]))
    curves = results.curves.query("seed < 3 or (seed == 3 and step < 200)")
    row = final_table(curves, results.manifest).iloc[0]
    assert row[["seeds", "step", "final_mean", "diverged", "unfinished"]].tolist() == [
        *(5, 200, 5, 1, 2)
    ]


@pytest.mark.parametrize(
    ("runs", "rows", "expected"),
    [
        ([[1, 2]], "step >= 0", (0, 0)),
        ([[1, 2], [3, 4]], "step == 0", (0, 2)),
        ([[1, 2], [3, 4]], "step < 0", (0, 2)),
        ([[NAN, NAN], [3, NAN]], "step >= 0", (2, 0)),
    ],
    ids=["one seed", "step 0 only", "no rows", "all diverged"],
)
@pytest.mark.filterwarnings("error")
def test_a_sweep_with_little_to_show_still_ends_well(runs, rows, expected, tmp_path):
    results = sweep(table(runs))
    curves = results.curves.query(rows)
    row = final_table(curves, results.manifest).iloc[0]
    assert (row["diverged"], row["unfinished"]) == expected
    save_curves(curves, results.manifest, tmp_path / "curves.tmp")
    with Image.open(tmp_path / "curves.tmp") as image:
        assert image.format == "PNG"


def test_the_end_of_a_sweep_imports_nothing_slow():
    code = (
        "import sys, jaxrl.analysis.overview, jaxrl.analysis.figures.curves;"
        "print({'jax', 'scipy.stats', 'jinja2', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
