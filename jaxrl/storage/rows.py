"""The rows that a part measures, and how they become the table of `curves.csv`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from jaxrl.storage.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

# Columns of equal length: `config`, `seed`, `step`, then what was measured.
Rows = dict[str, np.ndarray]

FIRST = ("agent", "env", "seed", "step", "return")
LAST = ("updates", "seconds", "diverged")
_TYPES = {"config": int, "seed": int, "step": int, "updates": int, "diverged": bool}


def join(batches: Iterable[Rows]) -> Rows:
    """Stack batches of rows. A column that a batch lacks is empty there."""
    batches = [batch for batch in batches if batch]
    names = dict.fromkeys(name for batch in batches for name in batch)
    return {
        name: np.concatenate(
            [batch.get(name, np.full(len(batch["step"]), np.nan)) for batch in batches]
        ).astype(_TYPES.get(name, float))
        for name in names
    }


def select(rows: Rows, keep: np.ndarray) -> Rows:
    return {name: column[keep] for name, column in rows.items()}


def to_curves(batches: Iterable[Rows], manifest: Manifest) -> "pd.DataFrame":
    """The public table: labelled, and in an order that does not depend on who finished first."""
    import pandas as pd

    always = ("config", "seed", "step", "return", "train_return", *LAST)
    rows = join([{name: np.empty(0) for name in always}, *batches])
    rows = select(rows, np.lexsort((rows["step"], rows["seed"], rows["config"])))
    labels = pd.DataFrame(
        [{"agent": config.agent, "env": config.env, **config.swept} for config in manifest.configs]
    )
    frame = labels.iloc[rows.pop("config")].reset_index(drop=True).assign(**rows)
    diagnostics = sorted(set(rows) - set(always))
    return frame[[*FIRST, *manifest.swept, "train_return", *diagnostics, *LAST]]
