"""Routes that describe and list tables and partitions."""

import json
import re

from emulator.catalog import Column, Partition, Table
from emulator.errors import ServiceError
from emulator.messages import OWNER, Call, Reply, cdata, element, http_date, leaves, xml_reply
from emulator.tunnel import spec_text
from emulator.upsert import DEFAULT_BUCKETS

MAX_BATCH = 100
# The service's files are columnar and compressed, so it reports far fewer bytes than the rows take.
COMPRESSION_RATIO = 4
_SPEC_PART = re.compile(r"""\s*([^=,]+?)\s*=\s*(?:'([^']*)'|"([^"]*)"|([^,]*))\s*(?:,|$)""")


def _json_schema(document: dict[str, object]) -> str:
    present = {name: value for name, value in document.items() if value is not None}
    return element("Schema", cdata(json.dumps(present, ensure_ascii=False)), format="Json")


def _column(table: Table, column: Column) -> dict[str, object]:
    described: dict[str, object] = {
        "name": column.name,
        "type": str(column.type),
        "comment": column.comment,
        "label": "",
        "isNullable": column.nullable,
        "hasDefaultValue": column.default is not None,
    }
    if column.default is not None:
        described["defaultValue"] = column.default
    if column.trunc_time:
        source, unit = column.trunc_time
        source_type = next(str(other.type) for other in table.columns if other.name == source)
        postfix = [
            {"leafExprDesc": {"reference": {"name": source}, "type": source_type}},
            {"leafExprDesc": {"constant": unit, "type": "string"}},
            {"functionCall": {"name": "trunc_time", "type": "string"}},
        ]
        described |= {"hasGenerateExpression": True, "generateExpression": json.dumps(postfix)}
    return described


