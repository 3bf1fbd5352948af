import numpy as np
import pytest
from analysis.made_up import sweep, table

from jaxrl.analysis.figures.curves import learning_curves, smoothed
from jaxrl.analysis.figures.grid import heat_map, sensitivity
from jaxrl.analysis.figures.palette import pens_for
from jaxrl.analysis.sources import load
from jaxrl.errors import InputError


@pytest.mark.parametrize(
    ("band", "reach"), [("interval", 4.3027 * 2 / np.sqrt(3)), ("std", 2), ("half-std", 1)]
)
def test_the_band_is_what_its_name_says(band, reach):
    (ax,) = learning_curves(load(table([2, 4, 6])), band=band).axes
    assert ax.lines[0].get_ydata().tolist() == [0, 4]
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(4 + reach, 1e-4)


def test_any_column_can_be_drawn():
    groups = load([table([1, 3]).eval("q_mean = 10 * `return`"), table([1], "without")])
    (ax,) = learning_curves(groups, "q_mean").axes
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0, 20]]
    with pytest.raises(InputError, match="did you mean 'q_mean'"):
        learning_curves(groups, "qmean")


def test_a_diagnostic_that_explodes_gets_a_log_axis():
    groups = load(table([[1, 2], [1, 1e9]]).eval("critic_loss = `return`"))
    scales = [learning_curves(groups, c).axes[0].get_yscale() for c in ("critic_loss", "return")]
    assert scales == ["log", "linear"]


def test_smoothing_keeps_the_ends_and_stops_at_a_divergence():
    runs = np.array([[0, 3, 0, 6, 9], [0, 3, 9, -np.inf, -np.inf]])
    assert smoothed(runs, 3).tolist() == [[0, 1, 3, 5, 9], [0, 4, 9, -np.inf, -np.inf]]


def test_an_agent_keeps_its_colour_and_no_two_look_alike():
    crowd = pens_for(load([table([1], name) for name in [*"abcdefghijk", "td3"]]))
    assert crowd["td3"] == pens_for(load(table([1], "td3")))["td3"]
    assert len(set(crowd.values())) == 12


def test_a_large_grid_draws_its_best_and_says_so():
    figure = learning_curves(load(sweep(*(table([n, n], lr=n) for n in range(40)), swept=["lr"])))
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines] == [34, 35, 36, 37, 38, 39]
    assert "best 6 of 40 settings" in figure.get_label()


def test_grid_figures_put_each_mean_in_its_place():
    cells = [table([lr * n] * 2, lr=lr, n=n) for lr in (2, 1) for n in (30, 10, 20)]
    groups = load(sweep(*cells, swept=["lr", "n"]))
    mesh = heat_map(groups, "n", "lr").axes[0].collections[0]
    assert mesh.get_array().tolist() == [[10, 20, 30], [20, 40, 60]]
    figure = sensitivity(groups, "lr")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 30], [2, 60]]
    assert "the best of them is shown" in figure.get_label()
    with pytest.raises(InputError, match="the settings that vary: lr, n"):
        sensitivity(groups, "tau")
