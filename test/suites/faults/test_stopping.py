"""Cancel and termination at every wait of every operation, and postmaster death at each kind of wait."""

import os
import signal
from contextlib import ExitStack

import psycopg
import pytest

from suites.commit.tables import make_table
from suites.faults.operations import OPERATIONS, Stage
from support.background import running
from support.cluster import Cluster
from support.database import Database

# Seconds.  An interrupt takes some 30 ms, or half a second more if the abort waits for an answer.
PROMPTLY = 1

WAITS = {
    "headers": {"kind": "stall"},
    "body": {"kind": "stall_body"},
    "back-off": {"kind": "error", "code": "SlotExceeded"},
}


def cancel_at(stage, worker, name):
    """The error with which the operation ends if it is cancelled at that request."""
    with running(worker, stage.statement) as run:
        stage.emulator.wait_for(name)
        stage.db.execute("SELECT pg_cancel_backend(%s)", [worker.info.backend_pid])
        try:
            return run.exception(timeout=PROMPTLY)
        finally:
            stage.emulator.clear_faults()


def interruptible_requests(stage):
    return [name for name in dict(stage.requests()) if not name.endswith("commit")]


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("wait", WAITS)
def test_cancel_works_at_every_wait_but_the_commit(db, connect, emulator, operation, wait):
    stage, worker = Stage(db, emulator, operation), connect()
    for name in interruptible_requests(stage):
        stage.reset()
        emulator.inject(op=name, times=0, **WAITS[wait])
        assert cancel_at(stage, worker, name).sqlstate == "57014", name
        stage.check(committed=False)
    stage.reset()
    stage.run(worker)
    stage.check(committed=True)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_termination_ends_the_backend_at_every_wait_but_the_commit(db, connect, emulator, operation):
    stage = Stage(db, emulator, operation)
    for name in interruptible_requests(stage):
        stage.reset()
        emulator.inject("stall", name, times=0)
        worker = connect()
        pid = worker.info.backend_pid
        with running(worker, stage.statement) as run:
            emulator.wait_for(name)
            # This waits for the process to be gone; its client is told earlier, before the abort's requests.
            assert db.value("SELECT pg_terminate_backend(%s, %s)", [pid, PROMPTLY * 1000]), name
            assert run.exception().sqlstate == "57P01", name
        emulator.clear_faults()
        stage.check(committed=False)


def test_postmaster_death_ends_every_wait(emulator, cluster):
    waits = {
        "download.read": "SELECT * FROM t",
        "job.status": "SELECT * FROM k",
        "table.list": "IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public",
        "upsert.create": "INSERT INTO busy VALUES (1, 'a')",
        "upsert.flush": "INSERT INTO k VALUES (1, 'a')",
        "upload.commit": "INSERT INTO t VALUES (1, 'a')",
    }
    doomed = Cluster.create(cluster.scratch(), cluster.postgres)
    cluster.postgres.install_extension(doomed.tree)
    with doomed.running(), ExitStack() as stack:
        db = stack.enter_context(Database.open(port=doomed.port, dbname="postgres"))
        db.create_extension()
        make_table(db, emulator)
        make_table(db, emulator, "k", keyed=True)
        emulator.insert("t", [[1, "a"]])
        make_table(db, emulator, "busy", keyed=True)
        emulator.inject("error", "upsert.create", match="busy", code="SlotExceeded", times=0)
        emulator.inject("stall", "|".join(waits.keys() - {"upsert.create"}), times=0)

        futures = []
        for name, statement in waits.items():
            worker = Database.open(port=doomed.port, dbname="postgres")
            stack.callback(worker.close)
            futures.append(stack.enter_context(running(worker, statement)))
            emulator.wait_for(name)
        os.kill(int((doomed.data_dir / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        for future in futures:
            assert isinstance(future.exception(timeout=PROMPTLY), psycopg.OperationalError)
