"""Failures leave nothing behind in the backend."""

import socket

import psycopg
import pytest

from fuzz.module import install
from soak.footprint import footprint
from suites.commit.tables import make_table
from support.cluster import HOST
from support.installation import sanitizing

# Each statement, how it fails, and how many of a round's hundred are of that kind.
FAILURES = [
    ("SELECT * FROM missing", "42P01", 1),
    ("SELECT * FROM unreachable", "08001", 20),
    ("SELECT * FROM denied", "42501", 1),
    ("SELECT * FROM corrupt", "XX001", 1),
    ("SELECT 1 / (id - id) FROM plain", "22012", 1),
    ("SELECT * FROM keyed", "42501", 1),
    ("INSERT INTO plain VALUES (1, 'a')", "42501", 1),
    ("INSERT INTO keyed VALUES (1, 'a')", "42501", 1),
    ("INSERT INTO plain SELECT 1 / (3 - i), 'a' FROM generate_series(1, 3) i", "22012", 34),
    ("INSERT INTO keyed VALUES (1, 'a'), (NULL, 'b')", "23502", 25),
    ("UPDATE plain SET v = 'b'", "0A000", 14),
]


@pytest.fixture
def closed_port():
    """An endpoint that refuses connections: the port is ours, and we do not listen."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield f"http://{HOST}:{holder.getsockname()[1]}/api"


@pytest.fixture
def exact_heap(cluster):
    """glibc counts the freed chunks in its per-thread cache as in use, and that cache fills slowly."""
    cluster.restart(env={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"})
    yield
    cluster.restart()


def fail_a_hundred_times(db):
    for statement, sqlstate, times in FAILURES:
        for _ in range(times):
            with pytest.raises(psycopg.Error) as caught:
                db.execute(statement)
            assert caught.value.sqlstate == sqlstate, caught.value


def test_ten_thousand_failures_leave_memory_and_descriptors_flat(exact_heap, db, emulator, cluster, closed_port):
    for statement in install(cluster):
        db.execute(statement)
    server = db.create_server("s", retry_timeout="0")
    for name in ("plain", "denied", "corrupt", "keyed"):
        make_table(db, emulator, name, keyed=name == "keyed", server=server, compression="zstd")
        emulator.insert(name, [[1, "a"]])
    db.foreign_table("missing", "id bigint", server=server)
    nowhere = db.create_server("nowhere", odps_endpoint=closed_port, retry_timeout="0")
    db.foreign_table("unreachable", "id bigint", server=nowhere)

    emulator.configure(initiating_polls=0)
    emulator.inject("error", "download.create", match="denied", code="NoPermission", times=0)
    emulator.inject("flip", "download.read", match="corrupt", times=0)
    emulator.inject("error", "job.submit|upload.block|upsert.flush", code="NoPermission", times=0)

    for _ in range(5):
        fail_a_hundred_times(db)
    before, libraries_before = footprint(db), db.value("SELECT library_bytes()")
    for _ in range(100):
        fail_a_hundred_times(db)
    after, libraries_after = footprint(db), db.value("SELECT library_bytes()")

    assert after.descriptors <= before.descriptors + 2
    # The rarest failure has run a hundred times, so these notice a leak of a few hundred bytes in it.
    assert after.allocated_kb - before.allocated_kb < 32
    assert libraries_after - libraries_before < 16 * 1024
    # AddressSanitizer holds on to freed memory.
    assert after.private_kb - before.private_kb < 512 or sanitizing()
