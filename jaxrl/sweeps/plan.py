"""Dividing a sweep into parts, and fitting it to what its folder already holds."""

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import jax

from jaxrl.errors import InputError
from jaxrl.storage import rows, seals
from jaxrl.storage.folder import Folder
from jaxrl.storage.manifest import Manifest, PartRecord
from jaxrl.sweeps import grid
from jaxrl.sweeps.grid import Config
from jaxrl.sweeps.program import Program, nbytes
from jaxrl.sweeps.request import MAX_RUNS, Request

# A part is saved and loaded whole, on any machine, also once its replays have been extended.
_PART_RUNS, _PART_BYTES, _PART_BYTES_WHEN_FULL = 64, 2**28, 2**32


@dataclass(frozen=True)
class Plan:
    request: Request
    configs: list[Config]  # in the manifest's order
    manifest: Manifest
    programs: dict[int, Program]  # of each part that the request concerns, by its index
    stored: Manifest | None  # what the folder held when this was planned

    def commit(self, folder: Folder) -> None:
        """Write the plan to its folder, whose lock the caller holds."""
        if (folder.manifest() if folder.holds_sweep() else None) != self.stored:
            raise InputError(f"another process is working in {folder.path}")
        folder.write_manifest(self.manifest)

    def only(self, indices: Iterable[int]) -> "Plan":
        return dataclasses.replace(self, programs={i: self.programs[i] for i in indices})

    def run_count(self) -> int:
        return sum(len(self.manifest.parts[index].runs) for index in self.programs)


def make_plan(request: Request, folder: Folder | None, shares: int = 1) -> Plan:
    """Check everything that can be checked without compiling. Writes nothing.

    New runs are cut into at least `shares` parts, so that as many jobs can each take some.
    """
    configs, swept = grid.expand(request)
    if len(configs) * len(request.seeds) > MAX_RUNS:
        count = len(configs) * len(request.seeds)
        raise InputError(f"that is {count:,} runs; the limit for one sweep is {MAX_RUNS:,}")
    evaluation = request.evaluation
    manifest = Manifest(
        swept, evaluation.episodes, evaluation.sampled, [c.record for c in configs], []
    )
    stored = None
    if folder is not None and folder.holds_sweep():
        stored = folder.manifest()
        configs = _match(configs, manifest, stored, folder)
        manifest = stored

    shared: dict[Program, Program] = {}

    def program_of(config: int, steps: int) -> Program:
        program = Program.of(configs[config].run, steps, evaluation)
        return shared.setdefault(program, program)

    parts, programs, seeds = list(manifest.parts), {}, set(request.seeds)
    for index, part in enumerate(parts):
        if folder is not None and any(seed in seeds for _, seed in part.runs):
            steps = _new_end(part, max(configs[c].steps for c, _ in part.runs), folder, index)
            parts[index] = dataclasses.replace(part, steps=steps)
            programs[index] = program_of(part.runs[0][0], steps)

    groups: dict[tuple[Program, int, int], list[tuple[int, int]]] = defaultdict(list)
    known = {run for part in parts for run in part.runs}
    for index, config in enumerate(configs):
        if new := [(index, seed) for seed in request.seeds if (index, seed) not in known]:
            groups[program_of(index, config.steps), config.steps, config.record.eval_every] += new
    total = sum(map(len, groups.values()))
    for (program, steps, _), runs in groups.items():
        takers = math.ceil(len(runs) * shares / total)  # each gets as many parts as the others
        count = min(len(runs), takers * math.ceil(len(runs) / takers / _part_size(program)))
        for i in range(count):
            programs[len(parts)] = program
            parts.append(
                PartRecord(steps, runs[i * len(runs) // count : (i + 1) * len(runs) // count])
            )

    for program in shared:
        _check_columns(program, swept)
        _check_storable(program)
    return Plan(request, configs, dataclasses.replace(manifest, parts=parts), programs, stored)


def _part_size(program: Program) -> int:
    ring = nbytes(program.state.ring)
    growth = ring * program.run.schedule.capacity // program.capacity - ring
    now, full = program.state_bytes, program.state_bytes + growth
    return max(1, min(_PART_RUNS, _PART_BYTES // now, _PART_BYTES_WHEN_FULL // full))


def _check_columns(program: Program, swept: list[str]) -> None:
    reserved = {"agent", "env", "seed", "step", "config", "updates", "seconds", *swept}
    for name in reserved & set(program.columns):
        raise InputError(f"a metric or probe is named {name!r}, which is another column's name")
    for name in set(swept) & {*rows.FIRST, *rows.LAST}:
        raise InputError(f"the setting {name!r} cannot be swept: that is another column's name")


def _check_storable(program: Program) -> None:
    for path, leaf in jax.tree.leaves_with_path(program.state):
        if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            raise InputError(
                f"state{jax.tree_util.keystr(path)} is a typed key, which cannot be saved; "
                "use the key that each call is given, or keep jax.random.key_data(key)"
            )


def _new_end(part: PartRecord, wanted: int, folder: Folder, index: int) -> int:
    """Where a part that exists should now end: never before what it has measured."""
    if wanted == part.steps:
        return wanted
    files = folder.part(index)
    saved = max(files.saved_steps(), default=0)
    if wanted > saved and seals.replay_dropped(files.checkpoint(saved)):
        raise InputError(
            f"the runs in {folder.path} cannot go beyond {saved:,} steps, since their replay was "
            "dropped; use a new folder"
        )
    return max(wanted, saved, int(max(files.rows().get("step", [0]))))


def _match(configs: list[Config], new: Manifest, old: Manifest, folder: Folder) -> list[Config]:
    """The configurations in the folder's order, if they are the folder's."""

    def identity(record: Any) -> str:
        return json.dumps([record.agent, record.env, record.swept], sort_keys=True)

    here = {identity(config.record): config for config in configs}
    there = {identity(record): record for record in old.configs}
    differences = [
        *_differences("", *({k: getattr(m, k) for k in _SHARED} for m in (old, new))),
        *(f"{there[key].title}: only there" for key in there if key not in here),
        *(f"{here[key].record.title}: only here" for key in here if key not in there),
    ]
    for key in (key for key in there if key in here):
        stored, asked = (_comparable(record) for record in (there[key], here[key].record))
        # A setting that a later release added is no difference while it is at its default.
        agent = here[key].run.agent
        asked = {k: v for k, v in asked.items() if k in stored or v != getattr(type(agent), k, ...)}
        differences += _differences(f"{there[key].title}: ", stored, asked)
    if differences:
        more = [f"and {len(differences) - 12} more"] * (len(differences) > 12)
        raise InputError(
            f"{folder.path} holds another sweep. Only seeds and steps may change, so use a new "
            "folder, or undo these differences:\n  " + "\n  ".join(differences[:12] + more)
        )
    return [here[key] for key in there]


_SHARED = ("eval_episodes", "eval_sampled")


def _comparable(record: Any) -> dict[str, Any]:
    fields = {k: getattr(record, k) for k in ("agent_class", "env_source", "eval_every", "spec")}
    return fields | record.settings | {f"env.{k}": v for k, v in record.env_params.items()}


def _differences(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in old | new:
        was, now = (json.dumps(side.get(name)) for side in (old, new))
        if was != now:
            yield f"{prefix}{name} is {was} there and {now} here"
