"""Replies in the order in which the client asks for them: the seeds of the targets that use service.c."""

import json
import zlib
from typing import Any
from xml.sax.saxutils import escape

SEPARATOR = b"\n~\n"


def reply(body: str | bytes | dict[str, Any], head: str = "200") -> bytes:
    text = json.dumps(body, separators=(",", ":")) if isinstance(body, dict) else body
    return f"{head}\n\n".encode() + (text.encode() if isinstance(text, str) else text)


def refusal(code: str, status: int = 400) -> bytes:
    return reply({"Code": code, "Message": "m"}, str(status))


def table_xml(definition: dict[str, Any]) -> str:
    masks = {"columnMaskInfoList": [{"name": "v"}]}
    return (
        "<Table><Name>t</Name><Type>MANAGED_TABLE</Type><Comment>表</Comment>"
        f"<TableMaskInfo>{json.dumps(masks)}</TableMaskInfo>"
        f"<Schema>{escape(json.dumps(definition))}</Schema></Table>"
    )


BROKEN = reply("", "0")
ROUTE = reply("127.0.0.1:1")
PROJECT = reply(
    "<Project><Properties><Property><Name>odps.sql.timezone</Name><Value>UTC</Value>"
    "</Property><Property><Name>READ_TABLE_MAX_ROW</Name><Value>10000</Value></Property>"
    "</Properties></Project>"
)
INSTANCE = (
    '<Instance><Name>1</Name><Status>Terminated</Status><Tasks><Task Type="SQL">'
    '<Status>Success</Status><Result Transform="Base64">b2s=</Result></Task></Tasks></Instance>'
)
SUBMITTED = reply("", "201\nLocation: http://127.0.0.1:1/instances/1")
JOB = [SUBMITTED, reply(INSTANCE)]
COLUMNS = {"columns": [{"name": name, "type": "bigint", "column_id": str(i)} for i, name in enumerate(["id", "v"])]}


def upload(status: str = "normal", blocks: int = 0) -> bytes:
    listed = [{"BlockID": i} for i in range(blocks)]
    return reply(
        {"UploadID": "1", "Status": status, "IsOverwrite": True, "Schema": COLUMNS, "UploadedBlockList": listed}
    )


def upsert(status: str = "normal", buckets: int = 1) -> bytes:
    slots = [{"slot_id": i, "worker_addr": f"w:{i}", "buckets": [i]} for i in range(buckets)]
    hashing = {"hash_key": ["id"], "hasher": "default", "enable_partial_update": True}
    return reply({"id": "1", "status": status, "schema": COLUMNS, "slots": slots} | hashing)


def reads(body: bytes) -> list[bytes]:
    """Each after the number of its operation in reply.c. The body is two records of one BIGINT."""
    truncation = [
        {"leafExprDesc": {"reference": {"name": "v"}}},
        {"leafExprDesc": {"constant": "day"}},
        {"functionCall": {"name": "trunc_time"}},
    ]
    key = {"name": "ds", "type": "string", "hasGenerateExpression": True}
    schema = {
        "columns": [
            {"name": "id", "type": "bigint", "isNullable": False, "column_id": "0"},
            {"name": "v", "type": "array<string>", "comment": "c", "hasDefaultValue": True},
        ],
        "partitionKeys": [key | {"generateExpression": json.dumps(truncation)}],
    }
    plain = table_xml(schema | {"size": 10, "recordNum": 2, "viewText": "SELECT 1"})
    reserved = {"Transactional": "true", "PrimaryKey": ["id"], "HasRowAccessPolicy": False}
    table = [reply(plain), reply(table_xml({"Reserved": json.dumps(reserved)}))]
    partition = (
        '<Partition><Column Name="ds" Value="1"/><PartitionSize>5</PartitionSize>'
        "<CreationTime>1767196800</CreationTime></Partition>"
    )
    pages = [reply(f"<Partitions><Marker>{m}</Marker>{partition}</Partitions>") for m in ("1", "")]
    failed = INSTANCE.replace("Success", "Failed").replace("b2s=", "T0RQUy0wMTMwMTMxOng=")
    session = {"DownloadID": "1", "Status": "normal", "RecordCount": 2, "Schema": COLUMNS}
    busy = reply({"Code": "SlotExceeded", "HoldClientMillis": 5}, "429\nRetry-After: 0")
    missing = reply("<Error><Code>NoSuchObject</Code><Message>m</Message></Error>", "404")
    skewed = reply("<Error><Code>RequestTimeTooSkewed</Code></Error>", "403\nDate: Fri, 01 Jan 2021 00:00:00 GMT")
    deflated = reply(zlib.compress(body), "200\nContent-Encoding: deflate")
    conversations = [
        (0, [busy, reply("<html>Bad gateway</html>", "502"), PROJECT]),
        (1, [*table, *pages]),
        (2, [reply(f"<Tables><Marker/>{plain}</Tables>")] * 2),
        (3, [reply(session)]),
        (3, [refusal("MethodNotAllowed", 405), upsert(), reply("")]),
        (3, [refusal("NoPermission", 403), refusal("MethodNotAllowed", 405), upload()]),
        (4, JOB),
        (5, [reply({"connInfo": "c"}), *JOB]),
        (6, [ROUTE, reply(session | {"Status": "initiating"}), reply(session), reply(body)]),
        (6, [ROUTE, reply(session), reply(body[:5]), deflated]),
        (7, [reply(INSTANCE), ROUTE, refusal("NoPermission", 403), reply(session), PROJECT, reply(body)]),
        (8, [*table, pages[1], ROUTE, upsert(), reply("")]),
        # These end in errors.
        (1, [missing, missing]),
        (1, [skewed, skewed]),
        (4, [SUBMITTED, reply(failed)]),
    ]
    return [bytes([operation]) + SEPARATOR.join(replies) for operation, replies in conversations]


def writes() -> list[bytes]:
    """Each after its choices in write.c: the kind of write, and one less than its partitions and its streams."""
    append, overwrite, empty, whole, partial = range(5)
    taken = reply("")
    moved = reply("", "308\nodps-tunnel-routed-server: w:9")
    filled = [upload(), taken, upload(blocks=1)]
    closed, committed = upload("closed"), upsert("committed")
    conversations = [
        (append, 0, 0, [*filled, BROKEN, upload(), upload("committing"), closed]),
        (append, 0, 1, [upload(), taken, taken, upload(blocks=2), closed]),
        (append, 0, 1, [upload(), taken, refusal("InvalidBlockID"), *filled, closed]),
        (overwrite, 0, 0, [refusal("NoSuchPartition", 404), PROJECT, *JOB, *filled, closed]),
        (empty, 1, 0, [refusal("NoSuchPartition", 404), *filled, closed]),
        (whole, 0, 0, [upsert(), moved, BROKEN, upsert(), taken, upsert("committing"), moved, committed]),
        (whole, 0, 0, [upsert(), refusal("UpsertSessionNotFound", 404), taken, upsert(), taken, committed]),
        (partial, 0, 1, [upsert(buckets=2), taken, taken, committed]),
        # The first session is kept alive while the second waits.
        (whole, 1, 0, [upsert(), taken, reply("", "429\nRetry-After: 1"), upsert(), upsert(), taken, *[committed] * 2]),
        # These end in errors.
        (append, 1, 0, [*filled, *filled, closed, upload("canceled")]),
        (whole, 0, 0, [upsert(), taken, upsert("aborted")]),
    ]
    return [
        bytes([*choices, compression % 4]) + SEPARATOR.join(replies)
        for compression, (*choices, replies) in enumerate(conversations)
    ]
