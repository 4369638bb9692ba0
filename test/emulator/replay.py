"""Download bodies, and the caches that make a repeated read cost no more than sending it."""

import bisect
import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from emulator import arrow_stream, records, values
from emulator.catalog import Column
from emulator.compression import compress

BATCH_ROWS = 16384
BATCH_BYTES = 8 << 20
CACHE_BYTES = 1 << 30
ENTRY_OVERHEAD = 1 << 16

T = TypeVar("T")


class Cache(Generic[T]):
    """Keeps the most recently used values, up to a total size."""

    def __init__(self, size_of: Callable[[T], int]) -> None:
        self._size_of = size_of
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, T] = OrderedDict()
        self._size = 0

    def get(self, key: Hashable, make: Callable[[], T]) -> tuple[T, bool]:
        """The value, made if need be, and whether it was there."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key], True
        value = make()
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value
                self._size += self._size_of(value) + ENTRY_OVERHEAD
            while self._size > CACHE_BYTES:
                self._size -= self._size_of(self._entries.popitem(last=False)[1]) + ENTRY_OVERHEAD
        return value, False


class _Batch:
    """Rows that are equal to others in the same memory, so that sessions and copies of a table share cache entries."""

    def __init__(self, rows: pa.RecordBatch, columns: Sequence[Column]) -> None:
        self.rows = rows
        self.columns = columns
        places = [(array.offset, *(buffer and buffer.address for buffer in array.buffers())) for array in rows]
        self._identity = repr((len(rows), [str(column.type) for column in columns], places))

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Batch) and self._identity == other._identity

    def encoded(self, pad_char: bool) -> records.Records:
        def encode() -> records.Records:
            pairs = zip(self.rows, self.columns, strict=True)
            return records.encode([values.to_wire(array, column.type, pad_char) for array, column in pairs])

        return _ENCODED.get((self, pad_char), encode)[0]


@dataclass(frozen=True)
class Format:
    """How a body is written.

    `raw_size` ends it properly near that size; `record_limit` ends it with no trailer.
    """

    encoding: str
    arrow: bool
    struct_times: bool
    metrics: bool
    pad_char: bool
    raw_size: int
    record_limit: int | None


@dataclass(frozen=True)
class Body:
    """A reply's bytes, and how many rows they hold."""

    data: bytes
    rows: int


_Span = tuple[_Batch, int, int]
_ENCODED = Cache[records.Records](lambda encoded: len(encoded.data))
_BODIES = Cache[Body](lambda body: len(body.data))


def _record_body(spans: Sequence[_Span], form: Format) -> Body:
    parts: list[bytes | memoryview] = []
    crcs = []
    room = form.raw_size
    for batch, first, wanted in spans:
        encoded = batch.encoded(form.pad_char)
        end = wanted
        if form.raw_size:
            fitting = int(np.searchsorted(encoded.offsets, int(encoded.offsets[first]) + room, "right")) - 1
            end = min(wanted, max(fitting, first if parts else first + 1))
        parts.append(encoded.data[encoded.offsets[first] : encoded.offsets[end]])
        crcs.append(encoded.crcs[first:end])
        room -= len(parts[-1])
        if end < wanted:
            break
    if form.record_limit is None:
        parts.append(records.trailer(crcs, form.metrics))
    return Body(compress(b"".join(parts), form.encoding), sum(map(len, crcs)))


def _arrow_body(spans: Sequence[_Span], columns: Sequence[Column], form: Format) -> Body:
    batches = [batch.rows.slice(first, end - first) for batch, first, end in spans]
    data = arrow_stream.encode(batches, columns, form.struct_times)
    return Body(compress(data, form.encoding), sum(map(len, batches)))


class Snapshot:
    """The fixed rows of a download session."""

    def __init__(self, rows: pa.Table, columns: Sequence[Column]) -> None:
        self.rows = rows
        self.columns = columns

    @cached_property
    def _batches(self) -> list[pa.RecordBatch]:
        row_bytes = self.rows.nbytes // max(1, len(self.rows)) + 1
        size = max(1, min(BATCH_ROWS, BATCH_BYTES // row_bytes))
        return [batch for batch in self.rows.to_batches(size) if len(batch)]

    @cached_property
    def _starts(self) -> list[int]:
        return list(itertools.accumulate(map(len, self._batches), initial=0))

    def _spans(self, start: int, end: int, positions: Sequence[int]) -> Iterator[_Span]:
        columns = [self.columns[position] for position in positions]
        for index in range(bisect.bisect_right(self._starts, start) - 1, bisect.bisect_left(self._starts, end)):
            batch, base = self._batches[index], self._starts[index]
            yield (_Batch(batch.select(positions), columns), max(start - base, 0), min(end - base, len(batch)))

    def body(self, start: int, count: int, positions: Sequence[int], form: Format) -> tuple[Body, bool]:
        """A range of rows with the columns at `positions`, and whether it came from the cache."""
        if form.record_limit is not None:
            count = min(count, form.record_limit)
        spans = tuple(self._spans(start, start + count, positions))
        columns = [self.columns[position] for position in positions]
        return _BODIES.get(
            (spans, form), lambda: _arrow_body(spans, columns, form) if form.arrow else _record_body(spans, form)
        )
