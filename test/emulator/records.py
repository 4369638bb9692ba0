"""The tunnel's record stream.

Writing works on whole columns in wire form (see `emulator.values`), which makes it fast enough for
a benchmark. Reading uses PyODPS's decoder and then writes the values again: a body is accepted only
if that gives the very same bytes, which checks every tag, both checksums, the count and the trailer
at once.
"""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from odps.tunnel.checksum_c import Checksum
from odps.tunnel.pb.decoder_c import Decoder
from odps.tunnel.pb.encoder_c import Encoder
from odps.tunnel.wireconstants import ProtoWireConstants as Marks

from emulator.values import SECONDS_AND_NANOS, entries

_WIRE_TYPES = {pa.bool_(): 0, pa.int64(): 0, pa.float64(): 1, pa.float32(): 5}
_DELIMITED = 2
_METRICS = json.dumps({"ServerTotalCost": 1, "ServerIOCost": 1, "PanguIOCost": 1, "RateLimitCost": 0}).encode()
_EMPTY = pa.scalar(b"")
_BATCH_CELLS = 1 << 19


@dataclass(eq=False)
class Records:
    """Encoded records without a trailer. Record i is `data[offsets[i]:offsets[i + 1]]`."""

    data: memoryview
    offsets: NDArray[np.int32]
    crcs: NDArray[np.uint32]


def crc32c(data: bytes) -> int:
    """The Castagnoli CRC."""
    checksum = Checksum()
    checksum.update(data)
    return int(checksum.getvalue())


def _tag(number: int, wire_type: int = 0) -> bytes:
    encoder = Encoder()
    encoder.append_tag(number, wire_type)
    return bytes(encoder.tostring())


