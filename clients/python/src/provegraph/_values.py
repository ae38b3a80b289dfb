"""Turning inputs, public signals, proofs and verification keys into JSON."""

import json
import operator
from collections.abc import Mapping, Sequence
from typing import SupportsIndex

from ._errors import InputError

Signal = SupportsIndex | str | Sequence["Signal"] | Mapping[str, "Signal"]

_MOST_LEVELS = 64


def to_json(value: object, name: str) -> str:
    """Write a value as JSON, and refuse every part whose meaning is not certain."""
    return json.dumps(_plain(value, name, 0))


def _plain(value: object, name: str, level: int) -> object:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return value if value.bit_length() <= 53 else _digits(value, name)
    if level > _MOST_LEVELS:
        raise InputError(f"a value contains itself, or has over {_MOST_LEVELS} levels")
    if isinstance(value, bytes | bytearray | memoryview):
        raise InputError(f"{name} has bytes, which may be text, one number or a list: pass an int, a str or list(data)")
    if isinstance(value, Mapping):
        if not all(isinstance(field, str) for field in value):
            raise InputError(f"{name} has a key that is not a str")
        return {field: _plain(item, f"{name}.{field}", level + 1) for field, item in value.items()}
    if isinstance(value, Sequence):
        return [_plain(item, name, level + 1) for item in value]
    # NumPy's tolist turns some times into ints.
    if getattr(getattr(value, "dtype", None), "kind", None) not in ("m", "M"):
        if hasattr(value, "tolist"):
            return _plain(value.tolist(), name, level + 1)
        if isinstance(value, SupportsIndex):
            return _plain(operator.index(value), name, level + 1)
    raise InputError(f"{name} has a value of type {type(value).__name__}: pass an int, a str, a list or a dict")


def _digits(value: int, name: str) -> str:
    """Return a large number as a string, since a native calculator may read a JSON number as a float."""
    try:
        return int.__repr__(value)
    except ValueError:
        raise InputError(f"{name} has an int with too many digits") from None
