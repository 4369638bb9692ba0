"""Upsert sessions: each flush is checked against its bucket and slot, and a commit merges them in order of arrival."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emulator import hashing, incoming, tunnel
from emulator.catalog import Column
from emulator.datatypes import parse_fields
from emulator.errors import ServiceError
from emulator.messages import Call, Reply, json_reply
from emulator.sessions import UpsertSession

UPSERT, DELETE = b"UD"
DEFAULT_BUCKETS = 16
ROUTE_HEADER = "odps-tunnel-routed-server"
HIDDEN_COLUMNS = [
    Column(*field)
    for field in parse_fields(
        "__version bigint, __app_version bigint, __operation tinyint, "
        "__key_cols array<bigint>, __value_cols array<bigint>"
    )
]


def _address(session: UpsertSession, slot: int) -> str:
    """A routing token.

    Nobody should connect to it, so it names a loopback port that cannot be open.
    """
    return f"127.{session.moves % 256}.{slot}.1:0"


def _describe(call: Call, session: UpsertSession, status: int = 200) -> Reply:
    slots = [
        {
            "slot_id": slot,
            "worker_addr": _address(session, slot),
            "buckets": list(range(slot, session.buckets, session.slots)),
        }
        for slot in range(session.slots)
    ]
    document = {
        "id": session.id,
        "status": session.status,
        "schema": tunnel.schema_object(session),
        "hash_key": session.table.primary_key,
        "hasher": session.hasher,
        "slots": slots,
        "enable_partial_update": session.partial,
        "quota_name": call.query.get("quotaName", ""),
    }
    return json_reply(document, status)


def create(call: Call) -> Reply:
    """Open a session on an existing partition of a table with a primary key."""
    with call.state.catalog.lock:
        table = tunnel.find_table(call)
        if not table.primary_key:
            raise ServiceError("MethodNotAllowed", "Upsert needs a transactional table with a primary key.")
        buckets = int(table.properties.get("write.bucket.num", DEFAULT_BUCKETS))
        session = UpsertSession(
            resource=tunnel.full_name(table),
            columns=table.columns,
            table=table,
            partition=tunnel.find_partition(call, table),
            buckets=buckets,
            slots=max(1, min(buckets, call.integer("slotnum"))),
            hasher=call.state.settings["hasher"],
            partial=table.properties.get("acid.partial.fields.update.enable", "").lower() == "true",
        )
        return _describe(call, tunnel.register(call, session), 201)


def _find(call: Call, bucket: int | None = None) -> UpsertSession:
    """The request's session, kept alive by it.

    With `bucket`, the request must be routed to that bucket's slot.
    """
    session = tunnel.find_session(call, UpsertSession)
    settings, now = call.state.settings, time.monotonic()
    if now - session.touched > settings["upsert_idle"]:
        session.expire()
    session.touched = now
    if bucket is not None:
        if ROUTE_HEADER not in call.headers:
            raise ServiceError("InvalidArgument", f"The header {ROUTE_HEADER} is missing.")
        address = _address(session, bucket % session.slots)
        if call.headers[ROUTE_HEADER] != address:
            raise ServiceError("SlotReassignment", "The slot has moved.", 308, {ROUTE_HEADER: address})
    return session


def _check_operations(session: UpsertSession, batch: dict[str, pa.Array]) -> None:
    operations, listed = batch["__operation"], batch["__value_cols"]
    if not set(operations.unique().to_pylist()) <= {UPSERT, DELETE} or listed.null_count:
        raise ValueError("__operation must be U or D, and __value_cols must be present")
    table = session.table
    is_partial = pc.greater(pc.list_value_length(listed), 0)
    for ids in set(map(frozenset, listed.filter(is_partial).to_pylist())):
        names = {column.name for column in session.columns if table.column_ids[column.name] in ids}
        if not session.partial:
            raise ValueError("the table does not allow partial updates")
        if len(names) != len(ids) or not names.issuperset(table.primary_key):
            raise ValueError("__value_cols must hold column ids, those of the key included")
    whole_rows = pc.and_not(pc.equal(operations, UPSERT), is_partial)
    required = [column for column in session.columns if not column.nullable]
    incoming.check_not_null(pa.table({c.name: batch[c.name].filter(whole_rows) for c in required}), required)


def flush(call: Call) -> Reply:
    """Take one bucket's records."""
    bucket = call.integer("bucketid")
    with call.state.catalog.lock:
        session = _find(call, bucket)
    tunnel.require_normal(session)
    if bucket >= session.buckets or call.integer("slotid") != bucket % session.slots:
        raise ServiceError("InvalidArgument", f"Bucket {bucket} is not in slot {call.query['slotid']}.")
    if "content-length" not in call.headers:
        raise ServiceError("InvalidArgument", "A flush needs a Content-Length.")
    columns = session.columns + HIDDEN_COLUMNS
    types = {column.name: column.type for column in columns}
    count, field_size = call.integer("record_count"), incoming.max_field_size(call)

    def read(body: bytes) -> list[list[pa.Array]]:
        batches = incoming.decode_records(body, columns)
        if sum(len(wire[0]) for wire in batches) != count:
            raise ValueError("record_count differs from the records sent")
        for wire in batches:
            by_name = dict(zip(types, wire, strict=True))
            keys = [(by_name[name], types[name]) for name in session.table.primary_key]
            if any(array.null_count for array, _ in keys):
                raise ValueError("a key is NULL")
            if (hashing.buckets(keys, session.hasher, session.buckets) != bucket).any():
                raise ValueError(f"a record does not belong in bucket {bucket}")
            _check_operations(session, by_name)
        return [incoming.stored_batch(wire, columns, field_size) for wire in batches]

    table = session.table
    rules = (session.hasher, session.buckets, session.partial, *table.primary_key, *table.column_ids.items())
    rows = incoming.receive(call, columns, read, (bucket, count, rules))
    with call.state.catalog.lock:
        tunnel.require_normal(session)
        session.flushes.append((bucket, rows))
    return Reply()


