"""Keeping compiled programs on disk between processes."""

import contextlib
import os
from collections.abc import Iterator

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache


@contextlib.contextmanager
def compiled_programs_on_disk() -> Iterator[None]:
    """Use JAX's own cache, whose keys hash the whole program, the compiler and the device.

    JAX's settings are put back afterwards, and left alone if the user has chosen a folder.
    """
    folder = platformdirs.user_cache_path("jaxrl") / "compiled"
    ours = {
        "jax_compilation_cache_dir": str(folder),
        "jax_persistent_cache_min_compile_time_secs": 0.05,
        "jax_compilation_cache_max_size": 2**31,
    }
    before = {name: getattr(jax.config, name) for name in ours}
    with contextlib.suppress(OSError):  # a read-only home only costs the time to compile
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if before["jax_compilation_cache_dir"] or not os.access(folder, os.W_OK):
        yield
        return
    try:
        _apply(ours)
        yield
    finally:
        _apply(before)


def _apply(settings: dict[str, object]) -> None:
    for name, value in settings.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()
