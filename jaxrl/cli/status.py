"""`jaxrl status` and `jaxrl prune`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import tyro

_URGENCY = ("failed", "running", "stopped", "queued", "waiting", "finished")


@dataclass
class Status:
    """Show how far a running or stopped sweep has come."""

    folder: tyro.conf.Positional[Path]
    """The sweep's folder."""
    all: bool = False
    """Show every part and every failed job's log, and not only the first few."""

    def run(self) -> None:
        from jaxrl.cli.tables import print_results, print_table
        from jaxrl.storage.folder import Folder
        from jaxrl.sweeps import jobs

        folder = Folder(self.folder)
        manifest = folder.manifest()
        parts, failed = jobs.survey(folder)
        print_results(folder.curves(), manifest)
        shown = sorted(parts, key=lambda part: _URGENCY.index(part.state))
        shown = shown if self.all else shown[:40]
        print_table(
            ["part", "first run", "runs", "state", "step", "saved at", "of"],
            (
                [
                    part.index,
                    manifest.configs[part.record.runs[0][0]].title,
                    len(part.record.runs),
                    part.state,
                    *(f"{step:,}" for step in (part.step, part.saved, part.record.steps)),
                ]
                for part in sorted(shown, key=lambda part: part.index)
            ),
        )
        runs = Counter(part.state for part in parts for _ in part.record.runs)
        done = sum(part.step * len(part.record.runs) for part in parts)
        total = sum(part.record.steps * len(part.record.runs) for part in parts)
        print(f"{done / total:.0%} done. Runs:", ", ".join(f"{n:,} {s}" for s, n in runs.items()))
        if len(shown) < len(parts):
            print(f"These are {len(shown)} of {len(parts):,} parts; --all shows each.")
        for job in failed if self.all else failed[:3]:
            which = ", ".join(map(str, job.parts[:8])) + ", ..." * (len(job.parts) > 8)
            print(f"The job with part {which} failed. {job.log_tail(folder)}")
        if "stopped" in runs or "failed" in runs:
            print("Run the sweep's command again to go on.")


@dataclass
class Prune:
    """Drop the replay of finished runs. Their curves and policies stay; they cannot be extended."""

    folder: tyro.conf.Positional[Path]
    """The sweep's folder."""

    def run(self) -> None:
        from jaxrl.storage.folder import Folder
        from jaxrl.storage.status import drop_replay

        print(f"Dropped the replay of {drop_replay(Folder(self.folder)):,} finished runs.")
