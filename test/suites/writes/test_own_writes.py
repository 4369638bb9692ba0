"""A transaction sees its own writes, can take them back, and shows them to nobody else."""

import re
from pathlib import Path

import psycopg
import pytest

from suites.writes.tables import WRITE_REQUESTS, daily, keyed, plain, published, row_trigger, seen
from support.errors import raises
from support.installation import sanitizing
from support.process import run, server_identity

both_kinds = pytest.mark.parametrize("create", [plain, keyed])


def fill(first, last):
    """Enough of these rows fill several chunks."""
    return f"INSERT INTO t SELECT i, i, repeat(md5(i::text), 3) FROM generate_series({first}, {last}) i"


def ids(db):
    return db.column("SELECT id FROM t ORDER BY id")


@both_kinds
def test_only_the_writer_sees_them_until_commit(db, connect, emulator, create):
    create(db, emulator, [[1, 1, "a"]])
    db.create_server("second")
    db.foreign_table("alias", "v text, id bigint", server="second", table="T", project="demo")
    other = connect()
    with db.transaction():
        db.execute("INSERT INTO t VALUES (2, 2, 'b')")
        assert seen(db, "alias") == [("a", 1), ("b", 2)]
        assert ids(other) == [1]
        assert emulator.requests(WRITE_REQUESTS) == []
    assert ids(other) == [1, 2]


@both_kinds
def test_rolled_back_writes_leave_nothing(db, emulator, create):
    create(db, emulator)
    db.execute(f"BEGIN; {fill(1, 5000)}; ROLLBACK")
    db.execute(f"BEGIN; SAVEPOINT s; {fill(1, 5000)}; ROLLBACK TO s; COMMIT")
    assert emulator.requests(WRITE_REQUESTS) == []
    assert db.value("SELECT count(*) FROM pg_ls_tmpdir()") == 0


@pytest.mark.parametrize("compression", ["lz4", "zstd", "zlib", "none"])
def test_savepoints_inside_and_across_chunks(db, emulator, compression):
    plain(db, emulator, compression=compression)
    expected = [*range(1, 21), *range(9001, 12001)]
    with db.transaction():
        db.execute(f"{fill(1, 10)}; SAVEPOINT a; {fill(11, 20)}; SAVEPOINT b; {fill(21, 30)}; SAVEPOINT c")
        db.execute(f"{fill(31, 6000)}; RELEASE c; ROLLBACK TO b; {fill(6001, 9000)}; ROLLBACK TO b")
        db.execute(f"{fill(9001, 12000)}; RELEASE a")
        assert ids(db) == expected
    assert [row[0] for row in published(emulator)] == expected


@both_kinds
def test_exception_blocks(db, emulator, create):
    create(db, emulator)
    db.execute(
        """DO $$ BEGIN FOR i IN 1..6000 LOOP
            BEGIN
                INSERT INTO t VALUES (i, i, repeat('x', 100));
                PERFORM 1 / (i % 3);
            EXCEPTION WHEN division_by_zero THEN END;
        END LOOP; END $$"""
    )
    assert [row[0] for row in published(emulator)] == [i for i in range(1, 6001) if i % 3]


def test_procedure_that_commits_and_rolls_back(db, emulator):
    keyed(db, emulator)
    db.execute(
        """DO $$ BEGIN FOR i IN 1..4 LOOP
            INSERT INTO t VALUES (i, 0, ''); UPDATE t SET n = n + 1;
            IF i % 2 = 1 THEN COMMIT; ELSE ROLLBACK; END IF;
        END LOOP; END $$"""
    )
    assert published(emulator) == [(1, 2, ""), (3, 1, "")]


@both_kinds
def test_cursor_keeps_its_view_while_the_journal_grows(db, emulator, create):
    create(db, emulator, [[0, 0, ""]])
    db.foreign_table("alias", "id bigint", table="t")
    with db.transaction():
        db.execute(f"{fill(1, 3000)}; DECLARE begun CURSOR FOR SELECT id FROM t")
        db.execute("DECLARE fresh CURSOR FOR SELECT id FROM t")
        first = db.column("FETCH 10 begun")
        db.execute(f"SAVEPOINT s; {fill(3001, 6000)}; ROLLBACK TO s; {fill(6001, 9000)}; TRUNCATE alias")
        assert sorted(first + db.column("FETCH ALL begun")) == list(range(3001))
        assert sorted(db.column("FETCH ALL fresh")) == list(range(3001))
        assert ids(db) == []


def test_cursor_that_a_statement_opened_never_shows_a_key_twice(db, emulator):
    """The rest of the statement writes under a command id that the cursor can see."""
    keyed(db, emulator, [[i, 0, "old"] for i in range(1, 4)])
    body = "IF new.id = 2 THEN EXECUTE 'DECLARE c CURSOR FOR SELECT id FROM t'; EXECUTE 'FETCH c' INTO new.n; END IF;"
    row_trigger(db, "BEFORE INSERT", f"{body} RETURN new;")
    with db.transaction():
        fetched = db.column("INSERT INTO t SELECT i, NULL, 'new' FROM generate_series(1, 3) i RETURNING n")[1]
        assert sorted([fetched, *db.column("FETCH ALL c")]) == [1, 2, 3]


