"""Numbers and lists as they read in a sentence or a table."""

import math
from collections.abc import Iterable


def number(value: float) -> str:
    """Three or four digits, which is more than seeds can support."""
    if math.isnan(value):
        return "–"
    size = abs(value)
    if size < 0.1 or size >= 1e9:
        return f"{value:.2g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2}f}"


def p_value(p: float) -> str:
    return "–" if math.isnan(p) else "< 0.0001" if p < 1e-4 else f"{p:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int = 12) -> str:
    names = [str(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
