"""A COMMIT that is cancelled, terminated or killed."""

import os
import signal
import time

import psycopg
import pytest

from suites.commit.tables import both_kinds, ids, insert_wide, make_table, op
from support.background import running
from support.errors import raises
from support.waiting import wait_until

WRITE = "INSERT INTO audit VALUES (1); INSERT INTO t VALUES (1, 'a')"


@pytest.fixture(autouse=True)
def audit(db):
    db.execute("CREATE TABLE audit (n int)")


@both_kinds
@pytest.mark.parametrize("interrupt", ["pg_cancel_backend", "pg_terminate_backend"])
def test_an_interrupt_cannot_split_the_commit(db, connect, emulator, keyed, interrupt):
    make_table(db, emulator, keyed=keyed)
    writer = connect()
    emulator.inject("stall", op(keyed, "commit"))
    with running(writer, WRITE) as write:
        emulator.wait_for(op(keyed, "commit"))
        db.execute(f"SELECT {interrupt}({writer.info.backend_pid})")
        time.sleep(0.2)
        assert not write.done()
        emulator.release()
        error = write.exception()
    assert ids(emulator) == db.column("SELECT n FROM audit") == [1]
    assert error is None or interrupt == "pg_terminate_backend"


def test_interrupts_work_again_after_a_commit(db, emulator):
    make_table(db, emulator)
    db.execute("SET statement_timeout = '1s'")
    with raises("57014"):
        db.execute(f"DO $$ BEGIN {WRITE}; COMMIT; PERFORM pg_sleep(30); END $$")


def test_an_abort_does_not_wait_for_a_silent_service(db, emulator):
    make_table(db, emulator, keyed=True)
    emulator.inject("stall", "upsert.flush|upsert.abort", times=0)
    with running(db, WRITE) as write:
        emulator.wait_for("upsert.flush")
        db.cancel()
        with raises("57014"):
            write.result(timeout=1)
    assert len(emulator.requests("upsert.abort")) == 1
    assert db.value("SELECT count(*) FROM audit") == 0


@pytest.mark.parametrize(("step", "phase"), [("reload", "uploading"), ("commit", "committing")])
def test_progress_is_visible(db, connect, emulator, step, phase):
    make_table(db, emulator)
    writer = connect()
    emulator.inject("stall", f"upload.{step}")
    query = 'SELECT pid, "table"::text, phase, rows_done, rows_total FROM odps_stat_progress'
    expected = [(writer.info.backend_pid, "t", phase, 10 if phase == "uploading" else 0, 10)]
    with running(writer, insert_wide(1)) as write:
        emulator.wait_for(f"upload.{step}")
        try:
            wait_until(lambda: db.rows(query) == expected)
        finally:
            emulator.release()
        write.result()
    assert db.rows(query) == []


def reconnect(connect):
    try:
        return connect()
    except psycopg.OperationalError:
        return None


@pytest.mark.parametrize(
    "step",
    ["upload.create", "upload.block", "upsert.flush", "upload.reload", "upload.commit", "upsert.commit"],
)
def test_a_killed_backend_leaves_whole_partitions(db, connect, emulator, cluster, step):
    places = [(table, f"ds={ds}") for table in ("plain", "keyed") for ds in (0, 1)]
    for table in ("plain", "keyed"):
        make_table(db, emulator, table, keyed=table == "keyed", partitioned=True, streams=1)
        emulator.insert(table, [[i, "old"] for i in range(8)], partitions=["ds=0", "ds=1"])
    rows = "SELECT i / 2, rpad('new', 100000), i % 2 FROM generate_series(0, 15) i"
    db.execute(f"""BEGIN; TRUNCATE plain; INSERT INTO plain {rows}; INSERT INTO keyed {rows}""")

    emulator.inject("stall", step, nth=2)
    with running(db, "COMMIT") as commit:
        emulator.wait_for(step, count=2)
        assert list(cluster.data_dir.glob("base/pgsql_tmp/*"))
        os.kill(db.info.backend_pid, signal.SIGKILL)
        assert isinstance(commit.exception(), psycopg.OperationalError)
    emulator.release()
    wait_until(lambda: "ready to accept connections" in cluster.log())
    wait_until(lambda: reconnect(connect))

    for table, partition in places:
        values = [value.strip() for _, value in emulator.rows(table, partition)]
        assert values == ["old"] * 8 or (values == ["new"] * 8 and step.endswith("commit"))
    assert list(cluster.data_dir.glob("base/pgsql_tmp/*")) == []
