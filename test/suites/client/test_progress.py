"""What another connection sees of long work."""

import pytest

from support.background import running
from support.waiting import wait_until

PROGRESS = 'SELECT "table"::text, phase, rows_total, instance_id FROM odps_stat_progress WHERE pid = %s'


def shown(db, worker):
    return db.rows(PROGRESS, [worker.info.backend_pid])


def assert_waits_for(db, worker, event):
    expected = ("Extension", event if db.info.server_version >= 170000 else "Extension")
    waiting = "SELECT wait_event_type, wait_event FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: db.row(waiting, [worker.info.backend_pid]) == expected)


def test_a_job_shows_its_instance(db, connect, emulator):
    emulator.configure(job_delay=60)
    worker = connect()
    with running(worker, "SELECT odps_execute('odps', 'CREATE TABLE made (id bigint)')"):
        emulator.wait_for("job.status")
        assert shown(db, worker) == [(None, "running job", None, emulator.jobs()[0].id)]
        assert_waits_for(db, worker, "OdpsJob")
    wait_until(lambda: shown(db, worker) == [])


@pytest.mark.parametrize(
    ("statement", "op", "phase", "total", "event"),
    [
        ("SELECT * FROM {}", "download.read", "downloading", 3, "OdpsDownload"),
        ("INSERT INTO {} VALUES (4), (5)", "upload.block", "uploading", 2, "OdpsUpload"),
        ("INSERT INTO {} VALUES (4), (5)", "upload.commit", "committing", 2, "OdpsCommit"),
    ],
)
def test_a_transfer_shows_until_it_ends(db, connect, table, emulator, statement, op, phase, total, event):
    name, worker = table(), connect()
    emulator.inject("stall", op)
    with running(worker, statement.format(name)) as outcome:
        emulator.wait_for(op)
        assert shown(db, worker) == [(name, phase, total, None)]
        assert_waits_for(db, worker, event)
        emulator.release()
        outcome.result()
    assert shown(db, worker) == []


@pytest.mark.parametrize(("op", "event"), [("table.get", "OdpsMetadata"), ("download.create", "OdpsSession")])
def test_the_waits_before_a_transfer_are_named(db, connect, table, emulator, op, event):
    name, worker = table(), connect()
    emulator.inject("stall", op)
    with running(worker, f"SELECT * FROM {name}"):
        emulator.wait_for(op)
        assert_waits_for(db, worker, event)


@pytest.mark.parametrize("columns", ["*", "count(*)"])
def test_a_scan_shows_while_its_session_opens(db, connect, table, emulator, columns):
    name, worker = table(pushdown="never"), connect()
    emulator.inject("stall", "download.create")
    worker.execute("BEGIN")
    with running(worker, f"SELECT {columns} FROM {name}") as outcome:
        emulator.wait_for("download.create")
        assert shown(db, worker) == [(name, "opening sessions", None, None)]
        emulator.release()
        outcome.result()
    assert shown(db, worker) == []


def test_a_write_shows_the_rows_that_it_has_journaled(db, connect, table):
    name, worker = table(), connect()
    db.execute("SELECT pg_advisory_lock(1)")
    held = "SELECT g FROM generate_series(1, 100000) AS g WHERE g < 100000 OR pg_advisory_lock(1) IS NULL"
    counts = 'SELECT "table"::text, phase FROM odps_stat_progress WHERE rows_done BETWEEN 90000 AND 100000'
    with running(worker, f"INSERT INTO {name} {held}"):
        assert wait_until(lambda: db.rows(counts)) == [(name, "journaling")]


def test_copy_keeps_its_own_progress(db, connect, table, emulator, cluster):
    name, worker = table(), connect()
    emulator.inject("stall", "download.read")
    with running(worker, f"COPY (SELECT * FROM {name}) TO '{cluster.scratch()}/out'"):
        emulator.wait_for("download.read")
        assert shown(db, worker) == [(name, "downloading", 3, None)]
        copying = "SELECT command, tuples_processed FROM pg_stat_progress_copy"
        assert db.rows(copying) == [("COPY TO", 0)]


def test_details_are_visible_as_in_pg_stat_activity(db, connect, role, table, emulator):
    name, worker, other = table(), connect(), role()
    emulator.inject("stall", "download.read")
    with running(worker, f"SELECT * FROM {name}"):
        emulator.wait_for("download.read")
        assert shown(connect(user=other), worker) == [(None, None, None, None)]
        db.execute(f"GRANT pg_read_all_stats TO {other}")
        assert shown(connect(user=other), worker) == [(name, "downloading", 3, None)]
