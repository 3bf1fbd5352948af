"""The `jaxrl` command."""

import gc
import os
import sys
from typing import NoReturn

import tyro

from jaxrl.cli.listing import List
from jaxrl.cli.play import Export, Play
from jaxrl.cli.report import Report
from jaxrl.cli.status import Prune, Status
from jaxrl.cli.sweep import Sweep
from jaxrl.errors import InputError, JobError, StorageError


def run(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    command = tyro.cli(
        Sweep | Status | Report | Play | Export | Prune | List,
        prog="jaxrl",
        description="Actor-critic reinforcement learning over many seeds at once.",
        args=arguments,
        config=(tyro.conf.FlagCreatePairsOff,),
    )
    try:
        command.run()
    except (InputError, JobError, StorageError) as error:
        print(f"jaxrl: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped.", file=sys.stderr)
        return 1
    return 0


def main() -> NoReturn:
    # As under `python -m`, so that module:attribute finds the user's files.
    sys.path.append("")
    gc.set_threshold(200_000)  # imports make many objects, and no garbage
    status = run()
    sys.stdout.flush()
    sys.stderr.flush()
    # All is saved. An orderly exit would wait for compilations that are no longer wanted.
    if status == 1:
        os._exit(status)
    gc.freeze()
    sys.exit(status)
