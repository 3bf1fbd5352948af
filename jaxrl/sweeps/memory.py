"""What a plan needs of memory, known before anything is allocated."""

from jaxrl.errors import InputError
from jaxrl.storage.status import size
from jaxrl.sweeps.hardware import Hardware, host_memory
from jaxrl.sweeps.plan import Plan
from jaxrl.sweeps.program import Program, nbytes

_WIDEST_TILE = 4096  # wider adds no speed, and delays the first results


def runs_at_once(program: Program, hardware: Hardware) -> int:
    if hardware.wide:
        width = hardware.memory // (program.state_bytes + program.work_bytes)
        return min(width, _WIDEST_TILE) * hardware.workers
    # Only the runs being advanced need room to work.
    alone = hardware.memory // (program.state_bytes + program.work_bytes)
    crowd = (hardware.memory - hardware.workers * program.work_bytes) // program.state_bytes
    return max(alone, crowd)


def check_fits(plan: Plan, hardware: Hardware, on_disk: bool) -> None:
    kept = 0
    for index, program in plan.programs.items():
        runs = plan.manifest.parts[index].runs
        kept += len(runs) * nbytes(program.state.learned)
        room = runs_at_once(program, hardware)
        if room < len(runs):
            count = len(runs) if room else 1
            what = f"{count} runs that are saved together need" if count > 1 else "one run needs"
            needs = {
                "buffer_size or steps": nbytes(program.state.ring),
                "hidden or num_critics": 3 * nbytes(program.state.learned),
                "batch_size, num_envs or eval_episodes": program.work_bytes,
            }
            raise InputError(
                f"{plan.configs[runs[0][0]].record.title}: {what} "
                f"{size(count * (program.state_bytes + program.work_bytes))} of memory, and "
                f"{size(hardware.memory)} is available; lower {max(needs, key=needs.__getitem__)}"
            )
    if not on_disk and kept > host_memory() // 2:
        raise InputError(
            f"the trained agents would take {size(kept)} of memory; pass out= to keep them on disk"
        )


def describe(plan: Plan, hardware: Hardware) -> str:
    """The text of a dry run."""
    runs: dict[Program, list[tuple[int, int]]] = {}
    for index, program in plan.programs.items():
        runs.setdefault(program, []).extend(plan.manifest.parts[index].runs)
    lines = [
        f"{plan.run_count():,} runs, {len(runs)} compiled program{'s' * (len(runs) != 1)}, "
        f"{size(hardware.memory)} of memory on {hardware.devices[0].device_kind}"
    ]
    for program, members in runs.items():
        configs = [plan.configs[index] for index in dict.fromkeys(c for c, _ in members)]
        others = f" and {len(configs) - 1:,} more" * (len(configs) > 1)
        lines.append(
            f"  {configs[0].record.title}{others}: {len(members):,} runs of {configs[0].steps:,} "
            f"steps; {size(program.state_bytes)} of state and up to {size(program.work_bytes)} "
            f"of working memory each; room for {runs_at_once(program, hardware):,} at once"
        )
    total = sum(program.state_bytes * len(members) for program, members in runs.items())
    return "\n".join([*lines, f"The final checkpoints take {size(total)} of disk."])
