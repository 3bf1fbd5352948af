"""`jaxrl sweep`."""

import dataclasses
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from jaxrl.cli.placement import DistributedFlags, SlurmFlags
from jaxrl.errors import InputError, JobError

Assignments = Annotated[
    list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME=VALUE[,VALUE...]")
]


@dataclass
class Sweep:
    """Train agents on environments over many seeds. The same command again resumes or extends."""

    agents: list[str]
    """Names from `jaxrl list`, or module:attribute."""
    envs: list[str]
    """Ids from `jaxrl list`, or module:factory."""
    seeds: Annotated[str, tyro.conf.arg(metavar="N|FIRST:STOP")] = "8"
    """16 means seeds 0 to 15, and 100:116 means 100 to 115."""
    steps: Annotated[str | None, tyro.conf.arg(metavar="N")] = None
    """Environment steps of each run, warm-up included. By default the preset's budget."""
    out: Path | None = None
    """The sweep's folder. By default a new one under runs/."""
    preset: Literal["tuned", "paper"] | None = None
    """By default tuned where it exists, and otherwise paper."""
    set: Assignments = dataclasses.field(default_factory=list)
    """Change a setting: lr=1e-3, td3.policy_delay=1 or env.g=8. Several values make a grid."""
    eval_every: Annotated[str | None, tyro.conf.arg(metavar="N")] = None
    """Steps between evaluations. By default the preset's."""
    eval_episodes: int = 10
    """Episodes in each evaluation."""
    eval_sampled: bool = False
    """Evaluate with the exploring policy instead of the noiseless one."""
    checkpoint_seconds: float | None = None
    """By default 120, or more where saving is slow."""
    drop_replay: bool = False
    """Keep only the curves and policies of finished runs, which then cannot be extended."""
    tensorboard: bool = False
    """Log each run under OUT/tensorboard."""
    dry_run: bool = False
    """Print the runs, programs and memory, and stop."""
    slurm: tyro.conf.OmitArgPrefixes[SlurmFlags] = dataclasses.field(default_factory=SlurmFlags)
    """Training on a Slurm cluster."""
    distributed: tyro.conf.OmitArgPrefixes[DistributedFlags] = dataclasses.field(
        default_factory=DistributedFlags
    )
    """Training on a TPU pod, or in another job of several processes."""

    def run(self) -> None:
        grid, slurm = assignments(self.set), self.slurm.read()
        if self.distributed.distributed and (slurm or self.out is None):
            raise InputError("--distributed needs --out, and does not go with --slurm")
        with self.distributed.joined() as speaks:
            self._sweep(grid, slurm, speaks)

    def _sweep(self, grid: dict[str, Any], slurm: Any, speaks: bool) -> None:
        out = self.out or Path("runs", time.strftime("%Y-%m-%d-%H%M%S"))

        import jaxrl

        try:
            results = jaxrl.sweep(
                self.agents,
                self.envs,
                self.seeds,
                self.steps,  # type: ignore[arg-type]
                eval_every=self.eval_every,  # type: ignore[arg-type]
                eval_episodes=self.eval_episodes,
                eval_sampled=self.eval_sampled,
                preset=self.preset,
                grid=grid,
                out=out,
                checkpoint_seconds=self.checkpoint_seconds,
                keep_replay=not self.drop_replay,
                tensorboard=self.tensorboard,
                dry_run=self.dry_run,
                slurm=slurm,
                distributed=self.distributed.distributed,
            )
        except (KeyboardInterrupt, JobError) as stop:
            if self.out is None and out.exists():
                raise type(stop)(f"{stop}\nTo go on, add --out {out}.") from None
            raise
        if self.slurm.detach and not self.dry_run:
            print(f"The results go to {out}.")
        elif speaks and not self.dry_run:
            from jaxrl.analysis.overview import save_curves
            from jaxrl.cli.tables import print_results

            print_results(results.curves, results.manifest)
            save_curves(results.curves, results.manifest, out.expanduser() / "curves.png")
            print(f"Saved {out / 'curves.csv'} and {out / 'curves.png'}")


def assignments(groups: list[list[str]]) -> dict[str, Any]:
    """`name=a,b` as a list of values, and `name=a` as one value."""
    grid: dict[str, Any] = {}
    for text in (text for group in groups for text in group):
        name, _, rest = (piece.strip() for piece in text.partition("="))
        options = [option.strip() for option in rest.split(",")]
        if not (name and all(options)):
            raise InputError(f"--set takes name=value or name=value,value, not {text!r}")
        if name in grid:
            raise InputError(f"{name} is set twice; for a grid, separate its values by commas")
        grid[name] = options if len(options) > 1 else options[0]
    return grid
