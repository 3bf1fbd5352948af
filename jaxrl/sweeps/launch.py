"""Training a plan's parts in this process."""

import contextlib
import functools
from collections.abc import Iterable

from jaxrl.errors import Interrupted, StorageError
from jaxrl.storage import seals, status
from jaxrl.storage.folder import Folder
from jaxrl.sweeps import cache, tensorboard
from jaxrl.sweeps.execute import Execution
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.part import Part
from jaxrl.sweeps.plan import Plan
from jaxrl.sweeps.progress import Progress
from jaxrl.sweeps.watch import Callback, Watcher

_GO_ON = "Run the same command or call again to go on from the last checkpoint."


def unfinished(plan: Plan, folder: Folder | None) -> list[int]:
    if folder is None:
        return list(plan.programs)
    parts = plan.manifest.parts
    left = [i for i in plan.programs if not status.is_finished(folder.part(i), parts[i].steps)]
    if not plan.request.keep_replay:
        for index in plan.programs.keys() - left:
            seals.drop_replay(folder.part(index).checkpoint(parts[index].steps))
    return left


def deal(indices: list[int], hands: int) -> list[list[int]]:
    """In turn, as cards are. Like parts lie together, so each hand gets some of the slow ones."""
    return [indices[hand::hands] for hand in range(hands)]


def train(
    plan: Plan,
    indices: Iterable[int],
    folder: Folder | None,
    hardware: Hardware,
    callback: Callback | None = None,
    progress: bool = True,
    gather: bool = True,
) -> list[Part]:
    """`gather` keeps `curves.csv` current, which is too much work for each of many jobs to do."""
    parts = [Part(plan, index, folder) for index in indices]
    if not parts:
        return parts
    callbacks = [] if callback is None else [callback]
    if folder is not None and plan.request.tensorboard:
        path = folder.path / "tensorboard"
        callbacks.append(functools.partial(tensorboard.log, path, plan.manifest))
    done = sum(part.step * len(part.runs) for part in parts)
    total = sum(part.steps * len(part.runs) for part in parts)

    with contextlib.ExitStack() as stack:
        stack.enter_context(cache.compiled_programs_on_disk())
        bar = stack.enter_context(Progress(plan.manifest, done, total, progress))
        for part in parts:
            stack.callback(part.close)
        watcher = Watcher(plan.manifest, folder, callbacks, bar, gather)
        try:
            if folder is not None:
                folder.add_machine(hardware.describe())
            Execution(plan, parts, hardware, watcher).run()
        except Interrupted as stop:
            watcher.report()
            if folder is None:
                raise Interrupted(f"Stopped by {stop}. Without out=, nothing was saved.") from None
            if gather:
                folder.gather()
            message = f"Stopped by {stop}, and saved in {folder.path}. {_GO_ON}"
            raise Interrupted(message, signal=str(stop)) from None
        except StorageError as error:
            raise StorageError(f"{error}. What was saved before is intact. {_GO_ON}") from error
        watcher.report()
    return parts
