"""With pushdown 'auto', size decides between a download and a job."""

import pytest

SMALL = {"size": 100_000, "recordNum": 5_000}
LARGE = {"size": 20 * 2**30, "recordNum": 10**9}


def declare(db, emulator, name, metadata, **options):
    emulator.create_tables(name, "id bigint, v int, note string")
    emulator.insert(name, [[n, n % 3, "x"] for n in range(10)])
    emulator.override(name, **metadata)
    db.foreign_table(name, "id bigint, v int, note text", **options)


def estimate(db, query):
    return db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]


@pytest.mark.parametrize(
    ("query", "job_when_large"),
    [
        ("SELECT * FROM t WHERE id = 7", True),
        ("SELECT v, sum(id) FROM t GROUP BY v", True),
        ("SELECT * FROM t ORDER BY id LIMIT 3", True),
        ("SELECT count(*) FROM t a JOIN t b USING (id)", True),
        ("SELECT * FROM t WHERE id = ANY (ARRAY(SELECT generate_series(1, 3)))", True),
        ("SELECT * FROM t", False),
        ("SELECT * FROM t WHERE note IS NOT NULL", False),
        ("SELECT * FROM t LIMIT 3", False),
    ],
)
@pytest.mark.parametrize("large", [False, True])
def test_a_job_is_started_only_where_it_saves_time(db, emulator, query, job_when_large, large):
    declare(db, emulator, "t", LARGE if large else SMALL)
    reason = "job is estimated to be faster" if large and job_when_large else "download is estimated to be faster"
    assert reason in db.explain(query)
    assert emulator.jobs() == []
    assert db.rows(query)
    assert len(emulator.jobs()) == (large and job_when_large)


def test_never_sends_nothing_and_the_table_option_wins(db, emulator):
    db.execute("ALTER SERVER odps OPTIONS (pushdown 'always')")
    declare(db, emulator, "t", LARGE, pushdown="never")
    declare(db, emulator, "u", SMALL)
    assert db.value("SELECT count(*) FROM t JOIN u USING (id) WHERE t.v = 0") == 4
    assert emulator.jobs() == []


def test_tables_of_two_servers_are_joined_locally(db, emulator):
    db.create_server("other")
    declare(db, emulator, "t", SMALL, pushdown="always")
    declare(db, emulator, "u", SMALL, pushdown="always", server="other")
    assert db.value("SELECT count(*) FROM t WHERE id >= (SELECT max(id) FROM u)") == 1
    assert len(emulator.jobs()) == 2


def test_a_table_that_needs_a_job_anyway_sends_its_aggregate(db, emulator):
    emulator.create_tables("k", "id bigint, v int", primary_key=["id"])
    emulator.insert("k", [[n, n] for n in range(10)])
    db.foreign_table("k", "id bigint, v int")
    assert db.value("SELECT sum(v) FROM k") == 45
    assert [job.rows for job in emulator.jobs()] == [1]


@pytest.mark.parametrize("pushdown", ["auto", "always"])
def test_a_name_that_sql_cannot_hold_is_read_by_a_download(db, emulator, pushdown):
    emulator.create_tables("t", "id bigint, `${v}` int, s struct<`${f}`:int>")
    emulator.insert("t", [[1, 10, [100]], [2, 20, [200]]])
    db.execute('CREATE TYPE s AS ("${f}" int)')
    db.foreign_table("t", 'id bigint, "${v}" int, s s', pushdown=pushdown)
    assert db.rows('SELECT "${v}" FROM t WHERE id = 2') == [(20,)]
    assert db.rows('SELECT id FROM t WHERE (s)."${f}" = 100') == [(1,)]
    assert emulator.jobs() == []


def test_rows_and_width_come_from_metadata(db, emulator):
    declare(db, emulator, "t", {"size": 10**9, "recordNum": 10**6})
    plan = estimate(db, "SELECT * FROM t")
    assert (plan["Plan Rows"], plan["Plan Width"]) == (10**6, 1000)


def test_pruning_counts_in_the_estimate_which_is_cached(db, emulator):
    emulator.create_tables("p", "id bigint", partitioned_by="ds string")
    emulator.insert("p", [[n] for n in range(10)], ["ds=1", "ds=2"])
    emulator.insert("p", [[n] for n in range(70)], "ds=3")
    db.foreign_table("p", "id bigint, ds text")
    assert estimate(db, "SELECT * FROM p WHERE ds = '3'")["Plan Rows"] == 70
    emulator.clear_log()
    assert estimate(db, "SELECT * FROM p WHERE ds < '3'")["Plan Rows"] == 20
    first = len(emulator.requests("partition.list"))
    estimate(db, "SELECT * FROM p WHERE ds < '3'")
    assert len(emulator.requests("partition.list")) - first < first


def test_foreign_partitions_of_a_local_table_aggregate_remotely(db, emulator):
    declare(db, emulator, "cold", LARGE)
    db.execute(
        "CREATE TABLE whole (id bigint, v int, note text) PARTITION BY RANGE (id);"
        "ALTER TABLE whole ATTACH PARTITION cold FOR VALUES FROM (0) TO (10);"
        "CREATE TABLE hot PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (10, 5, 'y');"
        "SET enable_partitionwise_aggregate = on"
    )
    assert db.rows("SELECT id, sum(v) FROM whole WHERE id > 7 GROUP BY id ORDER BY id") == [(8, 2), (9, 0), (10, 5)]
    assert "GROUP BY" in emulator.jobs()[0].sql
