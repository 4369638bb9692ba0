"""Connections to the sandbox's database, with shorthands for tests and tools."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql
from psycopg.abc import Params
from psycopg.rows import TupleRow

from emulator.control import ACCESS_ID, ACCESS_SECRET, PROJECT

Statement = str | bytes | sql.SQL | sql.Composed

# Each row is a statement that undoes something a test may have left behind.
LEFTOVERS = r"""
SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts
UNION ALL SELECT format('DROP EVENT TRIGGER %I', evtname) FROM pg_event_trigger
UNION ALL SELECT format('DROP DATABASE %I', datname) FROM pg_database
    WHERE oid >= 16384 AND datname <> current_database()
UNION ALL SELECT format('DROP EXTENSION IF EXISTS %I CASCADE', extname) FROM pg_extension
    WHERE oid >= 16384
UNION ALL SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
UNION ALL SELECT format('DROP OWNED BY %1$I CASCADE; DROP ROLE %1$I', rolname) FROM pg_roles
    WHERE oid >= 16384
"""


@dataclass(frozen=True)
class Notice:
    severity: str
    sqlstate: str
    message: str
    detail: str
    hint: str


def options_clause(options: Mapping[str, object]) -> sql.Composable:
    """OPTIONS (...) for the values that are not None, or nothing."""
    pairs = [
        sql.SQL("{} {}").format(sql.Identifier(name), str(value).lower() if isinstance(value, bool) else str(value))
        for name, value in options.items()
        if value is not None
    ]
    return sql.SQL("OPTIONS ({})").format(sql.SQL(", ").join(pairs)) if pairs else sql.SQL("")


class Database(psycopg.Connection[TupleRow]):
    """A psycopg connection that keeps its notices."""

    notices: list[Notice]

    @classmethod
    def open(cls, **options: Any) -> "Database":
        """Connect as PGHOST and its kin say, in autocommit, preparing only when asked to."""
        defaults: dict[str, Any] = {"autocommit": True, "prepare_threshold": 1 << 30}
        connection = cls.connect(**(defaults | options))
        connection.notices = []
        connection.add_notice_handler(connection._keep_notice)
        return connection

    def _keep_notice(self, report: psycopg.errors.Diagnostic) -> None:
        fields = (
            report.severity_nonlocalized,
            report.sqlstate,
            report.message_primary,
            report.message_detail,
            report.message_hint,
        )
        self.notices.append(Notice(*(field or "" for field in fields)))

    def rows(self, query: Statement, params: Params | None = None) -> list[TupleRow]:
        return self.execute(query, params).fetchall()

    def row(self, query: Statement, params: Params | None = None) -> TupleRow:
        """The only row."""
        (row,) = self.rows(query, params)
        return row

    def column(self, query: Statement, params: Params | None = None) -> list[Any]:
        """The only column."""
        return [value for (value,) in self.rows(query, params)]

    def value(self, query: Statement, params: Params | None = None) -> Any:
        """The only value."""
        (value,) = self.row(query, params)
        return value

    def explain(self, query: str, options: str = "COSTS OFF", params: Params | None = None) -> str:
        return "\n".join(self.column(f"EXPLAIN ({options}) {query}", params))

    def foreign_table(self, name: str, columns: str, /, server: str = "odps", **options: object) -> str:
        """Create a foreign table and return its name.  The name and the columns are SQL."""
        head = sql.SQL(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER {server} ")
        self.execute(head + options_clause(options))
        return name

    def create_server(self, name: str, /, mapping: Mapping[str, object] = {}, **options: object) -> str:
        """Create a server and a mapping like the sandbox's.  None leaves an option out."""
        defaults = {"odps_endpoint": os.environ["ODPS_ENDPOINT"], "project": PROJECT}
        self.create_server_from(name, defaults | options)
        self.create_mapping("CURRENT_USER", name, **mapping)
        return name

    def create_server_from(self, name: str, options: Mapping[str, object]) -> None:
        """Create a server with only these options, and no mapping."""
        self.execute(sql.SQL(f"CREATE SERVER {name} FOREIGN DATA WRAPPER odps_fdw ") + options_clause(options))

    def create_mapping(self, role: str, server: str = "odps", /, **options: object) -> None:
        """Create a user mapping, by default with the sandbox's keys."""
        head = sql.SQL(f"CREATE USER MAPPING FOR {role} SERVER {server} ")
        self.execute(head + options_clause({"id": ACCESS_ID, "key": ACCESS_SECRET} | options))

    def create_extension(self) -> None:
        """Create the extension, the server "odps" and a user mapping."""
        self.execute("CREATE EXTENSION odps_fdw")
        self.create_server("odps")

    def reset(self) -> None:
        """End all other sessions, and put the cluster back as the sandbox made it."""
        self.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        for statement in self.column(LEFTOVERS):
            self.execute(statement)
        self.execute(
            f"ALTER DATABASE {self.info.dbname} RESET ALL; ALTER ROLE CURRENT_USER RESET ALL;"
            " CREATE SCHEMA public AUTHORIZATION pg_database_owner;"
            " GRANT USAGE ON SCHEMA public TO PUBLIC"
        )
        self.create_extension()