def _merge(session: UpsertSession, old: pa.Table, changes: pa.Table) -> pa.Table:
    """Each column of a key takes its value from the last record that sets it; a delete sets all to NULL."""
    table = session.table
    everything = pa.concat_tables([old, changes.select(old.column_names)])
    order = np.arange(len(everything))
    deleted = np.concatenate([np.zeros(len(old), bool), changes["__operation"].to_numpy() == DELETE])
    listed = changes["__value_cols"].combine_chunks()
    lister, listed_ids = (pc.list_parent_indices(listed).to_numpy() + len(old), listed.flatten().to_numpy())

    setters = {"last": order}
    for position, name in enumerate(old.column_names if len(lister) else []):
        sets = np.ones(len(order), bool)
        sets[lister] = False
        sets[lister[listed_ids == table.column_ids[name]]] = True
        setters[f"set{position}"] = np.where(sets | deleted, order, -1)
    keys = {f"key{position}": everything[name] for position, name in enumerate(table.primary_key)}
    groups = pa.table(keys | setters).group_by(list(keys), use_threads=False)
    latest = groups.aggregate([(name, "max") for name in setters])
    latest = latest.filter(~deleted[latest["last_max"].to_numpy()])

    def column(position: int) -> pa.ChunkedArray:
        source = latest[f"set{position}_max" if len(lister) else "last_max"].to_numpy()
        return everything.column(position).take(pa.array(source, mask=(source < 0) | deleted[source]))

    return pa.Table.from_arrays([column(position) for position in range(old.num_columns)], schema=old.schema)


def _finish(call: Call, session: UpsertSession) -> None:
    def apply() -> None:
        if session.flushes:
            changes = pa.concat_tables([rows() for _, rows in session.flushes])
            old = session.table.partitions[session.partition].rows
            session.table.commit({session.partition: _merge(session, old, changes)})

    session.status = "critical"
    tunnel.require_unchanged(session)
    incoming.apply_commit(call, apply)
    session.status = "committed"


def _poll(call: Call, session: UpsertSession) -> Reply:
    if session.status == "committing":
        session.polls -= 1
        if session.polls < 0:
            _finish(call, session)
    return _describe(call, session)


def reload(call: Call) -> Reply:
    """Describe a session. This keeps it alive, and counts as a poll of its commit."""
    with call.state.catalog.lock:
        return _poll(call, _find(call))


def commit(call: Call) -> Reply:
    """Start the commit, or poll it. The rows appear only with the reply `committed`."""
    call.state.faults.deliver_late(tunnel.session_id(call.query))
    with call.state.catalog.lock:
        session = _find(call, 0)
        if session.status == "normal":
            tunnel.require_unchanged(session)
            session.status, session.polls = "committing", call.state.settings["committing_polls"]
        return _poll(call, session)


def abort(call: Call) -> Reply:
    """Discard the flushes. A commit that has started cannot be stopped."""
    with call.state.catalog.lock:
        session = _find(call, 0)
        if session.status == "committing":
            _finish(call, session)
        tunnel.require_normal(session)
        session.status = "aborted"
    return Reply()
