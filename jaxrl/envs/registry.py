"""Finding environments by name, and changing their parameters."""

import copy
import dataclasses
import functools
import importlib
import sys
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxrl import references, values
from jaxrl.envs import mujoco
from jaxrl.errors import InputError, unknown


def families() -> dict[str, list[str]]:
    return {
        "gymnax": list(_gymnax().registered_envs),
        "MuJoCo": list(mujoco.GYMNASIUM_IDS),
        "MuJoCo Playground": list(mujoco.PLAYGROUND_IDS),
    }


def make(name: str) -> tuple[Any, Any]:
    if ":" in name:
        return checked(name, references.build(name))
    return _make_known(name)


@functools.cache  # the same object again lets later sweeps reuse what was compiled for it
def _make_known(name: str) -> tuple[Any, Any]:
    if name in (*mujoco.GYMNASIUM_IDS, *mujoco.PLAYGROUND_IDS):
        return mujoco.make(name)
    check_known(name)
    return _gymnax().make(name)


def check_known(name: str) -> None:
    known = [name for ids in families().values() for name in ids]
    if ":" not in name and name not in known:
        raise unknown("environment", name, known)


def checked(label: str, pair: Any) -> tuple[Any, Any]:
    methods = ("reset", "step", "action_space")
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise InputError(f"environment {label} must be a pair (env, params), not {pair!r}")
    if not all(hasattr(pair[0], method) for method in methods):
        raise InputError(f"environment {label} needs the methods {', '.join(methods)}")
    # JAX remembers traces by the object, which its owner may have changed since the last sweep.
    return copy.copy(pair[0]), pair[1]


def params_of(params: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(params):
        return {field.name: getattr(params, field.name) for field in dataclasses.fields(params)}
    return params._asdict() if hasattr(params, "_asdict") else {}


def read_param(params: Any, name: str, value: Any) -> Any:
    """`value` as the type of the parameter. One declared a float may have an int as default."""
    default = params_of(params)[name]
    if np.ndim(default) > 0:
        raise InputError(f"env.{name} is an array; only single numbers can be set")
    declared = getattr(type(params), "__annotations__", {}).get(name)
    kind = float if declared in (float, "float") else type(np.asarray(default).item())
    return values.read(f"env.{name}", value, kind)


def configure(params: Any, changes: Mapping[str, Any]) -> Any:
    if not changes:
        return params
    if dataclasses.is_dataclass(params) and not isinstance(params, type):
        return dataclasses.replace(params, **changes)
    return params._replace(**changes)  # type: ignore[union-attr]


class _OnFirstUse(types.ModuleType):
    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self.__name__), attribute)


@functools.cache
def _gymnax() -> Any:
    """gymnax, without the plotting libraries that make up nine tenths of its import time."""
    deferred = [name for name in ("seaborn", "matplotlib.pyplot") if name not in sys.modules]
    sys.modules.update({name: _OnFirstUse(name) for name in deferred})
    try:
        return importlib.import_module("gymnax")
    finally:
        for name in deferred:
            del sys.modules[name]
