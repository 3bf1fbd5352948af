"""Checksums that tell a whole checkpoint from a damaged one, before anything parses it.

A checkpoint has two items: `policy`, and `training` with all else that a run needs to go on.
Each is a folder, with a list of its files beside it in `<item>.json`.
"""

import json
import shutil
import zlib
from pathlib import Path

from jaxrl.storage.tables import write_atomic

POLICY, TRAINING = "policy", "training"


def seal(item: Path) -> None:
    write_atomic(item.with_suffix(".json"), json.dumps(_survey(item)))


def is_intact(item: Path) -> bool:
    try:
        return (
            dict(json.loads(item.with_suffix(".json").read_bytes())).items()
            <= _survey(item).items()
        )
    except (FileNotFoundError, ValueError, TypeError):  # a passing fault of the disk is no damage
        return False


def drop_replay(checkpoint: Path) -> None:
    (checkpoint / "dropped").touch()
    (checkpoint / f"{TRAINING}.json").unlink(missing_ok=True)
    shutil.rmtree(checkpoint / TRAINING, ignore_errors=True)


def replay_dropped(checkpoint: Path) -> bool:
    return (checkpoint / "dropped").exists()


def _survey(item: Path) -> dict[str, int]:
    checksums = {}
    for path in filter(Path.is_file, item.rglob("*")):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                checksum = zlib.crc32(block, checksum)
        checksums[path.relative_to(item).as_posix()] = checksum
    return checksums
