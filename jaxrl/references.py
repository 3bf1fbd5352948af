"""`module:attribute` names, by which users point at their own code."""

import functools
import hashlib
import importlib
import inspect
from typing import Any

import numpy as np

from jaxrl.errors import InputError


def name_of(thing: Any) -> str:
    """Where a class or function is defined, with any values that were bound into it."""
    if isinstance(thing, functools.partial):
        return name_of(thing.func) + describe([thing.args, thing.keywords])
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    cells = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    bound = [value for value in cells if value is not thing]
    return f"{named.__module__}:{named.__qualname__}" + (describe(bound, 2) if bound else "")


def describe(thing: Any, depth: int = 4) -> str:
    """Text that is the same in every process, and changes when the thing's contents do."""
    if thing is None or isinstance(thing, bool | int | float | str):
        return repr(thing)
    if hasattr(thing, "__array__") and not isinstance(thing, type):
        return f"array:{hashlib.sha256(np.asarray(thing).tobytes()).hexdigest()[:12]}"
    if hasattr(thing, "__qualname__"):
        return f"{thing.__module__}:{thing.__qualname__}"
    if depth == 0:
        return "..."
    if isinstance(thing, list | tuple):
        return f"[{', '.join(describe(item, depth - 1) for item in thing)}]"
    if isinstance(thing, dict):
        return f"{{{', '.join(f'{k}: {describe(v, depth - 1)}' for k, v in thing.items())}}}"
    fields = getattr(thing, "__dict__", {})
    public = {name: value for name, value in fields.items() if not name.startswith("_")}
    wrapped = {name: value for name, value in fields.items() if name == "_env"}
    return name_of(type(thing)) + (describe(public | wrapped, depth) if public or wrapped else "")


def untrusted(name: str) -> InputError:
    return InputError(
        f"this run needs {name}, and importing that runs its code; if you trust it, pass "
        "trust=True to jaxrl.load, or --trust on the command line"
    )


def resolve(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if not (module and attribute) or module.startswith("."):
        raise InputError(f"{name!r} is not of the form module:attribute")
    if "<" in attribute or "[" in attribute:
        raise InputError(
            f"{name} is not a name in a module, so it cannot be imported; call jaxrl.sweep again "
            "as before, which returns the finished runs without training"
        )
    try:
        return functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {name}: {error}") from error


def build(name: str) -> Any:
    """The thing named or, if that is a class or a function, what it makes."""
    found = resolve(name)
    if not callable(found):
        return found
    try:
        inspect.signature(found).bind()
    except TypeError as error:
        raise InputError(f"{name} must be callable without arguments: {error}") from None
    return found()
