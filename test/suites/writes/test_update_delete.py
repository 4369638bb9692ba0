"""UPDATE and DELETE of keyed tables do what they do to a local table."""

from contextlib import nullcontext
from decimal import Decimal

import pytest

from suites.writes.tables import PARTIAL, daily, keyed, published, row_trigger, seen
from support.errors import raises

ROWS = [[1, 10, "a"], [2, 20, "b"], [3, None, "c"]]
TWICE = "(VALUES (1), (2), (1)) AS s (k)"


@pytest.mark.parametrize("partial", [False, True])
def test_statements_agree_with_a_local_table(db, emulator, partial):
    keyed(db, emulator, ROWS, partial=partial)
    db.execute("CREATE TABLE twin AS TABLE t")
    for statement in [
        "UPDATE {t} SET n = n + 1 WHERE v <> 'a' RETURNING *",
        "UPDATE {t} SET n = 0 WHERE false",
        "UPDATE {t} SET id = id, v = NULL RETURNING id",
        f"UPDATE {{t}} SET n = n + k FROM {TWICE} WHERE id = k RETURNING id, n, k",
        "UPDATE {t} a SET n = b.n FROM {t} b WHERE a.id = b.id + 1",
        "UPDATE {t} SET (n, v) = (SELECT max(n), min(v) FROM {t}) WHERE id IN (SELECT id FROM {t} WHERE n > 10)",
        "UPDATE {t} a SET n = (SELECT count(*) FROM {t} b WHERE b.id <= a.id)",
        "WITH u AS (UPDATE {t} SET n = 7 RETURNING id) SELECT * FROM u JOIN {t} USING (id)",
        "WITH u AS (UPDATE {t} SET n = 7 WHERE id < 3) UPDATE {t} SET v = 'wins' WHERE id > 1",
        "WITH d AS (DELETE FROM {t} WHERE id = 1 RETURNING *) INSERT INTO {t} SELECT id + 10, n, v FROM d",
        "WITH d AS (DELETE FROM {t} RETURNING *) INSERT INTO {t} SELECT id + 1, n, v FROM d",
        "WITH d AS (DELETE FROM {t} RETURNING *) INSERT INTO {t} SELECT 4 - id, n, v FROM d",
        f"WITH d AS (DELETE FROM {{t}} USING {TWICE} WHERE id = k RETURNING id, n, v)"
        " INSERT INTO {t} SELECT 3 - id, n, v FROM d RETURNING *",
        "DELETE FROM {t} a WHERE n IS NULL RETURNING a::text",
        f"DELETE FROM {{t}} USING {TWICE} WHERE id = k RETURNING v, k",
        "DELETE FROM {t} a WHERE NOT EXISTS (SELECT FROM {t} b WHERE b.id > a.id)",
        "DELETE FROM {t}",
    ]:
        with db.transaction(force_rollback=True):
            foreign, twin = (db.execute(statement.format(t=name)) for name in ("t", "twin"))
            assert foreign.rowcount == twin.rowcount, statement
            if twin.description:
                assert sorted(foreign.fetchall()) == sorted(twin.fetchall()), statement
            assert seen(db) == seen(db, "twin"), statement


def test_insert_outlasts_a_change_of_its_key_in_the_same_statement(db, emulator):
    keyed(db, emulator, ROWS[:1], partial=True)
    db.execute("WITH u AS (UPDATE t SET n = 0) INSERT INTO t VALUES (1, 5, 'new')")
    with raises("21000", "changed in part", hint="every column"):
        db.execute("WITH d AS (DELETE FROM t) INSERT INTO t (id, n) VALUES (1, 6)")
    assert published(emulator) == [(1, 5, "new")]


def test_rescanned_target_is_changed_once(db, emulator):
    keyed(db, emulator, ROWS)
    db.execute("SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off")
    assert db.execute("UPDATE t SET n = n + 1 FROM generate_series(1, 3) g WHERE id <= g").rowcount == 3
    assert published(emulator) == [(1, 11, "a"), (2, 21, "b"), (3, None, "c")]


def test_one_key_in_two_partitions(db, emulator):
    daily(db, emulator, {"a": [[1, "a"], [2, "a"]], "b": [[1, "b"]]}, key=True)
    with db.transaction():
        assert db.execute(f"UPDATE t SET v = v || '!' FROM {TWICE} WHERE id = k").rowcount == 3
        assert db.execute("DELETE FROM t WHERE id = 1 AND ds = 'a'").rowcount == 1
    assert published(emulator) == [(1, "b!", "b"), (2, "a!", "a")]


