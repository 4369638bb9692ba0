"""What the extension assumes about write sessions when it retries, gives up, or meets another writer."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from livecheck import sdk
from livecheck.probe import Mismatch, Skipped, expect, probe_list
from livecheck.project import KEYED, Project

PROBES, probe = probe_list()

COLUMNS = "(id BIGINT NOT NULL, v STRING, PRIMARY KEY (id))"
KEEP_ALIVE_SECONDS = 30
COMMIT_POLLS = 120
FORGOTTEN = "UpsertSessionNotFound"


@dataclass
class Upsert:
    """An open upsert session.  Its keys are small integers, the only ones that PyODPS hashes as the Java SDK does."""

    project: Project
    table: str
    session: Any

    def flush(self, *rows: tuple[int, str]) -> None:
        with self.session.open_upsert_stream() as stream:
            for row in rows:
                stream.upsert(self.session.new_record(row))

    def ask(self, method: str) -> str:
        route = {} if method == "GET" else {"odps-tunnel-routed-server": self.session.buckets[0].server}
        return sdk.answer(self.project, method, f"tables/{self.table}/upserts", route, upsertid=self.session.id)

    def commit(self) -> None:
        """Poll as the extension does: a session that is forgotten once its commit was accepted has succeeded."""
        successes = ["committed"]
        for _ in range(COMMIT_POLLS):
            if (status := self.ask("POST")) not in ("normal", "committing"):
                return expect(status, *successes)
            if status == "committing":
                successes = ["committed", FORGOTTEN]
            self.project.sleep(1)
        raise Mismatch(f"the session is still {status}")


@contextmanager
def upsert(project: Project, table: str) -> Iterator[Upsert]:
    session = sdk.tunnel(project).create_upsert_session(table)
    # This ends only PyODPS's keep-alives, which would hide what an idle session does.
    session.close()
    opened = Upsert(project, table, session)
    try:
        yield opened
    finally:
        if opened.ask("GET") == "normal":
            session.abort()


def expect_rows(project: Project, table: str, *rows: tuple[int, str]) -> None:
    expect(sorted(project.query(f"SELECT id, v FROM {table}", "id bigint, v text")), list(rows))


@probe("a session on a missing partition is refused with NoSuchPartition, and creates none")
def _(project: Project) -> None:
    plain = project.create("plain", "(id BIGINT) PARTITIONED BY (ds STRING)")
    keyed = project.create("keyed", f"{COLUMNS} PARTITIONED BY (ds STRING) {KEYED}")
    expect(sdk.answer(project, "POST", f"tables/{plain}", uploads="", partition="ds=1"), "NoSuchPartition")
    expect(sdk.answer(project, "POST", f"tables/{keyed}/upserts", slotnum="1", partition="ds=1"), "NoSuchPartition")
    for table in (plain, keyed):
        expect(project.db.rows("SELECT spec FROM odps_partitions(%s)", [table]), [])


@probe("a block sent twice lands once, and a committed upload session says so when asked again")
def _(project: Project) -> None:
    table = project.create("plain", "(id BIGINT, v STRING)")
    session = sdk.tunnel(project).create_upload_session(table)
    for attempt in ("first", "second"):
        with closing(session.open_record_writer(0)) as writer:
            writer.write(session.new_record([1, attempt]))
    session.commit([0])
    expect(sdk.answer(project, "GET", f"tables/{table}", uploadid=session.id), "closed")
    expect(sdk.answer(project, "POST", f"tables/{table}", uploadid=session.id), "closed", "StatusConflict")
    expect_rows(project, table, (1, "second"))


@probe("a committed upsert session, asked again, says so or is forgotten, and commits nothing more")
def _(project: Project) -> None:
    table = project.create("keyed", f"{COLUMNS} {KEYED}")
    with upsert(project, table) as session:
        session.flush((1, "old"), (2, "kept"))
        session.commit()
        expect_rows(project, table, (1, "old"), (2, "kept"))
        project.db.execute(f"INSERT INTO {table} VALUES (1, 'new')")
        expect(session.ask("GET"), "committed", FORGOTTEN)
        expect(session.ask("POST"), "committed", FORGOTTEN, "StatusConflict")
    expect_rows(project, table, (1, "new"), (2, "kept"))


@probe("the last flush of a key wins, and a flush sent twice lands once")
def _(project: Project) -> None:
    table = project.create("keyed", f"{COLUMNS} {KEYED}")
    with upsert(project, table) as session:
        for value in ("b", "z", "m", "m"):
            session.flush((1, value))
        session.commit()
    expect_rows(project, table, (1, "m"))


@probe("aborting an upsert session discards its flushes, and disturbs no other session")
def _(project: Project) -> None:
    table = project.create("keyed", f"{COLUMNS} {KEYED}")
    with upsert(project, table) as bystander, upsert(project, table) as aborted:
        bystander.flush((1, "kept"))
        aborted.flush((2, "discarded"))
        aborted.session.abort()
        # An UPDATE opens and aborts an empty session, to learn whether partial upserts are allowed.
        project.db.execute(f"UPDATE {table} SET v = 'none'")
        bystander.commit()
    expect_rows(project, table, (1, "kept"))


@probe("two upsert sessions on one partition both land")
def _(project: Project) -> None:
    table = project.create("keyed", f"{COLUMNS} {KEYED}")
    with upsert(project, table) as earlier:
        earlier.flush((1, "earlier"))
        project.db.execute(f"INSERT INTO {table} VALUES (2, 'later')")
        earlier.commit()
    expect_rows(project, table, (1, "earlier"), (2, "later"))


@probe("an upsert session lives from one keep-alive to the next")
def _(project: Project) -> None:
    table = project.create("keyed", f"{COLUMNS} {KEYED}")
    with upsert(project, table) as session:
        session.flush((1, "waited"))
        project.sleep(KEEP_ALIVE_SECONDS + 5)
        expect(session.ask("GET"), "normal")
        session.commit()
    expect_rows(project, table, (1, "waited"))


@probe("a session that is refused for load has a code that we wait out, and not SlotExceeded")
def _(project: Project) -> None:
    """It opens the sessions of one small scan, far within any allowance, so only a busy project shows the answer."""
    table = project.create("busy", "(id BIGINT) PARTITIONED BY (ds STRING)")
    project.db.execute(f"INSERT INTO {table} SELECT n, n::text FROM generate_series(1, 8) n")
    impatient = project.through(retry_timeout=0)
    counted = project.db.foreign_table(impatient.server, "ds text", impatient.server, table=table)
    try:
        expect(project.db.value(f"SELECT count(*) FROM {counted}"), 8)
    except psycopg.errors.InsufficientResources as error:
        # A count reads no rows, so it holds no slot.
        if "SlotExceeded" in str(error):
            raise
    else:
        raise Skipped("the service refused nothing, and no allowance is used up to make it")
