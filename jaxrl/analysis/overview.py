"""The table and the figure that every sweep ends with. Quick to import and to run."""

from os import PathLike

import pandas as pd

from jaxrl.analysis.grouping import from_sweep
from jaxrl.analysis.summary import final_cells, tabulate
from jaxrl.storage.manifest import Manifest


def final_table(curves: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """One row per agent, environment and swept setting, at its last evaluation.

    `seeds` counts every planned run. The mean and its 95% interval are over the runs that have
    a return at `step`, so where `diverged` is not 0 they describe the survivors only.
    """
    return tabulate(from_sweep(curves, manifest), final_cells, manifest.swept)


def save_curves(curves: pd.DataFrame, manifest: Manifest, path: str | PathLike[str]) -> None:
    """Write the learning curves as a PNG."""
    # Imported here, so that a sweep without a folder does not wait for matplotlib.
    from jaxrl.analysis.figures.canvas import save
    from jaxrl.analysis.figures.curves import learning_curves

    save(learning_curves(from_sweep(curves, manifest)), path, "png")