def test_keys_that_the_service_spells_differently(db, emulator):
    emulator.create_tables("t", "code char(4), amount decimal(38,18), n bigint", primary_key=["code", "amount"])
    emulator.configure(pad_char=True)
    db.foreign_table("t", "code char(4), amount numeric, n bigint")
    db.execute("INSERT INTO t VALUES ('a', 0, 1), ('a', 1e-8, 1), ('b', 1.5, 1)")
    with db.transaction():
        db.execute("INSERT INTO t VALUES ('a', 0, 2), ('a', 0.000000010, 2)")
        assert db.execute("UPDATE t SET n = n + 10").rowcount == 3
    assert seen(db) == [("a   ", 0, 12), ("a   ", Decimal("1e-8"), 12), ("b   ", Decimal("1.5"), 11)]


def test_partition_key_that_the_service_pads(db, emulator):
    emulator.create_tables("t", "id bigint, n bigint", "region char(4)", ["id"])
    emulator.configure(pad_char=True)
    db.foreign_table("t", "id bigint, n bigint, region char(4)", allow_full_scan=True)
    db.execute("INSERT INTO t VALUES (1, 1, 'eu'), (2, 2, 'eu')")
    db.execute("UPDATE t SET n = n + 10; DELETE FROM t WHERE id = 2")
    assert (seen(db), emulator.partitions("t")) == ([(1, 11, "eu  ")], {"region=eu": 1})


def test_update_does_not_copy_a_row_into_a_partition_of_another_spelling(db, emulator):
    emulator.create_tables("t", "id bigint, n bigint", "hh bigint", ["id"])
    emulator.insert("t", [[1, 1]], "hh=08")
    db.foreign_table("t", "id bigint, n bigint, hh bigint")
    with raises("0A000", 'key "hh" is "08"'):
        db.execute("UPDATE t SET n = 2 WHERE hh = 8")
    assert emulator.partitions("t") == {"hh=08": 1}


def test_every_nan_is_one_key(db, emulator):
    emulator.create_tables("t", "x double, n bigint", primary_key=["x"])
    db.foreign_table("t", "x float8, n bigint")
    with db.transaction(force_rollback=True):
        db.execute("INSERT INTO t VALUES ('NaN', 1), (-'NaN'::float8, 2)")
        assert db.column("SELECT n FROM t") == [2]


def test_nested_columns(db, emulator):
    emulator.create_tables("t", "id bigint, tags array<bigint>, who struct<name:string,age:int>", primary_key=["id"])
    emulator.insert("t", [[1, [1, None], ["ann", 30]], [2, [], None]])
    db.execute("CREATE TYPE person AS (name text, age int)")
    db.foreign_table("t", "id bigint, tags bigint[], who person")
    db.execute("UPDATE t SET tags[2] = 5, who.age = (who).age + 1 WHERE id = 1; UPDATE t SET tags = tags || id")
    assert published(emulator) == [(1, [1, 5, 1], ["ann", 31]), (2, [2], None)]


def test_row_triggers_see_old_and_new(db, emulator):
    keyed(db, emulator, ROWS, partial=True)
    db.execute("CREATE TABLE audit (operation text, old text, new text)")
    row_trigger(
        db,
        "BEFORE UPDATE OR DELETE",
        "IF old.id = 2 THEN RETURN NULL; END IF; IF tg_op = 'DELETE' THEN RETURN old; END IF;"
        " new.v = upper(old.v); RETURN new;",
    )
    row_trigger(db, "AFTER UPDATE OR DELETE", "INSERT INTO audit VALUES (tg_op, old, new); RETURN NULL;", name="log")
    assert db.execute("UPDATE t SET n = 0 WHERE id < 3").rowcount == 1
    assert db.rows("DELETE FROM t WHERE id > 1 RETURNING v") == [("c",)]
    assert published(emulator) == [(1, 0, "A"), (2, 20, "b")]
    assert seen(db, "audit") == [("DELETE", "(3,,c)", None), ("UPDATE", "(1,10,a)", "(1,0,A)")]


