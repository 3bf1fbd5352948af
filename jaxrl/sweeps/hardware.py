"""The devices of this process: how many runs they take at once, and what to record of them."""

import contextlib
import importlib.metadata
import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import jax
import psutil

_PACKAGES = ["jaxrl", "jax", "jaxlib", "flax", "optax", "gymnax", "orbax-checkpoint", "numpy"]
_PACKAGES += ["mujoco-mjx", "playground"]


@dataclass(frozen=True)
class Hardware:
    """A tile is a batch of runs under one `vmap`, and a worker advances one tile at a time.

    On CPU a tile is one run and a worker is a core: XLA splits small operations across cores
    badly, a wider tile falls out of the cache, and a fixed width fixes the rounding. On an
    accelerator, a worker is a device and its tile is as wide as memory allows.
    """

    devices: tuple[Any, ...]
    workers: int
    wide: bool
    memory: int  # bytes for runs: on each accelerator, or in all on CPU

    @classmethod
    def detect(cls) -> Self:
        devices, host = tuple(jax.local_devices()), host_memory()
        if devices[0].platform == "cpu":
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
            return cls(devices, cores or os.cpu_count() or 1, False, int(0.7 * host))
        stats = devices[0].memory_stats()
        free = 0.8 * (stats["bytes_limit"] - stats["bytes_in_use"])
        # A checkpoint passes through the host.
        return cls(devices, len(devices), True, int(min(free, 0.4 * host / len(devices))))

    def describe(self) -> dict[str, Any]:
        packages = {}
        for name in _PACKAGES:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                packages[name] = importlib.metadata.version(name)
        device = self.devices[0]
        # What a float32 product is rounded to, unless JAX is told otherwise.
        default = {"cpu": "float32", "gpu": "tensorfloat32 where supported", "tpu": "bfloat16"}
        precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
        return {
            "device": device.device_kind,
            "workers": self.workers,
            "processor": platform.machine(),
            "matmul_precision": precision or default.get(device.platform, "default"),
            "python": platform.python_version(),
            "packages": packages,
        }


def host_memory() -> int:
    """Free memory, or less where a container or a cluster job has a limit."""
    limits = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip().lstrip("/"))
        files = (Path("/sys/fs/cgroup", level, "memory.max") for level in (group, *group.parents))
        texts = [file.read_text().strip() for file in files if file.exists()]
        limits += [int(text) for text in texts if text.isdecimal()]
    return min(limits)
