"""How the body of a block or a flush becomes stored rows, and when it is checked and published."""

from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha1

import pyarrow as pa

from emulator import records, values
from emulator.catalog import Column, arrow_schema
from emulator.compression import decompress
from emulator.errors import ServiceError
from emulator.messages import Call
from emulator.replay import Cache

_CHECKED = Cache[pa.Table](lambda rows: int(rows.nbytes))


def max_field_size(call: Call) -> int:
    """The most bytes in one value."""
    properties = call.state.catalog.project(call.names["project"]).properties
    return int(properties.get("odps.sql.cfile2.field.maxsize", 8192)) * 1024


def decode_records(body: bytes, columns: Sequence[Column]) -> list[list[pa.Array]]:
    """The batches of a record stream, in wire form."""
    return records.decode(body, [values.wire_type(column.type) for column in columns])


def stored_batch(wire: Sequence[pa.Array], columns: Sequence[Column], field_size: int) -> list[pa.Array]:
    """A batch in stored form, or an error that names the column with a value that does not fit."""
    stored = []
    for array, column in zip(wire, columns, strict=True):
        try:
            stored.append(values.from_wire(array, column.type, field_size))
        except ValueError as error:
            raise ServiceError("DataStoreError", f"Column {column.name} rejects a value: {error}") from None
    return stored


def check_not_null(rows: pa.Table, columns: Sequence[Column]) -> None:
    """Refuse a NULL in a column that is NOT NULL."""
    for column in columns:
        if not column.nullable and rows[column.name].null_count:
            raise ServiceError("DataStoreError", f"Column {column.name} is not nullable.")


def receive(
    call: Call, columns: Sequence[Column], read: Callable[[bytes], list[list[pa.Array]]], context: object
) -> Callable[[], pa.Table]:
    """A function that gives the rows of the request's body, which `read` turns into batches in
    stored form.

    The body is checked now unless checks are deferred. A body seen before with equal `context` is
    not read again.
    """
    body, encoding = call.body, call.headers.get("content-encoding", "")
    schema = arrow_schema(columns)
    key = (tuple(columns), encoding, max_field_size(call), context)

    def parse() -> pa.Table:
        try:
            batches = read(decompress(body, encoding))
        except (ValueError, OverflowError) as error:
            raise ServiceError("MalformedDataStream", f"The data stream you provided was not valid: {error}") from None
        return pa.Table.from_batches([pa.record_batch(batch, schema=schema) for batch in batches], schema)

    @cache
    def rows() -> pa.Table:
        nonlocal body
        table = _CHECKED.get((key, sha1(body).digest()), parse)[0]
        body = b""
        return table

    if not call.state.settings["defer_checks"]:
        call.request.rows = len(rows())
    return rows


def apply_commit(call: Call, apply: Callable[[], None]) -> None:
    """Publish now or, if checks are deferred, when the test settles them."""
    if call.state.settings["defer_checks"]:
        call.state.deferred.append(apply)
    else:
        apply()
