"""The server's half of `emulator.control`: one method for each call, documented there."""

import os
from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow as pa

from emulator import plain, sql
from emulator.catalog import DEFAULT_SCHEMA, Column, Project, Table
from emulator.control import PROJECT, Fault, Flushed, Permission, Request, Session, Settings
from emulator.datatypes import parse_fields
from emulator.faults import matches
from emulator.jobs import conform
from emulator.sessions import TableSession, TunnelSession, UploadSession, UpsertSession
from emulator.state import Key, State
from emulator.tunnel import parse_spec, spec_text
from emulator.upsert import HIDDEN_COLUMNS

Document = dict[str, Any]


def _split(name: str) -> tuple[str, str, str]:
    *prefix, table = name.lower().split(".")
    return prefix[0] if prefix else PROJECT, prefix[1] if len(prefix) > 1 else DEFAULT_SCHEMA, table


def _describe(session: TunnelSession) -> Session:
    described = Session(session.id, session.kind, session.resource, "", session.status, False, {})
    if isinstance(session, TableSession):
        described.table, described.partition = (session.table.name, spec_text(session.table, session.partition))
    if isinstance(session, UploadSession):
        described.overwrite = session.overwrite
        described.blocks = {str(number): rows for number, rows in session.block_rows.items()}
    return described


class Steering:
    """Each public method takes and returns what JSON can carry."""

    def __init__(self, state: State, start_tls: Callable[[str, str, str], list[str]]) -> None:
        self._state = state
        self._catalog = state.catalog
        self.start_tls = start_tls
        self.reset = state.reset
        self.clear_faults = state.faults.clear
        self.release = state.faults.release
        self.process_id = os.getpid

    def _table(self, name: str) -> Table:
        return self._catalog.table(*_split(name))

    def _logged(self, op: str) -> list[Request]:
        return [request for request in list(self._state.log) if matches(request.op, op)]

    def configure(self, settings: Settings) -> None:
        if unknown := settings.keys() - self._state.settings.keys():
            raise ValueError(f"unknown settings: {sorted(unknown)}")
        self._state.settings.update(settings)

    def requests(self, op: str) -> list[Document]:
        return [vars(request) for request in self._logged(op)]

    def wait_for(self, op: str, count: int, timeout: float) -> None:
        with self._state.logged:
            if not self._state.logged.wait_for(lambda: len(self._logged(op)) >= count, timeout):
                raise TimeoutError(f"{len(self._logged(op))} of {count} requests {op} arrived")

    def clear_log(self) -> None:
        self._state.log = []

    def inject(self, rule: Document) -> None:
        self._state.faults.add(Fault(**rule))

    def add_key(self, access_id: str, secret: str, token: str, expired: bool, deny: list[Permission]) -> None:
        self._state.keys[access_id] = Key(secret, token, expired, deny)

    def project(self, name: str, schemas: list[str], properties: dict[str, str | None]) -> None:
        with self._catalog.lock:
            project = self._catalog.projects.setdefault(name.lower(), Project(name.lower()))
            for schema in schemas:
                project.schemas.setdefault(schema.lower(), {})
                project.properties["odps.schema.model.enabled"] = "true"
            merged = project.properties | properties
            project.properties = {key: value for key, value in merged.items() if value is not None}

    def sql(self, text: str, project: str, settings: dict[str, str]) -> list[list[Any]]:
        hints = {"odps.sql.allow.fullscan": "true", "odps.sql.submit.mode": "script"} | settings
        result = conform(sql.prepare(self._catalog, project, text, hints)())
        return [] if result.rows is None else plain.from_stored(result.rows, result.columns)

    def create_tables(self, names: list[str], columns: str, partitioned_by: str, **options: Any) -> None:
        key = options["primary_key"]
        data = [Column(name, kind, nullable=name not in key) for name, kind in parse_fields(columns)]
        keys = [Column(*field) for field in parse_fields(partitioned_by)]
        properties = ({"transactional": "true"} if key else {}) | options["properties"]
        with self._catalog.lock:
            for project, schema, name in map(_split, names):
                table = Table(project, schema, name, list(data), keys, key, dict(properties), options["kind"])
                tables = self._catalog.project(project).tables(schema)
                if name in tables:
                    # Sessions keep the old table, and should not keep its rows.
                    tables[name].partitions.clear()
                tables[name] = table

    def override(self, table: str, metadata: Document) -> None:
        self._table(table).overrides |= metadata

    def _append(self, table: Table, rows: pa.Table, partitions: list[str]) -> None:
        with self._catalog.lock:
            table.commit({parse_spec(table, spec): rows for spec in partitions}, append=True)

    def insert(self, table: str, rows: list[list[Any]], partitions: list[str]) -> None:
        target = self._table(table)
        self._append(target, plain.to_stored(rows, target.columns), partitions)

    def copy(self, source: str, target: str, times: int, partitions: list[str]) -> None:
        rows = self._table(source).partitions[()].rows
        self._append(self._table(target), pa.concat_tables([rows] * times), partitions)

    def rows(self, table: str, partition: str | None) -> list[list[Any]]:
        with self._catalog.lock:
            found = self._table(table)
            if partition is not None:
                return plain.from_stored(found.partitions[parse_spec(found, partition)].rows, found.columns)
            return [
                [*row, *values]
                for values, stored in found.partitions.items()
                for row in plain.from_stored(stored.rows, found.columns)
            ]

    def partitions(self, table: str) -> dict[str, int]:
        with self._catalog.lock:
            found = self._table(table)
            return {spec_text(found, values): len(stored.rows) for values, stored in found.partitions.items()}

    def checksum(self, table: str) -> list[int]:
        with self._catalog.lock:
            rows = pa.concat_tables([each.rows for each in self._table(table).partitions.values()])
        # Writers keep a map's entries in any order.
        terms = [
            f"list_sort(map_entries(#{number}))" if pa.types.is_map(kind) else f"#{number}"
            for number, kind in enumerate(rows.schema.types, 1)
        ]
        with duckdb.connect() as engine:
            engine.register("stored", rows)
            query = f"SELECT count(*), coalesce(sum(hash({', '.join(terms)})), 0) FROM stored"
            return list(engine.execute(query).fetchall()[0])

    def jobs(self) -> list[Document]:
        return [vars(instance.job) for instance in list(self._state.instances.values())]

    def sessions(self, kind: str) -> list[Document]:
        with self._catalog.lock:
            return [vars(_describe(each)) for each in self._state.sessions.values() if matches(each.kind, kind)]

    def flushed(self, session_id: str) -> list[Document]:
        session = self._state.sessions[session_id]
        if not isinstance(session, UpsertSession):
            raise TypeError(f"{session_id} is not an upsert session")
        return [
            vars(Flushed(bucket, chr(operation), values, value_columns))
            for bucket, rows in session.flushes
            for *values, _, _, operation, _, value_columns in plain.from_stored(
                rows(), session.columns + HIDDEN_COLUMNS
            )
        ]

    def expire_sessions(self) -> None:
        with self._catalog.lock:
            for session in self._state.sessions.values():
                session.expire()

    def settle(self) -> None:
        with self._catalog.lock:
            while self._state.deferred:
                self._state.deferred.pop(0)()
