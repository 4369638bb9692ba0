"""Parallel workers share the leader's sessions."""

import json

import pytest

from support.errors import raises

SUM = "SELECT count(*), sum(id), sum(n) FROM t WHERE n > 0"


@pytest.fixture
def table(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="n int")
    emulator.insert("t", [[i] for i in range(20000)], partitions=["n=1", "n=2", "n=3"])
    emulator.override("t", PartitionRecordCount=10**7)
    db.foreign_table("t", "id bigint, n int", pushdown="never")
    db.execute("""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                  SET min_parallel_table_scan_size = 0; SET max_parallel_workers_per_gather = 2""")
    assert "Parallel Foreign Scan" in db.explain(SUM)


@pytest.mark.parametrize("leader", ["on", "off"])
def test_every_row_once_from_one_snapshot(db, emulator, table, leader):
    db.execute(f"SET parallel_leader_participation = {leader}")
    assert db.row(SUM) == (60000, 3 * sum(range(20000)), 120000)
    assert len(emulator.requests("download.create")) == 3
    assert sum(read.rows for read in emulator.requests("download.read")) == 60000


def test_nothing_to_read(db, table):
    assert db.value("SELECT count(id) FROM t WHERE n > (SELECT 5)") == 0


def test_a_refused_download_is_one_job_for_all(db, emulator, table):
    emulator.inject("error", "download.create", code="MethodNotAllowed", times=0)
    db.execute("SET parallel_leader_participation = off")
    assert db.row(SUM) == (60000, 3 * sum(range(20000)), 120000)
    assert len(emulator.jobs()) == 1


def test_rescan_of_a_gather(db, emulator, table):
    db.execute("SET enable_material = off")
    query = f"SELECT total FROM ({SUM}) s (total) RIGHT JOIN (VALUES (1), (2), (3)) v (x) ON true"
    assert db.column(query) == [60000] * 3
    assert len(emulator.requests("download.create")) == 3


@pytest.mark.parametrize(
    ("query", "exact"),
    [
        (SUM, True),
        (f"SELECT total FROM ({SUM}) s (total) RIGHT JOIN (VALUES (1), (2)) v (x) ON true", True),
        ("SELECT id FROM t WHERE n > 0 AND id >= 0 LIMIT 30000", False),
    ],
    ids=["to the end", "rescanned", "stopped early"],
)
def test_explain_counts_the_workers_requests(db, emulator, table, query, exact):
    db.execute("SET parallel_leader_participation = off; SET enable_material = off")
    (node,) = db.column(
        """SELECT jsonb_path_query(%s::jsonb, 'strict $.** ? (exists (@."Route"))')""",
        [json.dumps(db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}"))],
    )
    assert (node["Parallel Aware"], node["Partitions Read"], node["Sessions"]) == (True, 3, 3)
    tunnel = emulator.requests("download.*")
    assert node["Requests"] >= len(tunnel)
    assert node["Bytes Received"] >= (sum(request.bytes_out for request in tunnel) if exact else 30000)


@pytest.mark.parametrize(
    "source", ["t WHERE n = 4", "odps_partitions('t')", "odps_query('odps', 'SELECT id FROM t') q (id int)"]
)
def test_a_function_in_a_worker_cannot_miss_pending_writes(db, table, source):
    db.execute(f"""
        CREATE FUNCTION peek(int) RETURNS bigint PARALLEL SAFE STABLE LANGUAGE plpgsql
            AS $$ BEGIN RETURN (SELECT count(*) FROM {source}); END $$;
        CREATE TABLE local AS SELECT 1 AS x;
        SET parallel_leader_participation = off""")
    db.execute("BEGIN; INSERT INTO t VALUES (1, 4)")
    with raises("25000", "parallel worker", hint="PARALLEL RESTRICTED"):
        db.execute("SELECT * FROM local WHERE peek(x) = 1")
