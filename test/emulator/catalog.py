"""Projects, tables and partitions, and the committed rows of each.

Rows are immutable Arrow tables in the forms of `emulator.datatypes`, so a reference is a snapshot.
Hold `Catalog.lock` to change anything or to take several snapshots at once; a snapshot can be read
without it. Names are kept in lower case.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from emulator.datatypes import DataType
from emulator.errors import ServiceError

DEFAULT_SCHEMA = "default"
DEFAULT_PROPERTIES = {
    "odps.sql.timezone": "Asia/Shanghai",
    "odps.sql.type.system.odps2": "true",
    "odps.sql.decimal.odps2": "true",
    "odps.sql.hive.compatible": "false",
    "odps.sql.bigquery.compatible": "false",
    "odps.sql.type.json.enable": "true",
    "odps.sql.allow.fullscan": "false",
    "odps.sql.allow.cartesian": "false",
    "odps.sql.validate.orderby.limit": "false",
    "odps.schema.model.enabled": "false",
    "odps.security.enabledownloadprivilege": "false",
    "odps.sql.cfile2.field.maxsize": "8192",
    "READ_TABLE_MAX_ROW": "10000",
}

PartitionValues = tuple[str, ...]
"""A partition's key values as text, in key order; empty for the one partition of an unpartitioned table."""


@dataclass(frozen=True)
class Column:
    """A data column or a partition key.

    `trunc_time` is (source column, unit) for a generated partition key.
    """

    name: str
    type: DataType
    nullable: bool = True
    comment: str = ""
    default: str | None = None
    trunc_time: tuple[str, str] | None = None


def arrow_schema(columns: Iterable[Column]) -> pa.Schema:
    """The stored form of these columns. Every field is nullable."""
    return pa.schema([(column.name, column.type.arrow) for column in columns])


@dataclass(frozen=True, eq=False)
class Version:
    """A partition's data columns after one commit. `number` counts the table's commits."""

    number: int
    time: float
    rows: pa.Table

    @cached_property
    def size(self) -> int:
        """The bytes that the rows take in memory."""
        return int(self.rows.nbytes) if len(self.rows) else 0


@dataclass(eq=False)
class Partition:
    """Every version of one partition, oldest first.

    Only a transactional table keeps more than the last.
    """

    values: PartitionValues
    versions: list[Version]
    created: float = field(default_factory=time.time)

    @property
    def rows(self) -> pa.Table:
        """The committed rows."""
        return self.versions[-1].rows


@dataclass(eq=False)
class Table:
    """A table or, with `view_text`, a view.

    `kind` is the service's name for it, such as VIRTUAL_VIEW.
    """

    project: str
    schema: str
    name: str
    columns: list[Column]
    partition_keys: list[Column] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)
    kind: str = "MANAGED_TABLE"
    comment: str = ""
    view_text: str | None = None
    lifecycle: int = -1
    overrides: dict[str, object] = field(default_factory=dict)
    created: float = field(default_factory=time.time)
    version: int = 1
    partitions: dict[PartitionValues, Partition] = field(default_factory=dict)
    column_ids: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.altered = self.modified = self.created
        self._number_columns()
        if not self.partition_keys:
            self.add_partition(())

    @property
    def transactional(self) -> bool:
        """Whether it was created with the property `transactional`."""
        return self.properties.get("transactional", "").lower() == "true"

    def add_partition(self, values: PartitionValues) -> Partition:
        """The partition with these values, created empty if it is missing."""
        if values not in self.partitions:
            empty = Version(self.version, time.time(), pa.Table.from_batches([], arrow_schema(self.columns)))
            self.partitions[values] = Partition(values, [empty])
        return self.partitions[values]

    def commit(self, changes: dict[PartitionValues, pa.Table], append: bool = False) -> None:
        """As one new version, replace the rows of these partitions or add to them.

        Missing ones are created.
        """
        schema = arrow_schema(self.columns)
        stored = {values: rows.rename_columns(schema.names).cast(schema) for values, rows in changes.items()}
        partitions = [self.add_partition(values) for values in stored]
        self.version += 1
        self.modified = time.time()
        for partition, rows in zip(partitions, stored.values(), strict=True):
            whole = pa.concat_tables([partition.rows, rows]) if append else rows
            kept = partition.versions if self.transactional else []
            partition.versions = [*kept, Version(self.version, self.modified, whole)]

    def alter(self, columns: Sequence[Column], renamed: dict[str, str] | None = None) -> None:
        """Give it new data columns.

        Values follow their name (`renamed` maps old to new); new columns are NULL.
        """
        renamed = renamed or {}
        schema = arrow_schema(columns)

        def reshape(old: pa.Table) -> pa.Table:
            kept = {renamed.get(name, name): old[name] for name in old.column_names}
            arrays = [kept[f.name].cast(f.type) if f.name in kept else pa.nulls(len(old), f.type) for f in schema]
            return pa.Table.from_arrays(arrays, schema=schema)

        reshaped = {
            partition: [Version(old.number, old.time, reshape(old.rows)) for old in partition.versions]
            for partition in self.partitions.values()
        }
        for partition, versions in reshaped.items():
            partition.versions = versions
        self.columns = list(columns)
        self.primary_key = [renamed.get(name, name) for name in self.primary_key]
        self.column_ids = {renamed.get(name, name): number for name, number in self.column_ids.items()}
        self._number_columns()
        self.altered = time.time()

    def _number_columns(self) -> None:
        for column in self.columns + self.partition_keys:
            self.column_ids.setdefault(column.name, len(self.column_ids))


@dataclass(eq=False)
class Project:
    """`schemas` maps a schema's name to its tables by name.

    A project without schemas has only `default`.
    """

    name: str
    properties: dict[str, str] = field(default_factory=lambda: dict(DEFAULT_PROPERTIES))
    schemas: dict[str, dict[str, Table]] = field(default_factory=lambda: {DEFAULT_SCHEMA: {}})

    @property
    def has_schemas(self) -> bool:
        """Whether it has the three-level namespace."""
        return self.properties.get("odps.schema.model.enabled") == "true"

    def tables(self, schema: str | None) -> dict[str, Table]:
        """The tables of a schema; add to it or delete from it to create or drop one."""
        try:
            return self.schemas[(schema or DEFAULT_SCHEMA).lower()]
        except KeyError:
            raise ServiceError("NoSuchObject", f"ODPS-0420111: Database not found - '{self.name}.{schema}'.") from None


class Catalog:
    """All projects."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.projects: dict[str, Project] = {}

    def project(self, name: str) -> Project:
        """The project, or the service's error."""
        try:
            return self.projects[name.lower()]
        except KeyError:
            raise ServiceError("NoSuchObject", f"ODPS-0420111: Project not found - '{name}'.") from None

    def table(self, project: str, schema: str | None, name: str) -> Table:
        """The table, or the service's error."""
        try:
            return self.project(project).tables(schema)[name.lower()]
        except KeyError:
            message = f"ODPS-0130131:Table not found - table {project}.{name} cannot be resolved"
            raise ServiceError("NoSuchObject", message) from None


@dataclass(frozen=True)
class Result:
    """What a statement gives: rows in stored form for a query, otherwise `text`.

    `scanned` is what it is billed for.
    """

    columns: Sequence[Column] = ()
    rows: pa.Table | None = None
    text: str = ""
    scanned: Sequence[tuple[Table, PartitionValues]] = ()
