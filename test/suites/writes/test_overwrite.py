"""DELETE by partition and TRUNCATE."""

import pytest

from suites.writes.tables import WRITE_REQUESTS, daily, keyed, plain, published, row_trigger, seen
from support.errors import raises

DAYS = {"a": [[1, "x"], [2, "x"]], "b": [[3, "x"]], "empty": []}
both_kinds = pytest.mark.parametrize("key", [False, True])


@both_kinds
def test_daily_reload_is_atomic_and_can_be_repeated(db, connect, emulator, key):
    daily(db, emulator, DAYS, key=key)
    other = connect()
    for deleted in (2, 1):
        before = seen(other)
        emulator.clear_log()
        with db.transaction():
            assert db.execute("DELETE FROM t WHERE ds = 'a'").rowcount == deleted
            assert emulator.requests("download.read") == []
            db.execute("INSERT INTO t VALUES (9, 'new', 'a')")
            assert seen(other) == before
        assert len(emulator.requests("upload.commit|upsert.commit")) == 1
        assert published(emulator) == [(3, "x", "b"), (9, "new", "a")]


def test_first_load_of_a_day(db, emulator):
    daily(db, emulator, DAYS)
    with db.transaction():
        assert db.execute("DELETE FROM t WHERE ds = 'c'").rowcount == 0
        db.execute("INSERT INTO t VALUES (9, 'new', 'c')")
    assert emulator.partitions("t") == {"ds=a": 2, "ds=b": 1, "ds=empty": 0, "ds=c": 1}


@pytest.mark.parametrize(
    "clause",
    [
        "WHERE ds < 'b'",
        "WHERE upper(ds) = 'A'",
        "WHERE ds = (SELECT min(day) FROM days)",
        "WHERE ds IN (SELECT day FROM days)",
        "USING days WHERE ds = day",
        "WHERE (SELECT ds = min(day) FROM days)",
        "WHERE ds = (SELECT day FROM days ORDER BY random() LIMIT 1)",
    ],
)
def test_any_condition_on_partition_columns(db, emulator, clause):
    daily(db, emulator, DAYS)
    db.execute("CREATE TABLE days AS SELECT 'a' AS day FROM generate_series(1, 2)")
    with db.transaction():
        db.execute("INSERT INTO t VALUES (7, 'pending', 'a'), (8, 'pending', 'b')")
        assert db.execute(f"DELETE FROM t {clause}").rowcount == 3
        assert db.execute(f"DELETE FROM t {clause}").rowcount == 0
    assert published(emulator) == [(3, "x", "b"), (8, "pending", "b")]


def test_delete_and_insert_in_one_statement(db, emulator):
    daily(db, emulator, DAYS)
    with db.transaction():
        db.execute("INSERT INTO t VALUES (7, 'earlier', 'a')")
        db.execute("WITH d AS (DELETE FROM t WHERE ds = 'a') INSERT INTO t SELECT id, 'again', ds FROM t WHERE id = 1")
    assert published(emulator) == [(1, "again", "a"), (3, "x", "b")]


def test_rollback_to_restores_the_partition(db, emulator):
    daily(db, emulator, DAYS)
    with db.transaction():
        db.execute("INSERT INTO t VALUES (7, 'kept', 'a')")
        db.execute("SAVEPOINT s; TRUNCATE t; INSERT INTO t VALUES (8, 'undone', 'a'); ROLLBACK TO s")
    assert [row[0] for row in published(emulator)] == [1, 2, 3, 7]
    assert [session.overwrite for session in emulator.sessions("upload")] == [False]


@both_kinds
def test_truncate_takes_pending_rows_and_spares_later_ones(db, emulator, key):
    daily(db, emulator, DAYS, key=key)
    db.execute("ALTER FOREIGN TABLE t OPTIONS (DROP allow_full_scan)")
    db.execute("INSERT INTO t VALUES (7, '', 'c'); TRUNCATE t; INSERT INTO t VALUES (1, 'later', 'a')")
    assert published(emulator) == [(1, "later", "a")]


@both_kinds
@pytest.mark.parametrize("statement", ["TRUNCATE day", "DELETE FROM day"])
def test_only_the_partitions_of_the_foreign_table_go(db, emulator, key, statement):
    daily(db, emulator, DAYS, key=key)
    db.foreign_table("day", "id bigint", table="t", partition="ds=a")
    db.execute(f"INSERT INTO t VALUES (7, '', 'a'), (8, '', 'c'); {statement}")
    assert published(emulator) == [(3, "x", "b"), (8, "", "c")]


@pytest.mark.parametrize("create", [plain, keyed])
@pytest.mark.parametrize("statement", ["TRUNCATE t", "DELETE FROM t"])
def test_unpartitioned_table(db, emulator, create, statement):
    create(db, emulator, [[1, 1, "a"], [2, 2, "b"]])
    with db.transaction():
        db.execute(statement)
        assert db.value("SELECT count(*) FROM t") == 0
        assert len(published(emulator)) == 2
    assert published(emulator) == []


