"""Every wait ends at a cancel, and leaves nothing running."""

import os
import signal
import time
from pathlib import Path

import psycopg
import pytest

from suites.client.peers import dead_port
from support.background import running
from support.errors import raises
from support.process import run
from support.waiting import wait_until

# Seconds.  An interrupt takes some 20 ms, or half a second more if a job's stop goes unanswered.
PROMPTLY = 1

QUERY = "SELECT * FROM odps_query('odps', 'SELECT 1L') AS t(n bigint)"
JOB = "SELECT odps_execute('odps', 'CREATE TABLE made (id bigint)')"


def cancel_at(db, emulator, statement, op, count=1):
    with running(db, statement) as outcome:
        emulator.wait_for(op, count)
        db.cancel()
        with raises("57014"):
            outcome.result(PROMPTLY)


@pytest.mark.parametrize(
    ("kind", "op"),
    [
        ("stall", "table.get"),
        ("stall", "table.extended"),
        ("stall_body", "table.get"),
        ("stall", "tunnel.route"),
        ("stall", "download.create"),
        ("stall", "download.read"),
        ("stall_body", "download.read"),
    ],
)
def test_cancel_while_reading(db, table, emulator, kind, op):
    name = table()
    emulator.inject(kind, op)
    cancel_at(db, emulator, f"SELECT * FROM {name}", op)
    assert db.value(f"SELECT sum(id) FROM {name}") == 6


@pytest.mark.parametrize("op", ["table.list", "table.batch"])
def test_cancel_while_importing(db, table, emulator, op):
    emulator.inject("stall", op)
    cancel_at(db, emulator, "IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public", op)


@pytest.mark.parametrize("op", ["upload.create", "upload.block"])
def test_cancel_while_uploading(db, table, emulator, op):
    emulator.inject("stall", op)
    cancel_at(db, emulator, f"INSERT INTO {table()} VALUES (4)", op)
    assert emulator.partitions("t") == {"": 3}


def test_cancel_while_backing_off(db, table, emulator):
    emulator.inject("error", "table.get", code="Busy", status=429, headers={"Retry-After": "60"}, times=0)
    cancel_at(db, emulator, f"SELECT * FROM {table()}", "table.get")
    assert len(emulator.requests("table.get")) == 1


def assert_times_out(db, statement):
    db.execute("SET statement_timeout = '1s'")
    started = time.monotonic()
    with raises("57014", "statement timeout"):
        db.execute(statement)
    assert time.monotonic() - started < 1 + PROMPTLY
    db.execute("RESET statement_timeout")


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "stall", "op": "download.create"},
        {"kind": "stall_body", "op": "download.read"},
        {"kind": "error", "op": "download.read", "code": "SlotExceeded"},
    ],
    ids=["headers", "body", "back-off"],
)
def test_statement_timeout_while_reading(db, table, emulator, fault):
    name = table()
    emulator.inject(times=0, **fault)
    assert_times_out(db, f"SELECT * FROM {name}")
    emulator.clear_faults()
    assert db.value(f"SELECT sum(id) FROM {name}") == 6


def test_statement_timeout_while_a_job_runs(db, emulator):
    emulator.configure(job_delay=60)
    assert_times_out(db, QUERY)
    wait_until(lambda: emulator.jobs()[0].stop_requested)


def test_statement_timeout_while_connecting(db, table):
    with dead_port(listening=True) as port:
        name = table(odps_endpoint=f"https://127.0.0.1:{port}/api", connect_timeout="10min")
        assert_times_out(db, f"SELECT * FROM {name}")


def test_statement_timeout_while_a_name_is_looked_up(cluster, connect):
    library = cluster.scratch() / "slow_lookup.so"
    run("cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_lookup.c"))
    preloaded = cluster.postgres.server_environment().get("LD_PRELOAD", "")
    cluster.restart(env={"LD_PRELOAD": f"{preloaded} {library}"})
    try:
        db = connect()
        server = db.create_server("s", odps_endpoint="http://slow.invalid/api")
        assert_times_out(db, f"SELECT * FROM {db.foreign_table('t', 'id bigint', server=server)}")
    finally:
        cluster.restart()


