"""Reading a setting's value, as typed or as given in Python, and checking its range."""

import collections.abc
import math
import numbers
import types
import typing
from typing import Any

import numpy as np

from jaxrl import references
from jaxrl.errors import InputError, unknown

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MAX_LAYERS = 64


def read(name: str, value: Any, kind: Any, within: str | tuple[str, ...] = "") -> Any:
    """`value` as the type `kind`. `within` is an interval such as "(0, 1]", or the choices."""
    if hasattr(value, "shape") and kind is not Any:
        value = np.asarray(value).tolist()
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        options = typing.get_args(kind)
        if type(None) in options and str(value).lower() == "none":
            return None
        kind = options[0]
    origin = typing.get_origin(kind) or kind
    if origin in (int, float):
        return _number(name, value, origin, str(within))
    if origin is bool:
        if str(value).lower() not in _TRUTH:
            raise InputError(f"{name} must be true or false, not {value!r}")
        return _TRUTH[str(value).lower()]
    if origin is tuple:
        items = value.lower().replace("×", "x").split("x") if isinstance(value, str) else value
        items = [] if value == "none" else items if isinstance(items, list | tuple) else [items]
        if len(items) > MAX_LAYERS:
            raise InputError(f"{name} has {len(items)} entries; the limit is {MAX_LAYERS}")
        item_kind = (typing.get_args(kind) or (int,))[0]
        return tuple(read(f"each entry of {name}", item, item_kind, within) for item in items)
    if origin is collections.abc.Callable:
        value = references.resolve(value) if isinstance(value, str) else value
        if not callable(value):
            raise InputError(f"{name} must be a function or a class, not {value!r}")
    elif within and value not in within:
        raise unknown(name, str(value), within)
    return value


def _number(name: str, value: Any, kind: type, within: str) -> Any:
    try:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise ValueError
        number = float(value)
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be a number, not {value!r}") from None
    if not math.isfinite(number):
        raise InputError(f"{name} must be finite, not {value}")
    if kind is int and not number.is_integer():
        raise InputError(f"{name} must be a whole number, not {value}")
    if within:
        low, high = (float(end) for end in within[1:-1].split(","))
        above = number >= low if within[0] == "[" else number > low
        below = number <= high if within[-1] == "]" else number < high
        if not (above and below):
            raise InputError(f"{name} must be in {within}, not {value}")
    return kind(number)


def plain(value: Any) -> Any:
    """A value as it stands in `sweep.json` and in a column of `curves.csv`."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple):
        return "x".join(str(plain(item)) for item in value) or "none"
    if hasattr(value, "shape"):
        return np.asarray(value).tolist()
    return references.name_of(value) if callable(value) else repr(value)
