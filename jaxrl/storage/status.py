"""How far a sweep has come, read from its folder while it runs or after."""

from collections.abc import Iterable
from dataclasses import dataclass

from jaxrl.storage import seals
from jaxrl.storage.folder import Folder, PartFolder
from jaxrl.storage.manifest import Manifest, PartRecord


@dataclass(frozen=True)
class PartStatus:
    index: int
    record: PartRecord
    state: str  # finished, running, waiting or stopped; under Slurm also queued or failed
    step: int  # of its latest evaluation
    saved: int  # of its latest checkpoint


def is_finished(files: PartFolder, steps: int) -> bool:
    """Whether it has its last rows and an undamaged policy."""
    saved = steps in files.saved_steps() and steps in files.rows().get("step", ())
    return saved and seals.is_intact(files.checkpoint(steps) / seals.POLICY)


def unsaved(folder: Folder, manifest: Manifest, indices: Iterable[int]) -> list[int]:
    """Those that lack their last checkpoint. It opens no file, so it can be asked often."""
    return [i for i in indices if not folder.part(i).checkpoint(manifest.parts[i].steps).exists()]


def survey(folder: Folder) -> list[PartStatus]:
    idle = "waiting" if folder.is_locked() else "stopped"
    statuses = []
    for index, record in enumerate(folder.manifest().parts):
        files = folder.part(index)
        step = int(max(files.rows().get("step", [0])))
        saved = max(files.saved_steps(), default=0)
        finished = step == saved == record.steps
        state = "finished" if finished else "running" if files.is_locked() else idle
        statuses.append(PartStatus(index, record, state, step, saved))
    return statuses


def drop_replay(folder: Folder) -> int:
    """Drop what only extending needs from the finished runs. Returns how many those are."""
    folder.manifest()
    with folder.lock():
        finished = [part for part in survey(folder) if part.state == "finished"]
        for part in finished:
            files = folder.part(part.index)
            with files.lock():
                seals.drop_replay(files.checkpoint(part.saved))
    return sum(len(part.record.runs) for part in finished)


def size(count: float) -> str:
    unit, scale = next(
        pair for pair in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 0)) if count >= pair[1]
    )
    return f"{count / (scale or 1e3):,.1f} {unit}"
