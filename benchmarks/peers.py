"""The peers' own Python environments, installed on first use."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ.get("JAXRL_PEERS", Path(__file__).with_name(".peers")))


def python(name: str, install: bool = True, extra: str = "") -> str | None:
    """The interpreter of "rejax" or "baselines". `extra` is JAX's, such as "[cuda13]"."""
    folder = HOME / name
    if install and not (folder / "installed").exists():
        packages = {
            # The same JAX as ours, so that the compiler is the same.
            "rejax": [
                "rejax==0.1.2",
                "gymnax==0.0.9",
                "six",
                f"jax{extra}=={importlib.metadata.version('jax')}",
            ],
            "baselines": ["sbx-rl==0.28.0", "stable-baselines3==2.9.0", "torch==2.13.0"],
        }[name]
        print(f"Installing {' '.join(packages)}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "installed").touch()
    return str(folder / "bin/python") if (folder / "installed").exists() else None


if __name__ == "__main__":  # ahead of a run without a network: python benchmarks/peers.py [cuda13]
    python("rejax", extra=f"[{sys.argv[1]}]" if sys.argv[1:] else "")
