"""Conversion of columns between their stored form and their wire form, and what the service refuses
to store.

The wire form is an Arrow array of just what a record carries: bool, int64, float, bytes (text and
decimals too), or seconds and nanoseconds; nested as the type is.
"""

import json
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from emulator.datatypes import LEGACY_DECIMAL, SECONDS, STRAY_PREFIX, DataType, bytes_from_text, text_from_bytes

INTEGERS = {"tinyint", "smallint", "int", "bigint", "date", "datetime", "interval_year_month"}
TEXTS = {"string", "varchar", "char", "json"}
TIMES = {"timestamp", "timestamp_ntz", "interval_day_time"}
NANOS = 10**9
SECONDS_AND_NANOS = pa.struct([("sec", pa.int64()), ("nano", pa.int32())])

# The years 1 to 9999; instants have a day's slack for the zones.
_FIRST_DAY, _LAST_DAY = -719162, 2932896
_SECONDS_RANGE = ((_FIRST_DAY - 1) * 86400, (_LAST_DAY + 2) * 86400)
_RANGES = {"date": (_FIRST_DAY, _LAST_DAY), "datetime": (_SECONDS_RANGE[0] * 1000, _SECONDS_RANGE[1] * 1000)}

Leaf = Callable[[pa.Array, DataType], pa.Array]


def entries(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The offsets, from 0, and the elements of a list or map array, which may be a slice."""
    offsets = array.offsets.to_numpy()
    first = int(offsets[0])
    return pa.array(offsets - first), array.values.slice(first, int(offsets[-1]) - first)


def map_leaves(array: pa.Array, kind: DataType, leaf: Leaf) -> pa.Array:
    """Rebuild a nested array with each scalar array in it converted."""
    if kind.name not in ("array", "map", "struct"):
        return leaf(array, kind)
    if len(array) == 0:
        return map_leaves(pa.nulls(1, array.type), kind, leaf).slice(0, 0)
    mask = array.is_null()
    if kind.name == "struct":
        members = [map_leaves(*member, leaf) for member in zip(array.flatten(), kind.children, strict=True)]
        return pa.StructArray.from_arrays(members, names=kind.fields, mask=mask)
    offsets, elements = entries(array)
    if kind.name == "array":
        return pa.ListArray.from_arrays(offsets, map_leaves(elements, kind.children[0], leaf), mask=mask)
    keys, items = (map_leaves(*half, leaf) for half in zip(elements.flatten(), kind.children, strict=True))
    return pa.MapArray.from_arrays(offsets, keys, items, mask=mask)


def _each(function: Callable[..., object], array: pa.Array, result: pa.DataType) -> pa.Array:
    return pa.array([None if value is None else function(value) for value in array.to_pylist()], result)


def _has_strays(raw: pa.Array) -> bool:
    data = raw.buffers()[2]
    return bool(data and pc.any(pc.match_substring(raw, STRAY_PREFIX)).as_py())


def leaf_to_wire(array: pa.Array, kind: DataType) -> pa.Array:
    """The wire form of stored scalars."""
    if kind.name in INTEGERS:
        return (array.view(pa.int32()) if kind.name == "date" else array).cast(pa.int64())
    if kind.name == "decimal":
        return array.cast(pa.string()).cast(pa.binary())
    if kind.name in TEXTS:
        raw = array.cast(pa.binary())
        return _each(bytes_from_text, array, pa.binary()) if _has_strays(raw) else raw
    if kind.name in TIMES:
        seconds = pc.floor(array)
        nanos = pc.subtract(array, seconds).view(pa.decimal128(29, 0))
        parts = [seconds.cast(pa.int64()), nanos.cast(pa.int32())]
        return pa.StructArray.from_arrays(parts, fields=list(SECONDS_AND_NANOS), mask=array.is_null())
    return array


def to_wire(array: pa.Array, kind: DataType, pad_char: bool = False) -> pa.Array:
    """The wire form of a stored column."""

    def leaf(scalars: pa.Array, scalar: DataType) -> pa.Array:
        padded = pad_char and scalar.name == "char"
        return leaf_to_wire(pc.utf8_rpad(scalars, scalar.params[0]) if padded else scalars, scalar)

    return map_leaves(array, kind, leaf)


@cache
def wire_type(kind: DataType) -> pa.DataType:
    """The Arrow type of the wire form."""
    return to_wire(pa.nulls(1, kind.arrow), kind).type


def _check_range(numbers: pa.Array, low: int, high: int, what: str) -> None:
    least, most = pc.min_max(numbers).as_py().values()
    if least is not None and (least < low or most > high):
        raise ValueError(f"{what} is outside {low}..{high}")


def _stored_text(raw: pa.Array, kind: DataType) -> pa.Array:
    try:
        text = _each(text_from_bytes, raw, pa.string()) if _has_strays(raw) else raw.cast(pa.string())
    except pa.ArrowInvalid:
        text = _each(text_from_bytes, raw, pa.string())
    if kind.params:
        _check_range(pc.utf8_length(text), 0, kind.params[0], f"the length of a {kind}")
    if kind.name == "json":
        for document in raw.drop_null().to_pylist():
            json.loads(document, parse_int=str)
    return pc.utf8_rtrim(text, " ") if kind.name == "char" else text


def _stored_seconds(array: pa.Array, kind: DataType) -> pa.Array:
    seconds, nanos = array.flatten()
    if kind.name == "interval_day_time":
        _check_range(nanos, 1 - NANOS, NANOS - 1, "the fraction of an interval")
    else:
        _check_range(nanos, 0, NANOS - 1, f"the fraction of a {kind}")
        _check_range(seconds, *_SECONDS_RANGE, f"a {kind}")
    whole = pa.decimal128(19, 0)
    return pc.add(seconds.cast(whole), nanos.cast(whole).view(pa.decimal128(19, 9))).cast(SECONDS)


def leaf_from_wire(array: pa.Array, kind: DataType) -> pa.Array:
    """The stored form of scalars.

    Raises ValueError for one that does not fit; nothing is rounded or cut.
    """
    if kind.name in INTEGERS:
        if kind.name in _RANGES:
            _check_range(array, *_RANGES[kind.name], f"a {kind}")
        return (array.cast(pa.int32()) if kind.name == "date" else array).cast(kind.arrow)
    if kind.name == "decimal":
        exact = array.cast(pa.string()).cast(pa.decimal256(*(kind.params or LEGACY_DECIMAL)))
        return exact.cast(kind.arrow) if kind.params else _each("{:.18f}".format, exact, pa.string())
    if kind.name in TEXTS:
        return _stored_text(array, kind)
    if kind.name in TIMES:
        return _stored_seconds(array, kind)
    return array


def from_wire(array: pa.Array, kind: DataType, max_field_size: int) -> pa.Array:
    """The stored form of a column. Raises ValueError for a value that does not fit."""

    def leaf(scalars: pa.Array, scalar: DataType) -> pa.Array:
        if scalars.type == pa.binary():
            _check_range(pc.binary_length(scalars), 0, max_field_size, f"the size of a {scalar}")
        return leaf_from_wire(scalars, scalar)

    return map_leaves(array, kind, leaf)