def _binary(offsets: NDArray[Any], data: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _little_endian(numbers: NDArray[Any]) -> pa.Array:
    return _binary(np.arange(len(numbers) + 1) * numbers.itemsize, numbers)


def _uvarints(numbers: NDArray[Any]) -> pa.Array:
    rest = numbers.astype(np.uint64)
    width = max(1, (int(rest.max(initial=0)).bit_length() + 6) // 7)
    groups = np.empty((len(rest), width), np.uint8)
    used = np.ones((len(rest), width), bool)
    lengths = np.ones(len(rest), np.int32)
    for index in range(width):
        more = rest > 0x7F
        groups[:, index] = (rest.astype(np.uint8) & 0x7F) | (more.view(np.uint8) << 7)
        if index + 1 < width:
            used[:, index + 1] = more
            lengths += more
            rest >>= np.uint64(7)
    return _binary(np.concatenate([[0], lengths.cumsum()]), groups[used])


def _svarints(numbers: NDArray[Any]) -> pa.Array:
    wide = numbers.astype(np.int64, copy=False)
    return _uvarints((wide << 1) ^ (wide >> 63))


def _join(*parts: pa.Array | bytes) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _EMPTY)


def _numbers(array: pa.Array) -> NDArray[Any]:
    filled = array.fill_null(pa.scalar(0).cast(array.type)) if array.null_count else array
    return np.asarray(filled.to_numpy(zero_copy_only=False))


def _when_present(array: pa.Array, present: pa.Array, absent: bytes) -> pa.Array:
    return pc.if_else(array.is_valid(), present, absent) if array.null_count else present


def _slots(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    wire, summed = _values(array)
    return _when_present(array, _join(b"\0", wire), b"\1"), _when_present(array, summed, b"")


def _sequence(offsets: pa.Array, elements: pa.Array) -> tuple[pa.Array, pa.Array]:
    wire, summed = (pc.binary_join(pa.ListArray.from_arrays(offsets, part), _EMPTY) for part in _slots(elements))
    return _join(_uvarints(np.diff(offsets.to_numpy())), wire), summed


def _values(array: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each value's bytes on the wire, and its input to the checksum.

    What a NULL gives is undefined.
    """
    kind = array.type
    if len(array) == 0:
        return pa.array([], pa.binary()), pa.array([], pa.binary())
    if kind == pa.binary():
        return _join(_uvarints(_numbers(pc.binary_length(array))), array), array
    if pa.types.is_integer(kind):
        numbers = _numbers(array)
        return _svarints(numbers), _little_endian(numbers)
    if kind in _WIRE_TYPES:
        fixed = _little_endian(_numbers(array))
        return fixed, fixed
    if pa.types.is_struct(kind):
        parts = [(_values if kind == SECONDS_AND_NANOS else _slots)(member) for member in array.flatten()]
    else:
        offsets, elements = entries(array)
        halves = elements.flatten() if pa.types.is_map(kind) else [elements]
        parts = [_sequence(offsets, half) for half in halves]
    return _join(*(wire for wire, _ in parts)), _join(*(summed for _, summed in parts))


def _checksums(crcs: NDArray[np.uint32], sign_extended: bool) -> pa.Array:
    """PyODPS's compiled writer sign-extends checksums to 64 bits, so the service must take both."""
    return _uvarints(crcs.view(np.int32) if sign_extended else crcs)


def encode(columns: Sequence[pa.Array], sign_extended: bool = False) -> Records:
    """Encode one or more rows, given as columns in wire form."""
    wire_parts: list[pa.Array | bytes] = []
    summed_parts: list[pa.Array | bytes] = [pa.repeat(_EMPTY, len(columns[0]))]
    for number, column in enumerate(columns, 1):
        if column.null_count == len(column):
            continue
        wire, summed = _values(column)
        tag = _tag(number, _WIRE_TYPES.get(column.type, _DELIMITED))
        counted = number.to_bytes(4, "little")
        if column.null_count:
            wire_parts.append(_when_present(column, _join(tag, wire), b""))
            summed_parts.append(_when_present(column, _join(counted, summed), b""))
        else:
            wire_parts += [tag, wire]
            summed_parts += [counted, summed]
    crcs = np.array([crc32c(row) for row in _join(*summed_parts).to_numpy(zero_copy_only=False)], np.uint32)
    rows = _join(*wire_parts, _tag(Marks.TUNNEL_END_RECORD), _checksums(crcs, sign_extended))
    _, offsets, data = rows.buffers()
    return Records(memoryview(data).cast("B"), np.frombuffer(offsets, np.int32, len(rows) + 1), crcs)


def trailer(crcs: Sequence[NDArray[np.uint32]], metrics: bool = False, sign_extended: bool = False) -> bytes:
    """What ends a body whose records have these checksums."""
    encoder = Encoder()
    encoder.append_tag(Marks.TUNNEL_META_COUNT, 0)
    encoder.append_sint64(sum(map(len, crcs)))
    if metrics:
        encoder.append_tag(1, _DELIMITED)
        encoder.append_string(_METRICS)
        encoder.append_tag(Marks.TUNNEL_END_METRICS, 0)
        encoder.append_uint32(crc32c((1).to_bytes(4, "little") + _METRICS))
    encoder.append_tag(Marks.TUNNEL_META_CHECKSUM, 0)
    whole = np.array([crc32c(b"".join(part.tobytes() for part in crcs))], np.uint32)
    return bytes(encoder.tostring() + _checksums(whole, sign_extended)[0].as_py())


def _reader(decoder: Decoder, kind: pa.DataType) -> Callable[[], Any]:
    scalars: dict[pa.DataType, Callable[[], Any]] = {
        pa.bool_(): decoder.read_bool,
        pa.int64(): decoder.read_sint64,
        pa.float32(): decoder.read_float,
        pa.float64(): decoder.read_double,
        pa.binary(): decoder.read_string,
        SECONDS_AND_NANOS: lambda: (decoder.read_sint64(), decoder.read_sint32()),
    }
    if kind in scalars:
        return scalars[kind]
    is_null = decoder.read_bool
    if pa.types.is_struct(kind):
        members = [_reader(decoder, member.type) for member in kind]
        return lambda: tuple([None if is_null() else member() for member in members])
    if pa.types.is_list(kind):
        element = _reader(decoder, kind.value_type)
        return lambda: [None if is_null() else element() for _ in range(decoder.read_uint32())]
    read_keys, read_items = (_reader(decoder, pa.list_(half)) for half in (kind.key_type, kind.item_type))

    def read_map() -> list[tuple[Any, Any]]:
        keys = read_keys()
        if None in keys or len(set(map(repr, keys))) != len(keys):
            raise ValueError("a map has a NULL or repeated key")
        return list(zip(keys, read_items(), strict=True))

    return read_map


def _read_batch(decoder: Decoder, readers: list[Callable[[], Any]]) -> tuple[list[list[Any]], bool]:
    """The checksums and the columns of a batch of records, and whether the trailer follows."""
    read_number, width, end_record = decoder.read_field_number, len(readers), Marks.TUNNEL_END_RECORD
    cells: list[Any] = []
    number = end_record
    while number == end_record and len(cells) < _BATCH_CELLS:
        row = [None] * width
        while 0 < (number := read_number()) < width:
            row[number] = readers[number]()
        if number == end_record:
            row[0] = decoder.read_uint64()
            cells += row
        elif number != Marks.TUNNEL_META_COUNT:
            raise ValueError(f"there is no field {number}")
    return [cells[position::width] for position in range(width)], number != end_record


def decode(body: bytes, kinds: Sequence[pa.DataType]) -> list[list[pa.Array]]:
    """The batches of a body, each a list of columns in wire form.

    Raises ValueError for any flaw.
    """
    decoder = Decoder(io.BytesIO(body))
    readers = [decoder.read_uint32] + [_reader(decoder, kind) for kind in kinds]
    batches, crcs = [], []
    position, finished = 0, False
    while not finished:
        try:
            (claimed, *by_column), finished = _read_batch(decoder, readers)
        except EOFError:
            raise ValueError("the stream is cut") from None
        if claimed:
            batches.append([pa.array(values, kind) for values, kind in zip(by_column, kinds, strict=True)])
            expected = encode(batches[-1], sign_extended=max(claimed) >> 32 > 0)
            if not body.startswith(expected.data[: expected.offsets[-1]], position):
                raise ValueError("a record has a wrong checksum, tag or field order")
            position += int(expected.offsets[-1])
            crcs.append(expected.crcs)
    if body[position:] not in (trailer(crcs), trailer(crcs, sign_extended=True)):
        raise ValueError("the record count or the stream's checksum is wrong")
    return batches
