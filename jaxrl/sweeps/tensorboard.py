"""Logging each run to TensorBoard as it goes."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxrl.errors import InputError
from jaxrl.storage.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd


def require() -> Any:
    try:
        import tensorboardX.record_writer
    except ImportError:
        raise InputError('TensorBoard logs need an extra: pip install ".[tensorboard]"') from None
    return tensorboardX


def log(path: Path, manifest: Manifest, rows: "pd.DataFrame") -> None:
    """Append to one file per run. A writer object per run would hold a thread and a descriptor."""
    package = require()
    labels = ["agent", "env", *manifest.swept]
    for names, run in rows.groupby([*labels, "seed"], dropna=False, sort=False):
        chosen = zip(manifest.swept, names[2:-1], strict=True)
        settings = [f"{name}={value}" for name, value in chosen if value == value]
        levels = [names[1], ",".join([names[0], *settings]), f"seed={names[-1]}"]
        file = path.joinpath(*map(_safe, levels), "events.out.tfevents.jaxrl")
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            writer = object.__new__(package.record_writer.RecordWriter)
            writer._writer = stream
            for row in run.drop(columns=[*labels, "seed"]).to_dict("records"):
                step = row.pop("step")
                event = package.proto.event_pb2.Event(step=step, wall_time=row.pop("seconds"))
                for name, value in row.items():
                    if value == value:
                        event.summary.value.add(tag=name, simple_value=value)
                writer.write(event.SerializeToString())


def _safe(label: str) -> str:
    """One level of a path, whatever the label holds."""
    return re.sub(r"[^\w=,.+-]|^\.", lambda match: f"%{ord(match[0]):02X}", label)[:200]
