"""Block upload: rows stay hidden until a commit publishes every block that the session holds."""

import json

import pyarrow as pa

from emulator import arrow_stream, incoming, tunnel
from emulator.catalog import arrow_schema
from emulator.errors import ServiceError
from emulator.messages import Call, Reply, json_reply
from emulator.sessions import UploadSession


def _describe(call: Call, session: UploadSession, status: int = 200) -> Reply:
    document = tunnel.session_object(call, session) | {
        "UploadID": session.id,
        "MaxFieldSize": incoming.max_field_size(call),
    }
    if call.state.settings["honour_overwrite"]:
        document["IsOverwrite"] = session.overwrite
    if call.query.get("getblockid") != "false":
        blocks = sorted(session.block_rows.items())
        document["UploadedBlockList"] = [{"BlockID": number, "RecordCount": rows} for number, rows in blocks]
    return json_reply(document, status)


def create(call: Call) -> Reply:
    """Open a session on one partition of a table without a primary key."""
    with call.state.catalog.lock:
        table = tunnel.find_table(call)
        if table.kind != "MANAGED_TABLE" or table.primary_key:
            raise ServiceError("MethodNotAllowed", "The specified method is not allowed against this resource.")
        overwrite = call.query.get("overwrite") == "true" and call.state.settings["honour_overwrite"]
        if overwrite and table.transactional:
            raise ServiceError("OverwriteModeNotAllowed", "A transactional table cannot be overwritten.")
        session = UploadSession(
            resource=tunnel.full_name(table),
            columns=table.columns,
            table=table,
            partition=tunnel.find_partition(call, table, create=call.query.get("create_partition") == "true"),
            overwrite=overwrite,
        )
        return _describe(call, tunnel.register(call, session), 201)


def reload(call: Call) -> Reply:
    """Describe a session and list its blocks."""
    with call.state.catalog.lock:
        return _describe(call, tunnel.find_session(call, UploadSession))


def write_block(call: Call) -> Reply:
    """Store a block, replacing any with the same id."""
    with call.state.catalog.lock:
        session = tunnel.find_session(call, UploadSession)
    tunnel.require_normal(session)
    number = call.integer("blockid", "InvalidBlockID")
    if number >= call.state.settings["max_blocks"]:
        raise ServiceError("InvalidBlockID", f"The specified block id is not valid: {number}")
    call.state.limits.admit(call.request.op, session.resource)
    columns, field_size, arrow = session.columns, incoming.max_field_size(call), "arrow" in call.query

    def read(body: bytes) -> list[list[pa.Array]]:
        if arrow:
            batches = arrow_stream.decode(body, columns)
        else:
            batches = [
                incoming.stored_batch(wire, columns, field_size) for wire in incoming.decode_records(body, columns)
            ]
        for batch in batches:
            incoming.check_not_null(pa.table(batch, schema=arrow_schema(columns)), columns)
        return batches

    rows = incoming.receive(call, columns, read, arrow)
    with call.state.catalog.lock:
        tunnel.require_normal(session)
        session.blocks[number] = rows
        session.block_rows[number] = call.request.rows
    costs = dict.fromkeys(("ServerTotalCost", "ServerIOCost", "PanguIOCost", "RateLimitCost"), 0)
    return Reply(headers={"odps-tunnel-metrics": json.dumps(costs)})


def commit(call: Call) -> Reply:
    """Publish the blocks. An overwrite with no block at all is refused."""
    call.state.faults.deliver_late(tunnel.session_id(call.query))
    with call.state.catalog.lock:
        session = tunnel.find_session(call, UploadSession)
        tunnel.require_normal(session)
        tunnel.require_unchanged(session)
        if session.overwrite and not session.blocks:
            raise ServiceError("InvalidArgument", "An overwrite needs at least one block.")
        call.state.limits.admit(call.request.op, session.resource)

        def apply() -> None:
            if blocks := [rows() for _, rows in sorted(session.blocks.items())]:
                session.table.commit({session.partition: pa.concat_tables(blocks)}, append=not session.overwrite)
            session.blocks = {}

        incoming.apply_commit(call, apply)
        session.status = "closed"
        return _describe(call, session)