def test_row_that_a_join_presents_twice_fires_only_before_triggers_twice(db, emulator):
    keyed(db, emulator, ROWS[:1])
    db.execute("CREATE TABLE fired (moment text)")
    for moment in ("BEFORE", "AFTER"):
        row_trigger(db, f"{moment} UPDATE", "INSERT INTO fired VALUES (tg_when); RETURN new;", name=f"log_{moment}")
    assert db.execute(f"UPDATE t SET n = n + 1 FROM {TWICE} WHERE id = k").rowcount == 1
    assert seen(db, "fired") == [("AFTER",), ("BEFORE",), ("BEFORE",)]


def test_trigger_cannot_change_the_key(db, emulator):
    keyed(db, emulator, ROWS)
    row_trigger(db, "BEFORE UPDATE", "new.id = 9; RETURN new;")
    with raises("0A000", 'primary key column "id"'):
        db.execute("UPDATE t SET n = 0")


def test_row_that_a_trigger_changed_first_is_not_overwritten(db, emulator):
    keyed(db, emulator, ROWS)
    row_trigger(db, "BEFORE UPDATE", "DELETE FROM t WHERE id = old.id; RETURN new;")
    with raises("27000", "already modified"):
        db.execute("UPDATE t SET n = 0")
    assert len(published(emulator)) == 3


@pytest.mark.parametrize("then", ["", "DELETE FROM t WHERE id = old.id;"])
def test_write_that_a_trigger_rolled_back_does_not_count(db, emulator, then):
    keyed(db, emulator, ROWS[:1])
    undone = "BEGIN INSERT INTO t VALUES (old.id, 0, 'undone'); RAISE 'no'; EXCEPTION WHEN raise_exception THEN END;"
    row_trigger(db, "BEFORE UPDATE", f"{undone} BEGIN {then} EXCEPTION WHEN raise_exception THEN END; RETURN new;")
    with raises("27000") if then else nullcontext():
        db.execute("UPDATE t SET n = 11")
    assert published(emulator) == [(1, 10 if then else 11, "a")]


def test_children_that_name_one_table_change_a_row_once(db, emulator):
    keyed(db, emulator, ROWS)
    db.execute("CREATE TABLE parent (id bigint, n bigint); ALTER FOREIGN TABLE t INHERIT parent")
    db.execute("CREATE FOREIGN TABLE again () INHERITS (parent) SERVER odps OPTIONS (table 't')")
    assert db.execute("UPDATE parent SET n = n + 1").rowcount == 3
    assert published(emulator) == [(1, 11, "a"), (2, 21, "b"), (3, None, "c")]


def test_trigger_may_change_other_rows(db, emulator):
    keyed(db, emulator, ROWS)
    row_trigger(db, "BEFORE UPDATE", "IF old.id < 3 THEN UPDATE t SET v = v || '+' WHERE id = 3; END IF; RETURN new;")
    assert db.execute("UPDATE t SET n = 0 WHERE id < 3").rowcount == 2
    assert published(emulator) == [(1, 0, "a"), (2, 0, "b"), (3, None, "c++")]


def test_check_option_of_a_view(db, emulator):
    keyed(db, emulator, ROWS)
    db.execute("CREATE VIEW small AS SELECT * FROM t WHERE n < 15 WITH CHECK OPTION")
    for statement in ("UPDATE small SET n = 15", "INSERT INTO small VALUES (4, 15, '')"):
        with raises("44000"):
            db.execute(statement)
    assert db.execute("UPDATE small SET n = 14").rowcount == 1
    assert db.rows("DELETE FROM small RETURNING *") == [(1, 14, "a")]


def test_generated_column_follows(db, emulator):
    keyed(db, emulator, ROWS[:1], partial=True)
    db.foreign_table("g", "id bigint, n bigint, v text GENERATED ALWAYS AS (repeat('x', n::int)) STORED", table="t")
    db.execute("UPDATE g SET n = 2; INSERT INTO g (id, n) VALUES (2, 1)")
    assert published(emulator) == [(1, 2, "xx"), (2, 1, "x")]


def test_virtual_column_is_never_written(db, emulator):
    if db.info.server_version < 180000:
        pytest.skip("virtual columns came with PostgreSQL 18")
    keyed(db, emulator, ROWS[:1], partial=True)
    db.foreign_table("g", "id bigint, n bigint, v text GENERATED ALWAYS AS ('virtual')", table="t")
    db.execute("INSERT INTO g VALUES (1, 2); UPDATE g SET n = n + 1")
    assert published(emulator) == [(1, 3, "a")]


