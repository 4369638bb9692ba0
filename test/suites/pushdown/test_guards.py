"""Sending more of a query neither trips a guard that it would have passed, nor gets it past one."""

import pytest

from support.errors import raises


@pytest.fixture
def tables(db, emulator):
    db.execute("ALTER SERVER odps OPTIONS (pushdown 'always')")
    emulator.create_tables("days", "id bigint", partitioned_by="n bigint")
    emulator.insert("days", [[1], [2]], partitions=["n=1", "n=2", "n=3"])
    emulator.create_tables("t", "id bigint")
    emulator.insert("t", [[1], [2], [4]])
    db.foreign_table("days", "id bigint, n bigint")
    db.foreign_table("t", "id bigint")


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("SELECT count(*) FROM (SELECT * FROM days LIMIT 4) s", 4),
        ("SELECT count(*) FROM t JOIN (SELECT * FROM days LIMIT 9) s USING (id)", 6),
        ("SELECT count(*) FROM t WHERE id NOT IN (SELECT id FROM days LIMIT 9)", 1),
        ("SELECT count(*) FROM t WHERE id <= (SELECT max(id) FROM days WHERE n = t.id)", 2),
    ],
)
def test_a_scan_that_stops_or_prunes_is_not_made_a_full_scan(db, emulator, tables, query, answer):
    assert db.value(query) == answer
    db.execute("ALTER FOREIGN TABLE days OPTIONS (allow_full_scan 'true', max_scan_size '1GB')")
    assert db.value(query) == answer
    assert emulator.jobs()[-1].rows == 1
    earlier = len(emulator.jobs())
    emulator.override("days", size=2**31)
    db.execute("ALTER SERVER odps OPTIONS (streams '2')")  # forgets the cached size
    assert db.value(query) == answer
    assert not any("days" in job.sql for job in emulator.jobs()[earlier:])


def test_a_bare_limit_over_many_partitions_starts_no_job(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string, n int")
    emulator.insert("t", [[1]], partitions=[f"ds=a,n={n}" for n in range(151)])
    db.foreign_table("t", "id bigint", partition="ds=a")
    assert db.column("SELECT id FROM t LIMIT 1") == [1]
    assert emulator.jobs() == []


def test_a_view_does_not_borrow_a_tables_leave_to_scan_in_full(db, emulator, tables):
    emulator.sql("CREATE VIEW w AS SELECT id FROM days;")
    db.foreign_table("w", "id bigint")
    db.execute("ALTER FOREIGN TABLE days OPTIONS (allow_full_scan 'true')")
    for query in ("SELECT count(*) FROM w", "SELECT count(*) FROM days JOIN w USING (id)"):
        with raises("42000", "full scan"):
            db.execute(query)
    db.execute("ALTER FOREIGN TABLE w OPTIONS (allow_full_scan 'true')")
    assert db.value("SELECT count(*) FROM days JOIN w USING (id)") == 18
    assert emulator.jobs()[-1].rows == 1