def _size(partition: Partition) -> int:
    return -(-partition.versions[-1].size // COMPRESSION_RATIO)


def _table_size(table: Table) -> object:
    return table.overrides.get("size", sum(map(_size, table.partitions.values())))


def _plain_document(table: Table) -> dict[str, object]:
    counted = table.kind == "MANAGED_TABLE" and not table.partition_keys and not table.transactional
    return {
        "tableName": table.name,
        "comment": table.comment,
        "owner": OWNER,
        "columns": [_column(table, column) for column in table.columns],
        "partitionKeys": [_column(table, column) for column in table.partition_keys],
        "createTime": int(table.created),
        "lastDDLTime": int(table.altered),
        "lastModifiedTime": int(table.modified),
        "lastAccessTime": 0,
        "size": _table_size(table),
        "recordNum": table.overrides.get("recordNum", len(table.partitions[()].rows) if counted else -1),
        "lifecycle": table.lifecycle,
        "isVirtualView": table.kind == "VIRTUAL_VIEW",
        "isMaterializedView": table.kind == "MATERIALIZED_VIEW",
        "isExternal": table.kind == "EXTERNAL_TABLE",
        "viewText": table.view_text,
        "tableProperties": json.dumps(table.properties),
    }


def _extended_document(table: Table) -> dict[str, object]:
    reserved: dict[str, object] = {"Transactional": str(table.transactional).lower(), "schema_version": "1"}
    if table.primary_key:
        reserved |= {
            "PrimaryKey": table.primary_key,
            "ClusterType": "hash",
            "BucketNum": int(table.properties.get("write.bucket.num", DEFAULT_BUCKETS)),
            "ClusterCols": table.primary_key,
            "SortCols": [{"col": name, "order": "asc"} for name in table.primary_key],
        }
    if "HasRowAccessPolicy" in table.overrides:
        reserved["HasRowAccessPolicy"] = table.overrides["HasRowAccessPolicy"]
    files = sum(len(partition.rows) > 0 for partition in table.partitions.values())
    return {"PhysicalSize": _table_size(table), "FileNum": files, "IsArchived": False, "Reserved": json.dumps(reserved)}


def _envelope(call: Call, table: Table, document: dict[str, object]) -> str:
    masked = table.overrides.get("masked")
    masks = [{"name": name, "policyNameList": ["mask"]} for name in masked] if isinstance(masked, list) else []
    facts = leaves(
        Name=table.name,
        TableId=f"{int(table.created * 1e6):032x}",
        Owner=OWNER,
        Project=table.project,
        SchemaName=table.schema if call.state.catalog.project(table.project).has_schemas else None,
        Type=table.kind,
        TableMaskInfo=json.dumps({"columnMaskInfoList": masks}) if masks else None,
        CreationTime=http_date(table.created),
        LastModifiedTime=http_date(table.modified),
    )
    return element("Table", facts, element("Comment", cdata(table.comment)), _json_schema(document))


def get(call: Call) -> Reply:
    """Describe a table with the plain document or the extended one."""
    with call.state.catalog.lock:
        table = call.table()
        document = _extended_document(table) if "extended" in call.query else _plain_document(table)
        return xml_reply(_envelope(call, table, document))


def list_tables(call: Call) -> Reply:
    """Give a page of names."""
    prefix, kind = call.query.get("name", "").lower(), call.query.get("type", "").upper()
    with call.state.catalog.lock:
        tables = call.state.catalog.project(call.names["project"]).tables(call.schema())
        chosen = (name for name, table in tables.items() if name.startswith(prefix) and kind in ("", table.kind))
        page, marker = call.page(sorted(chosen))
        entries = (element("Table", leaves(Name=name, Owner=OWNER, Type=tables[name].kind)) for name in page)
        return xml_reply(element("Tables", marker, entries))


def batch(call: Call) -> Reply:
    """Describe several tables, not in the order asked, and leave out the missing ones."""
    wanted = call.xml().findall("Table")
    if len(wanted) > MAX_BATCH:
        raise ServiceError("InvalidParameter", f"ODPS-0420061: At most {MAX_BATCH} tables can be queried.")
    found = []
    with call.state.catalog.lock:
        for entry in reversed(wanted):
            project = call.state.catalog.project(entry.findtext("Project") or call.names["project"])
            if table := project.tables(entry.findtext("Schema")).get(entry.findtext("Name", "").lower()):
                found.append(_envelope(call, table, _plain_document(table)))
    return xml_reply(element("Tables", found))


def _leading_values(call: Call, table: Table) -> tuple[str, ...]:
    spec = call.query.get("partition", "")
    parts = _SPEC_PART.findall(spec)
    names = [name.lower() for name, *_ in parts]
    if not table.partition_keys:
        raise ServiceError("InvalidParameter", f"ODPS-0420061: Table {table.name} is not partitioned.")
    if names != [key.name for key in table.partition_keys[: len(names)]] or (spec and not parts):
        raise ServiceError("InvalidParameter", f"ODPS-0420061: Invalid partition spec: {spec}")
    return tuple("".join(forms) for _, *forms in parts)


def _partition_counts(table: Table, partition: Partition) -> tuple[object, object]:
    rows = -1 if table.transactional else len(partition.rows)
    return table.overrides.get("PartitionSize", _size(partition)), table.overrides.get("PartitionRecordCount", rows)


def _partition_entry(table: Table, partition: Partition) -> str:
    size, rows = _partition_counts(table, partition)
    pairs = zip(table.partition_keys, partition.values, strict=True)
    facts = leaves(
        CreationTime=int(partition.created),
        LastDDLTime=int(partition.created),
        LastModifiedTime=int(partition.versions[-1].time),
        PartitionSize=size,
        PartitionRecordCount=rows,
    )
    return element("Partition", (element("Column", Name=key.name, Value=value) for key, value in pairs), facts)


def list_partitions(call: Call) -> Reply:
    """Give a page of the partitions that have the leading values asked for, or all their names."""
    with call.state.catalog.lock:
        table = call.table()
        leading = _leading_values(call, table)
        by_name = {
            spec_text(table, values, "/"): partition
            for values, partition in table.partitions.items()
            if values[: len(leading)] == leading
        }
        names = sorted(by_name, reverse="reverse" in call.query)
        if "name" in call.query:
            return xml_reply(element("Partitions", (element("Partition", leaves(Name=name)) for name in names)))
        page, marker = call.page(names)
        return xml_reply(element("Partitions", marker, (_partition_entry(table, by_name[name]) for name in page)))


def get_partition(call: Call) -> Reply:
    """Describe one partition."""
    with call.state.catalog.lock:
        table = call.table()
        partition = table.partitions.get(_leading_values(call, table))
    if partition is None:
        raise ServiceError("NoSuchObject", f"ODPS-0422141: Partition not found - {call.query['partition']}")
    size, rows = _partition_counts(table, partition)
    document: dict[str, object] = {
        "createTime": int(partition.created),
        "lastDDLTime": int(partition.created),
        "lastModifiedTime": int(partition.versions[-1].time),
        "lastAccessTime": 0,
        "partitionSize": size,
        "partitionRecordNum": rows,
    }
    if "extended" in call.query:
        document = {"PhysicalSize": size, "FileNum": int(bool(size)), "IsArchived": False, "LifeCycle": -1}
    return xml_reply(element("Partition", _json_schema(document)))
