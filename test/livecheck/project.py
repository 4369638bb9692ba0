"""The project under test, seen through the extension, and the tables that we make in it."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import psycopg
from psycopg import sql

from livecheck.probe import Skipped
from support.database import Database, options_clause

KEYED = "TBLPROPERTIES ('transactional'='true')"
REQUIRED = (
    "ODPS_ENDPOINT",
    "ODPS_PROJECT_NAME",
    "ALIBABA_CLOUD_ACCESS_KEY_ID",
    "ALIBABA_CLOUD_ACCESS_KEY_SECRET",
)

# The probes' own SQL uses the newer types, and writes times in UTC.
SQL_SETTINGS = {
    "odps.sql.type.system.odps2": "true",
    "odps.sql.decimal.odps2": "true",
    "odps.sql.type.json.enable": "true",
    "odps.sql.timezone": "UTC",
    "odps.sql.allow.fullscan": "true",
}

# The SQLSTATEs of MaxCompute's syntax errors and semantic errors.
INVALID_SQL = ("42601", "42000")


def new_prefix() -> str:
    return f"odps_fdw_check_{secrets.token_hex(4)}_"


@dataclass(eq=False)
class Project:
    """The project, as one foreign server reaches it."""

    db: Database
    environment: Mapping[str, str]
    prefix: str
    sleep: Callable[[float], None] = time.sleep
    server: str = "live"
    schema: str | None = None
    settings: Mapping[str, str] = field(default_factory=lambda: SQL_SETTINGS)
    created: dict[str, tuple[str, "Project"]] = field(default_factory=dict)  # TABLE or VIEW, and its maker, by name

    def variable(self, name: str) -> str | None:
        return self.environment.get(name, "").strip() or None

    def needed(self, name: str) -> str:
        """A variable without which the probe is skipped."""
        if (value := self.variable(name)) is None:
            raise Skipped(f"{name} is not set")
        return value

    @property
    def name(self) -> str:
        return self.needed("ODPS_PROJECT_NAME")

    def create_server(self, **options: object) -> None:
        """Nothing has a default, so only the project that was named can be touched."""
        server = {
            "odps_endpoint": self.needed("ODPS_ENDPOINT"),
            "tunnel_endpoint": self.variable("ODPS_TUNNEL_ENDPOINT"),
            "project": self.name,
            "schema": self.schema,
            "allow_full_scan": True,
            "pushdown": "never",
        }
        self.db.create_server_from(self.server, server | options)
        self.db.create_mapping(
            "CURRENT_USER",
            self.server,
            id=self.needed("ALIBABA_CLOUD_ACCESS_KEY_ID"),
            key=self.needed("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
            sts_token=self.variable("ALIBABA_CLOUD_SECURITY_TOKEN"),
        )

    def through(self, schema: str | None = None, **options: object) -> "Project":
        """The same project through a new server, which also has these options."""
        other = replace(self, server=f"live_{secrets.token_hex(4)}", schema=schema)
        other.create_server(**options)
        return other

    def tunnel_endpoint(self) -> str:
        """The one that was configured, or else routed."""
        found = "SELECT split_part(detail, ' ', 1) FROM odps_check(%s) WHERE step = 'tunnel'"
        return str(self.db.value(found, [self.server]))

    def by_tunnel_alone(self, table: str, /, partition: str | None = None, **options: object) -> str:
        """A foreign table for the column id, on a server that has no project endpoint."""
        alone = self.through(self.schema, odps_endpoint=None, tunnel_endpoint=self.tunnel_endpoint(), **options)
        return self.db.foreign_table(alone.server, "id bigint", alone.server, table=table, partition=partition)

    def execute(self, statement: str) -> str:
        """Run a statement in MaxCompute, and return its instance id."""
        return str(self.db.value("SELECT odps_execute(%s, %s)", [self.server, self._with_settings(statement)]))

    def query(self, query: str, columns: str) -> list[Any]:
        """The rows of a MaxCompute query, read as these PostgreSQL columns."""
        call = f"SELECT * FROM odps_query(%s, %s) AS result({columns})"
        return self.db.rows(call, [self.server, self._with_settings(query)])

    def _with_settings(self, statement: str) -> str:
        return "".join(f"SET {name}={value};\n" for name, value in self.settings.items()) + statement

    def create(self, stem: str, definition: str, kind: str = "TABLE", optional: bool = False) -> str:
        """Create a remote table or view, and import it under the same name.

        An optional one is of a kind that the service need not have, and its refusal skips the probe.
        """
        name = f"{self.prefix}{len(self.created)}_{stem}"
        self.created[name] = kind, self
        # The lifecycle clears the table away even if we are killed.
        lifecycle = " LIFECYCLE 1" if kind == "TABLE" else ""
        try:
            self.execute(f"CREATE {kind} {name} {definition}{lifecycle}")
        except psycopg.Error as error:
            if optional and error.sqlstate in INVALID_SQL:
                raise Skipped(f"the service has no such table: {error.diag.message_primary}") from None
            raise
        self.import_table(name)
        return name

    def import_table(self, name: str) -> None:
        source = sql.Identifier(f"{self.name}.{self.schema}" if self.schema else self.name)
        statement = f"IMPORT FOREIGN SCHEMA {{}} LIMIT TO ({name}) FROM SERVER {self.server} INTO public"
        self.db.execute(sql.SQL(f"{statement} OPTIONS (if_exists 'update')").format(source))

    @contextmanager
    def options(self, table: str, **options: object) -> Iterator[None]:
        """Give a foreign table these options for a while."""
        self.db.execute(sql.SQL(f"ALTER FOREIGN TABLE {table} ") + options_clause(options))
        try:
            yield
        finally:
            drops = ", ".join(f"DROP {name}" for name in options)
            self.db.execute(f"ALTER FOREIGN TABLE {table} OPTIONS ({drops})")

    def drop_all(self) -> list[str]:
        """Drop what was created, and return the names of what could not be."""
        left = []
        for name, (kind, maker) in reversed(self.created.items()):
            try:
                maker.execute(f"DROP {kind} IF EXISTS {name}")
            except psycopg.Error:
                left.append(name)
        return left
