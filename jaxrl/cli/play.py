"""`jaxrl play` and `jaxrl export`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tyro

from jaxrl.cli.sweep import Assignments, assignments
from jaxrl.errors import InputError


@dataclass(kw_only=True)
class _OneRun:
    folder: tyro.conf.Positional[Path]
    """The sweep's folder."""
    out: Path
    """The file to write."""
    agent: str | None = None
    """The agent's label, if there are several."""
    env: str | None = None
    """The environment's label, if there are several."""
    seed: int | None = None
    """By default the lowest."""
    set: Assignments = field(default_factory=list)
    """The run's values of swept settings."""
    trust: bool = False
    """Import the agent, network or environment that the folder names, if it is not jaxrl's."""

    def chosen(self) -> Any:
        import jaxrl

        if self.out.is_dir() or not self.out.parent.is_dir():
            raise InputError(f"cannot write {self.out}: name a file in a folder that exists")
        if (self.out.parent / "sweep.json").exists() and self.out.stem in ("sweep", "curves"):
            raise InputError(f"{self.out} is one of the sweep's own names; choose another")
        results = jaxrl.load(self.folder, trust=self.trust)
        lowest = min(seed for part in results.manifest.parts for _, seed in part.runs)
        labels = {"agent": self.agent, "env": self.env}
        columns = {name: label for name, label in labels.items() if label is not None}
        seed = lowest if self.seed is None else self.seed
        return results.run(**(columns | assignments(self.set) | {"seed": seed}))


@dataclass(kw_only=True)
class Play(_OneRun):
    """Write a GIF of one run's episodes."""

    episodes: int = 2
    """How many of its evaluation episodes to show."""

    def run(self) -> None:
        run = self.chosen()
        returns = run.play(self.out, self.episodes)
        print(f"Saved {self.out}: {run}, with returns {', '.join(f'{r:.1f}' for r in returns)}")


@dataclass(kw_only=True)
class Export(_OneRun):
    """Write one run's policy as a file that jax.export reads, with no need of jaxrl."""

    def run(self) -> None:
        run = self.chosen()
        run.export(self.out)
        print(f"Saved {self.out}: {run}")
