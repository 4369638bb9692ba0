"""Download sessions on a table or on a job's result."""

import re

from emulator import tunnel
from emulator.compression import CODECS
from emulator.errors import ServiceError
from emulator.jobs import find_instance
from emulator.messages import Call, Reply, json_reply
from emulator.replay import Format, Snapshot
from emulator.sessions import DownloadSession, ResultSession

METRICS_VERSION = 6


def _describe(call: Call, session: DownloadSession | ResultSession, status: int = 200) -> Reply:
    if session.status == "initiating":
        session.polls -= 1
        if session.polls < 0:
            session.status = "normal"
    return json_reply(
        tunnel.session_object(call, session)
        | {
            "DownloadID": session.id,
            "RecordCount": 0 if session.status == "initiating" else len(session.snapshot.rows),
            "SupportReadByRawSize": call.state.settings["raw_size"],
        },
        status,
    )


def create(call: Call) -> Reply:
    """Take a snapshot of one partition."""
    with call.state.catalog.lock:
        table = tunnel.find_table(call)
        protected = table.overrides.get("masked") or table.overrides.get("HasRowAccessPolicy")
        if table.kind != "MANAGED_TABLE" or table.transactional or protected:
            raise ServiceError("MethodNotAllowed", "The specified method is not allowed against this resource.")
        partition = tunnel.find_partition(call, table)
        version = table.partitions[partition].versions[-1]
        session = DownloadSession(
            resource=tunnel.full_name(table),
            columns=table.columns,
            table=table,
            partition=partition,
            version=version,
            snapshot=Snapshot(version.rows, table.columns),
        )
        if call.query.get("asyncmode") == "true":
            session.status, session.polls = "initiating", call.state.settings["initiating_polls"]
        return _describe(call, tunnel.register(call, session), 201)


def create_result(call: Call) -> Reply:
    """Open a finished query's rows. The limited mode cuts them without a sign."""
    instance = find_instance(call)
    rows = instance.shuffled
    if not instance.done.is_set():
        raise ServiceError("InstanceNotTerminate", "The specified instance is not terminated.")
    if instance.job.status != "Success":
        raise ServiceError("TaskFailed", "The specified instance's task has failed.")
    if rows is None:
        raise ServiceError("InstanceTypeNotSupported", "The specified instance is not a query.")
    if "instance_tunnel_limit_enabled" in call.query:
        properties = call.state.catalog.project(instance.job.project).properties
        rows = rows.slice(0, int(properties.get("READ_TABLE_MAX_ROW", 10000)))
    else:
        call.key.require("download", f"projects/{instance.job.project}/instances/{instance.job.id}")
    columns = list(instance.result.columns)
    session = ResultSession(resource=instance.job.id, columns=columns, snapshot=Snapshot(rows, columns))
    with call.state.catalog.lock:
        return _describe(call, tunnel.register(call, session), 201)


def _find(call: Call) -> DownloadSession | ResultSession:
    if "instance" in call.names:
        return tunnel.find_session(call, ResultSession)
    return tunnel.find_session(call, DownloadSession)


def reload(call: Call) -> Reply:
    """Describe a session of either kind."""
    with call.state.catalog.lock:
        return _describe(call, _find(call))


def _row_range(call: Call, total: int) -> tuple[int, int]:
    text = call.query.get("rowrange", "")
    numbers = re.fullmatch(r"\((\d+),(\d+)\)", text)
    start, count = map(int, numbers.groups()) if numbers else (0, 0)
    if count == 0 or start + count > total:
        raise ServiceError("InvalidRowRange", f"The specified row range is not valid: {text} of {total} rows.")
    return start, count


def _positions(call: Call, session: DownloadSession | ResultSession) -> list[int]:
    if "columns" not in call.query:
        return list(range(len(session.columns)))
    known = {column.name.lower(): position for position, column in enumerate(session.columns)}
    positions = [known.get(name, -1) for name in call.query["columns"].lower().split(",")]
    if -1 in positions or positions != sorted(set(positions)):
        message = f"The specified columnspec is not valid, or not in table order: {call.query['columns']}"
        raise ServiceError("InvalidColumnSpec", message)
    return positions


def _encoding(call: Call) -> str:
    wanted = call.state.settings["response_encoding"] or call.headers.get("accept-encoding", "")
    return wanted if wanted in CODECS else ""


def read(call: Call) -> Reply:
    """Send a range of rows from a session of either kind."""
    settings = call.state.settings
    with call.state.catalog.lock:
        session = _find(call)
        tunnel.require_normal(session)
        if isinstance(session, DownloadSession) and call.query.get("disable_modified_check") != "true":
            current = session.table.partitions.get(session.partition)
            if current is None or current.versions[-1] is not session.version:
                raise ServiceError("TableModified", "The specified table has been modified since the download began.")
    form = Format(
        encoding=_encoding(call),
        arrow="arrow" in call.query,
        struct_times=isinstance(session, ResultSession),
        metrics=int(call.headers.get("x-odps-tunnel-version", 0)) >= METRICS_VERSION,
        pad_char=settings["pad_char"],
        raw_size=call.integer("raw_size") if settings["raw_size"] and "raw_size" in call.query else 0,
        record_limit=call.record_limit,
    )
    start, count = _row_range(call, len(session.snapshot.rows))
    body, call.request.replayed = session.snapshot.body(start, count, _positions(call, session), form)
    call.request.rows = body.rows
    headers = {"Content-Type": "application/octet-stream"}
    return Reply(body.data, headers | {"Content-Encoding": form.encoding} if form.encoding else headers)