def test_cancel_stops_the_job(db, emulator):
    emulator.configure(job_delay=60)
    cancel_at(db, emulator, JOB, "job.status")
    wait_until(lambda: emulator.jobs()[0].stop_requested)


@pytest.mark.parametrize(("statement", "warnings"), [(JOB, 1), (QUERY, 0)], ids=["write", "query"])
def test_a_stopped_write_is_said_to_be_in_doubt(db, emulator, statement, warnings):
    emulator.configure(job_delay=60)
    cancel_at(db, emulator, statement, "job.status")
    assert db.value("SELECT 1") == 1
    doubts = [notice for notice in db.notices if emulator.jobs()[0].id in notice.message]
    # On a machine too busy to answer the stop in time, the warning about that comes instead.
    assert [n.sqlstate for n in doubts] in (["08007"] * warnings, ["HV000"])


def test_cancel_stops_a_job_whose_submission_is_under_way(db, emulator):
    emulator.configure(job_delay=60)
    emulator.inject("stall", "job.submit")
    with running(db, JOB) as outcome:
        emulator.wait_for("job.submit")
        db.cancel()
        emulator.release()
        with raises("57014"):
            outcome.result(PROMPTLY)
    # On a machine too busy to answer within the abort's half second, the user is told instead.
    assert emulator.requests("job.stop") or "could not stop" in db.notices[-1].message


def test_a_job_that_cannot_be_stopped_is_named(db, emulator):
    emulator.configure(job_delay=60)
    emulator.inject("stall", "job.stop")
    cancel_at(db, emulator, JOB, "job.status")
    assert db.value("SELECT 1") == 1
    assert db.notices[-1].message == f"could not stop MaxCompute job {emulator.jobs()[0].id}"


def test_an_error_caught_in_a_subtransaction_stops_the_job(db, emulator):
    emulator.configure(job_delay=60)
    emulator.inject("error", "job.status", code="InvalidParameter")
    db.execute(f"DO $$ BEGIN PERFORM {QUERY[7:]}; EXCEPTION WHEN fdw_error THEN NULL; END $$")
    wait_until(lambda: emulator.jobs()[0].stop_requested)


def test_termination_stops_the_job(db, connect, emulator):
    emulator.configure(job_delay=60)
    victim = connect()
    with running(victim, JOB) as outcome:
        emulator.wait_for("job.status")
        db.execute("SELECT pg_terminate_backend(%s)", [victim.info.backend_pid])
        with raises("57P01"):
            outcome.result(PROMPTLY)
    wait_until(lambda: emulator.jobs()[0].stop_requested)


def test_postmaster_death_ends_the_backend_and_stops_the_job(db, emulator, cluster):
    emulator.configure(job_delay=60)
    with cluster.standby() as standby, type(db).open(port=standby.port) as victim:
        with running(victim, QUERY) as outcome:
            emulator.wait_for("job.status")
            postmaster = int((standby.data_dir / "postmaster.pid").read_text().split()[0])
            os.kill(postmaster, signal.SIGKILL)
            with pytest.raises(psycopg.OperationalError):
                outcome.result(PROMPTLY)
        wait_until(lambda: emulator.jobs()[0].stop_requested)


def test_failing_statements_leak_neither_memory_nor_descriptors(db, table, emulator):
    name = table()
    emulator.inject("error", "download.create", code="InvalidArgument", times=0)

    def after_failures(count):
        db.execute(
            f"DO $$ BEGIN FOR i IN 1..{count} LOOP BEGIN PERFORM id FROM {name};"
            " EXCEPTION WHEN fdw_error THEN NULL; END; END LOOP; END $$"
        )
        return (
            len(list(Path(f"/proc/{db.info.backend_pid}/fd").iterdir())),
            db.value("SELECT count(*) FROM pg_backend_memory_contexts WHERE name ~ 'odps'"),
        )

    after_failures(5)
    assert after_failures(5) == after_failures(200)
