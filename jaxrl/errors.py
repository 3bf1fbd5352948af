"""The errors that the command line reports without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user asked for cannot be done. The message names the cause."""


class StorageError(OSError):
    """A sweep's folder could not be written or read. What was saved before is intact."""


class JobError(RuntimeError):
    """Slurm, one of its jobs or another process of the sweep failed. What was saved is intact."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the sweep. The message says how to go on."""

    def __init__(self, message: str, signal: str = "SIGINT") -> None:
        super().__init__(message)
        self.signal = signal


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, suggesting the nearest one that does."""
    by_lower = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"unknown {kind} {name!r}; did you mean {by_lower[nearest[0]]!r}?")
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(by_lower.values())}")
