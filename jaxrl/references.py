"""`module:attribute` names, by which users point at their own code."""

import functools
import importlib
from typing import Any

from jaxrl.errors import InputError


def name_of(thing: Any) -> str:
    if isinstance(thing, functools.partial):
        return f"{name_of(thing.func)}(*{thing.args}, **{thing.keywords})"
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}:{named.__qualname__}"


def untrusted(name: str) -> InputError:
    return InputError(
        f"this run needs {name}, and importing that runs its code; if you trust it, pass "
        "trust=True to jaxrl.load, or --trust on the command line"
    )


def resolve(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if not (module and attribute) or module.startswith("."):
        raise InputError(f"{name!r} is not of the form module:attribute")
    try:
        return functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {name}: {error}") from error