def test_column_is_not_generated_from_one_that_is_left_out(db, emulator):
    keyed(db, emulator, ROWS[:1], partial=True)
    db.foreign_table("g", "id bigint, n bigint, v text GENERATED ALWAYS AS (repeat('x', n::int)) STORED", table="t")
    with raises("0A000", 'generate column "v" from column "n"', hint="explicit NULL"):
        db.execute("INSERT INTO g (id) VALUES (1)")


def test_prepared_statement_many_times(db, emulator):
    keyed(db, emulator, ROWS)
    db.execute("PREPARE bump (bigint) AS UPDATE t SET n = n + 1 WHERE id = $1")
    with db.transaction():
        for _ in range(8):
            assert db.execute("EXECUTE bump (1)").rowcount == 1
    assert published(emulator)[0] == (1, 18, "a")


def test_explain_takes_no_lock_and_starts_nothing(db, emulator):
    keyed(db, emulator, ROWS)
    with db.transaction():
        assert db.explain("UPDATE t SET n = 1").startswith("Update on t")
        assert db.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
    assert emulator.jobs() == []


@pytest.mark.parametrize("partial", [False, True])
def test_rows_of_a_table_with_no_partition_yet(db, emulator, partial):
    emulator.create_tables("t", "id bigint, n bigint, v string", "ds string", ["id"], PARTIAL if partial else {})
    db.foreign_table("t", "id bigint, n bigint, v text, ds text")
    db.execute("INSERT INTO t VALUES (1, 1, 'x', 'a'); UPDATE t SET n = 2 WHERE ds = 'a'")
    assert published(emulator) == [(1, 2, "x", "a")]


def test_more_changed_keys_than_memory_holds(db, emulator):
    """Both the pending rows and the keys already changed spill to disk."""
    count = 800_000
    emulator.create_tables("t", "id bigint, n bigint", primary_key=["id"])
    db.foreign_table("t", "id bigint, n bigint")
    with db.transaction(force_rollback=True):
        db.execute(f"INSERT INTO t SELECT i, 0 FROM generate_series(1, {count}) i")
        statement = "WITH again AS (UPDATE t SET n = 2 WHERE id % 1000 = 0) UPDATE t SET n = 1"
        assert db.execute(statement).rowcount == count
        assert db.row("SELECT count(*), min(n), max(n) FROM t") == (count, 1, 1)


def test_where_current_of_is_refused(db, emulator):
    keyed(db, emulator, ROWS)
    db.execute("BEGIN; DECLARE c CURSOR FOR TABLE t FOR UPDATE; FETCH c")
    with raises("0A000", "WHERE CURRENT OF"):
        db.execute("DELETE FROM t WHERE CURRENT OF c")


def test_database_that_is_not_utf8(db, connect, emulator):
    emulator.create_tables("t", "name string, n bigint", "ds string", ["name"])
    emulator.insert("t", [["é", 1], ["ß", 1]], "ds=a")
    db.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
    latin = connect(dbname="latin")
    latin.create_extension()
    latin.foreign_table("t", "name text, n bigint, ds text", allow_full_scan=True)
    latin.execute("INSERT INTO t VALUES ('é', 5, 'a'); UPDATE t SET n = n + 1")
    assert published(emulator) == [("ß", 2, "a"), ("é", 6, "a")]


def test_dropped_columns_and_inheritance(db, emulator):
    keyed(db, emulator, ROWS, name="remote")
    db.execute(
        """CREATE TABLE t (v text, id bigint); INSERT INTO t VALUES ('local', 1);
        CREATE FOREIGN TABLE child (junk int, id bigint, v text) SERVER odps OPTIONS (table 'remote');
        ALTER FOREIGN TABLE child DROP junk, INHERIT t"""
    )
    assert sorted(db.column("UPDATE t SET v = v || '!' WHERE id < 3 RETURNING v")) == ["a!", "b!", "local!"]
    assert sorted(db.column("DELETE FROM t WHERE id = 1 RETURNING v")) == ["a!", "local!"]
    assert published(emulator, "remote") == [(2, 20, "b!"), (3, None, "c")]
