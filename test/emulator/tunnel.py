"""What all tunnel routes share: finding the table, partition and session, and describing them."""

import time
from collections.abc import Sequence
from typing import TypeVar

from emulator.catalog import Column, PartitionValues, Table, arrow_schema
from emulator.errors import ServiceError
from emulator.messages import OWNER, Call
from emulator.sessions import TableSession, TunnelSession

S = TypeVar("S", bound=TunnelSession)


def full_name(table: Table) -> str:
    """The name by which sessions and limits know a table."""
    return f"{table.project}.{table.schema}.{table.name}"


def spec_text(table: Table, partition: PartitionValues, separator: str = ",") -> str:
    """A partition as `ds=1,hh=2`."""
    return separator.join(f"{key.name}={value}" for key, value in zip(table.partition_keys, partition, strict=True))


def parse_spec(table: Table, spec: str) -> PartitionValues:
    """The values of `ds=1,hh=2`, which must name all keys in order."""
    if table.partition_keys and not spec:
        raise ServiceError("MissingPartitionSpec", "You need to specify a partitionspec along with the table.")
    pairs = [part.partition("=") for part in spec.split(",")] if spec else []
    names = [name.lower() for name, _, _ in pairs]
    if names != [key.name for key in table.partition_keys] or not all(value for _, _, value in pairs):
        raise ServiceError("InvalidPartitionSpec", f"The specified partitionspec is not valid: {spec}")
    return tuple(value for _, _, value in pairs)


def find_table(call: Call) -> Table:
    """The request's table, with the tunnel's own error codes."""
    if call.names["project"].lower() not in call.state.catalog.projects:
        raise ServiceError("NoSuchProject", f"The specified project name does not exist: {call.names['project']}")
    try:
        return call.table()
    except ServiceError as error:
        if error.code != "NoSuchObject":
            raise
        raise ServiceError("NoSuchTable", f"The specified table name does not exist: {call.names['table']}") from None


def find_partition(call: Call, table: Table, create: bool = False) -> PartitionValues:
    """The request's partition."""
    spec = call.query.get("partition", "")
    partition = parse_spec(table, spec)
    if create:
        table.add_partition(partition)
    if partition not in table.partitions:
        raise ServiceError("NoSuchPartition", f"The specified partition does not exist: {spec}")
    return partition


def check_quota(call: Call) -> None:
    """Refuse a transfer quota that does not exist."""
    quota = call.query.get("quotaName")
    if quota and quota not in call.state.settings["tunnel_quotas"]:
        raise ServiceError("QuotaNotExist", f"The specified quota does not exist: {quota}", 404)


def register(call: Call, session: S) -> S:
    """Admit a new session."""
    check_quota(call)
    subject = session.resource if isinstance(session, TableSession) else call.names["project"]
    call.state.limits.admit(call.request.op, subject)
    call.state.sessions[session.id] = session
    return session


def session_id(query: dict[str, str]) -> str:
    """The session that a request names, or the empty string."""
    return query.get("downloadid") or query.get("uploadid") or query.get("upsertid") or ""


def find_session(call: Call, kind: type[S]) -> S:
    """The request's session, which must be on the table and partition, or the job, that the request names."""
    session = call.state.sessions.get(session_id(call.query))
    if not isinstance(session, kind):
        raise ServiceError(kind.missing_code, f"The specified session does not exist: {session_id(call.query)}")
    if isinstance(session, TableSession):
        table = find_table(call)
        same = table is session.table and parse_spec(table, call.query.get("partition", "")) == session.partition
    else:
        same = call.names["instance"] == session.resource
    if not same:
        raise ServiceError("InvalidResourceSpec", "The specified resource is not consistent with the session.")
    return session


def require_normal(session: TunnelSession) -> None:
    """Refuse a transfer on a session that is not ready, or is over."""
    if session.status != "normal":
        raise ServiceError("StatusConflict", f"You cannot complete the specified operation: it is {session.status}.")


def require_unchanged(session: TableSession) -> None:
    """Refuse a commit to a partition that was dropped, or to a table whose columns changed."""
    if session.partition not in session.table.partitions:
        raise ServiceError("NoSuchPartition", "The specified partition does not exist.")
    if arrow_schema(session.columns) != arrow_schema(session.table.columns):
        raise ServiceError("SchemaModified", "The table's schema was modified after the session was created.")


def schema_object(session: TunnelSession) -> dict[str, object]:
    """The session's columns as the tunnel describes them."""
    table = session.table if isinstance(session, TableSession) else None

    def describe(columns: Sequence[Column]) -> list[dict[str, object]]:
        return [
            {
                "name": column.name,
                "type": str(column.type),
                "nullable": column.nullable,
                "comment": column.comment,
                "column_id": str(table.column_ids.get(column.name, position) if table else position),
            }
            for position, column in enumerate(columns)
        ]

    keys = table.partition_keys if table else []
    return {"columns": describe(session.columns), "partitionKeys": describe(keys), "IsVirtualView": False}


def session_object(call: Call, session: TunnelSession) -> dict[str, object]:
    """What the replies about download and upload sessions have in common."""
    return {
        "Status": session.status,
        "Schema": schema_object(session),
        "Owner": OWNER,
        "Initiated": time.strftime("%Y-%m-%d %H:%M:%S"),
        "QuotaName": call.query.get("quotaName", ""),
    }