def test_cursor_declared_before_the_first_write(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    db.execute("ALTER FOREIGN TABLE t OPTIONS (pushdown 'always')")
    with db.transaction():
        db.execute("DECLARE c CURSOR FOR SELECT count(*) FROM t; INSERT INTO t VALUES (2, 2, 'b')")
        assert db.value("FETCH c") == 1


def test_held_cursor_outlives_the_commit(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    with db.transaction():
        db.execute("UPDATE t SET n = 2; DECLARE c CURSOR WITH HOLD FOR TABLE t; DELETE FROM t")
    assert db.rows("FETCH ALL c") == [(1, 2, "a")]


@both_kinds
def test_insert_from_itself_ends(db, emulator, create):
    create(db, emulator, [[0, 0, ""]])
    with db.transaction():
        db.execute(fill(1, 4999))
        assert db.execute("INSERT INTO t SELECT id + 5000, n, v FROM t").rowcount == 5000
    assert emulator.partitions("t") == {"": 10000}


@both_kinds
def test_trigger_sees_earlier_rows_of_its_statement(db, emulator, create):
    create(db, emulator)
    row_trigger(db, "BEFORE INSERT", "new.n = (SELECT count(*) FROM t); RETURN new;")
    db.execute("INSERT INTO t VALUES (1, NULL, ''), (2, NULL, ''), (3, NULL, '')")
    assert published(emulator) == [(1, 0, ""), (2, 1, ""), (3, 2, "")]


def test_keys_with_one_version_mix_with_keys_that_have_several(db, emulator):
    keyed(db, emulator, [[i, 0, "remote"] for i in range(0, 9000, 2)], partial=True)
    db.execute("ALTER FOREIGN TABLE t ADD gone boolean OPTIONS (delete_flag 'true')")
    with db.transaction():
        db.execute(
            """INSERT INTO t SELECT i, 1, 'whole' FROM generate_series(0, 8999, 3) i;
            INSERT INTO t (id, gone) SELECT i, true FROM generate_series(0, 8999, 5) i;
            INSERT INTO t (id, n) SELECT i, 2 FROM generate_series(0, 8999, 7) i"""
        )
        before_commit = db.rows("SELECT id, n, v FROM t ORDER BY id")
    assert [row[0] for row in before_commit] == [
        i for i in range(9000) if i % 7 == 0 or (i % 5 and (i % 2 == 0 or i % 3 == 0))
    ]
    assert before_commit == published(emulator)


def test_new_partitions_are_listed_and_pruned(db, emulator):
    daily(db, emulator, {"a": [[1, "x"]]})
    db.foreign_table("day", "id bigint", table="t", partition="ds=b")
    with db.transaction():
        db.execute("INSERT INTO t VALUES (2, 'x', 'b'), (3, 'x', 'c')")
        assert db.column("SELECT id FROM t WHERE ds < 'c' ORDER BY 1") == [1, 2]
        assert seen(db, "day") == [(2,)]
        assert db.value("SELECT id FROM t WHERE ds = odps_max_partition('t')") == 3


@both_kinds
def test_cached_plan_stops_sending_work_and_then_resumes(db, emulator, create):
    create(db, emulator, [[1, 1, "a"]])
    db.execute("ALTER FOREIGN TABLE t OPTIONS (pushdown 'always'); PREPARE total AS SELECT sum(n) FROM t")
    assert db.value("EXECUTE total") == 1
    with db.transaction():
        for _ in range(2):
            with db.transaction(force_rollback=True):
                db.execute("INSERT INTO t VALUES (2, 10, 'b')")
                assert db.value("EXECUTE total") == 11
            db.execute("DEALLOCATE total; PREPARE total AS SELECT sum(n) FROM t")
            assert db.value("EXECUTE total") == 1
        db.execute("INSERT INTO t VALUES (2, 20, 'b')")
        assert db.value("EXECUTE total") == 21
    assert "Aggregate" not in db.explain("EXECUTE total").splitlines()[0]


def test_views_and_queries_cannot_miss_the_writes(db, emulator):
    plain(db, emulator, name="orders")
    plain(db, emulator, name="orders_old")
    emulator.sql("CREATE VIEW recent AS SELECT id FROM orders")
    db.foreign_table("recent", "id bigint")
    db.foreign_table("counted", "n bigint", query="SELECT count(*) AS n FROM `ORDERS`")
    db.execute("BEGIN; INSERT INTO orders VALUES (1, 1, '')")
    for source in ("recent", "counted", "odps_query('odps', 'SELECT id FROM demo.orders') AS q (id bigint)"):
        with raises("0A000", "through a view or query", hint="Commit first"), db.transaction():
            db.execute(f"SELECT * FROM {source}")
    assert db.rows("SELECT * FROM odps_query('odps', 'SELECT id FROM orders_old') AS q (id bigint)") == []
    db.execute("COMMIT")
    assert seen(db, "recent") == [(1,)]


def test_deferred_constraint_publishes_nothing(db, emulator):
    keyed(db, emulator)
    db.execute("CREATE TABLE local (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    db.execute("BEGIN; INSERT INTO t VALUES (1, 1, ''); INSERT INTO local VALUES (1), (1)")
    with raises("23505"):
        db.execute("COMMIT")
    assert emulator.requests(WRITE_REQUESTS) == []


def test_deferred_trigger_may_write(db, emulator):
    keyed(db, emulator)
    db.execute(
        """CREATE TABLE local (id int);
        CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN INSERT INTO t VALUES (new.id, 0, ''); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER forward AFTER INSERT ON local INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION forward()"""
    )
    db.execute("INSERT INTO local VALUES (7)")
    assert published(emulator) == [(7, 0, "")]


def test_transaction_goes_on_after_its_journal_hit_the_file_limit(db, emulator):
    keyed(db, emulator)
    with db.transaction():
        db.execute(f"SET LOCAL temp_file_limit = '2MB'; {fill(1, 3000)}")
        with raises("53400"), db.transaction():
            db.execute(fill(3001, 100000))
        assert db.value("SELECT sum(size) FROM pg_ls_tmpdir()") < 500_000
        db.execute(fill(3001, 6000))
    assert [row[0] for row in published(emulator)] == list(range(1, 6001))


@pytest.mark.skipif(sanitizing(), reason="the sanitizer ends a process that is out of memory")
@pytest.mark.parametrize("key", [False, True])
def test_transaction_goes_on_after_it_ran_out_of_memory(db, emulator, key):
    daily(db, emulator, key=key)
    pid = db.info.backend_pid
    spread = "INSERT INTO t SELECT i, repeat('x', 1000), 'd' || i % {} FROM generate_series({}, {}) i"
    with db.transaction():
        db.execute(spread.format(2, 1, 1000))
        for headroom_kb in (300, 1000, 3000):
            used_kb = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            run("prlimit", f"--pid={pid}", f"--data={(used_kb + headroom_kb) * 1024}:", **server_identity())
            with raises("53200"), db.transaction():
                db.execute(spread.format(5000, 1001, 100_000))
        run("prlimit", f"--pid={pid}", "--data=unlimited:", **server_identity())
        db.execute(spread.format(2, 1001, 2000))
    assert [row[0] for row in published(emulator)] == list(range(1, 2001))


@both_kinds
@pytest.mark.parametrize("fetched", [1, 2999])
def test_cursor_survives_the_rollback_of_writes_that_it_was_reading_past(db, emulator, create, fetched):
    create(db, emulator)
    with db.transaction():
        db.execute(f"{fill(1, 3000)}; DECLARE c CURSOR FOR SELECT id FROM t; SAVEPOINT s; {fill(3001, 9000)}")
        first = db.column(f"FETCH {fetched} c")
        db.execute("ROLLBACK TO s")
        assert sorted(first + db.column("FETCH ALL c")) == list(range(1, 3001))


@both_kinds
def test_values_larger_than_a_chunk(db, emulator, create):
    create(db, emulator)
    with db.transaction():
        db.execute("INSERT INTO t SELECT i, i, repeat(md5(i::text), i * i * 4000) FROM generate_series(0, 4) i")
        assert db.value("SELECT count(*) FROM t WHERE v = repeat(md5(id::text), (id * id * 4000)::int)") == 5
    assert [len(row[2]) for row in published(emulator)] == [i * i * 128_000 for i in range(5)]


def test_more_open_partitions_than_memory_holds_under_a_savepoint(db, emulator):
    daily(db, emulator)
    spread = "INSERT INTO t SELECT i, repeat('x', 4000), 'd' || i % 300 FROM generate_series({}, {}) i"
    with db.transaction(force_rollback=True):
        db.execute(f"{spread.format(1, 600)}; SAVEPOINT s; {spread.format(601, 12000)}; ROLLBACK TO s")
        db.execute(spread.format(12001, 12300))
        assert ids(db) == [*range(1, 601), *range(12001, 12301)]


@both_kinds
def test_sql_function_never_answers_from_a_stale_plan(db, emulator, create):
    create(db, emulator)
    db.execute(
        """ALTER FOREIGN TABLE t OPTIONS (pushdown 'always');
        CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT 1; SELECT count(*) FROM t'"""
    )
    try:
        db.execute("INSERT INTO t SELECT i, total(), '' FROM generate_series(0, 2) i")
    except psycopg.Error as error:
        assert db.info.server_version < 180000 and error.diag.message_hint
        assert published(emulator) == []
    else:
        assert published(emulator) == [(0, 0, ""), (1, 1, ""), (2, 2, "")]