@pytest.mark.parametrize(
    ("clause", "detail"),
    [
        ("WHERE ds = 'a' AND id = 1", 'Column "id"'),
        ("WHERE ds = 'a' OR v = ''", 'Column "v"'),
        ("USING generate_series(1, 2) g WHERE id = g", 'Column "id"'),
        ("WHERE EXISTS (SELECT FROM generate_series(1, 2) g WHERE g > id OFFSET 0)", 'Column "id"'),
        ("WHERE t::text > ''", "whole-row"),
        ("WHERE ds = 'a' AND random() < 0.5", "volatile"),
        ("WHERE (SELECT ds = 'a' AND random() < 0.5)", "volatile"),
        ("WHERE (SELECT (SELECT ds = 'a' AND random() < 0.5) OFFSET 0)", "volatile"),
        ("WHERE ds IN (SELECT ds WHERE random() < 0.5 OFFSET 0)", "volatile"),
        ("WHERE ds IN (SELECT unnest FROM unnest(ARRAY[ds || random()]))", "volatile"),
        ("WHERE ds IN (SELECT * FROM unnest(ARRAY[(SELECT ds WHERE random() < 0.5)]))", "volatile"),
        ("WHERE (ds, 1) IN (VALUES (ds, round(random())), (ds, 2))", "volatile"),
        ("WHERE ds = 'a' RETURNING 1", "RETURNING"),
    ],
)
def test_single_rows_of_a_keyless_table_are_refused(db, emulator, clause, detail):
    daily(db, emulator, DAYS)
    with raises("0A000", "no primary key", detail=detail, hint="partition columns alone"):
        db.execute(f"DELETE FROM t {clause}")
    assert emulator.requests(f"{WRITE_REQUESTS}|download.*|job.*") == []


def test_hidden_conditions_and_triggers_are_refused(db, emulator):
    daily(db, emulator, DAYS)
    db.execute("CREATE VIEW one WITH (security_barrier) AS SELECT ds FROM t WHERE id = 1")
    with raises("0A000", detail='Column "id"'):
        db.execute("DELETE FROM one WHERE ds = 'a'")
    db.execute("CREATE VIEW sample WITH (security_barrier) AS SELECT ds FROM t WHERE random() < 0.5")
    with raises("0A000", detail="volatile"):
        db.execute("DELETE FROM sample")
    row_trigger(db, "AFTER DELETE", "RETURN NULL;")
    with raises("0A000", detail="row triggers"):
        db.execute("DELETE FROM t WHERE ds = 'a'")


@pytest.mark.parametrize("statement", ["TRUNCATE t", "DELETE FROM t"])
def test_tables_that_cannot_be_overwritten(db, emulator, statement):
    plain(db, emulator, [[1, 1, "a"]])
    emulator.override("t", HasRowAccessPolicy=True)
    with raises("0A000", detail="row policy", hint="odps_execute"):
        db.execute(statement)
    emulator.sql("DROP TABLE t; CREATE TABLE t (id bigint, n bigint, v string) TBLPROPERTIES ('transactional'='true')")
    with raises("0A000", detail="transactional", hint="odps_execute"):
        db.execute(statement)


@both_kinds
@pytest.mark.parametrize("statement", ["TRUNCATE t", "DELETE FROM t WHERE hh = 8", "DELETE FROM hour"])
def test_partition_that_its_rows_do_not_name(db, emulator, key, statement):
    """The change would go to hh=8, and leave the rows."""
    emulator.create_tables("t", "id bigint", "hh bigint", ["id"] if key else [])
    emulator.insert("t", [[1]], partitions=["hh=08", "hh=10"])
    db.foreign_table("t", "id bigint, hh bigint", allow_full_scan=True)
    db.foreign_table("hour", "id bigint", table="t", partition="hh=08")
    with raises("0A000", 'key "hh" is "08"', hint="odps_execute"):
        db.execute(statement)
    db.execute("DELETE FROM t WHERE hh > 9")
    assert emulator.partitions("t") == {"hh=08": 1, "hh=10": 0}


def test_cold_partition_is_deleted_through_its_local_parent(db, emulator):
    daily(db, emulator, DAYS)
    db.execute(
        """CREATE TABLE everything (id bigint, v text, ds text) PARTITION BY RANGE (ds);
        CREATE TABLE hot PARTITION OF everything DEFAULT;
        ALTER TABLE everything ATTACH PARTITION t FOR VALUES FROM ('a') TO ('f');
        INSERT INTO everything VALUES (9, 'x', 'z')"""
    )
    with raises("0A000", detail='Column "id"'):
        db.execute("DELETE FROM everything WHERE id = 1")
    assert db.execute("DELETE FROM everything WHERE ds <> 'b'").rowcount == 3
    assert seen(db, "everything") == [(3, "x", "b")]
    db.execute("TRUNCATE everything")
    assert published(emulator) == []
