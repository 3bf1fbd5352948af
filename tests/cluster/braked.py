"""A user's module. Its Pendulum trains at a crawl for as long as the file $BRAKE exists.

That holds a sweep in mid-course, so that no test has to race it.
"""

import os
import time
from pathlib import Path

from jaxrl.envs import registry
from jaxrl.sweeps.tile import Tile

_advance = Tile.advance


def _crawl(tile, *arguments):
    stretch = _advance(tile, *arguments)
    if "BRAKE" not in os.environ or not Path(os.environ["BRAKE"]).exists():
        return stretch
    time.sleep(0.2)
    return stretch._replace(seconds=1e3)  # the next stretch is then a single step


def pendulum():
    Tile.advance = _crawl
    return registry.make("Pendulum-v1")
