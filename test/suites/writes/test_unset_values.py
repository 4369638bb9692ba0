"""A write never changes a value that the user did not set."""

import pytest

from suites.writes.tables import PARTIAL, copy_in, keyed, published, row_trigger, seen
from support.errors import raises

NANOS = 1767196800_123456789
PROPERTY = r"acid\.partial\.fields\.update\.enable"


def delicate(db, emulator, partial):
    """Columns that lose something on the way in, and one that is not declared."""
    columns = (
        "id bigint, n bigint, at timestamp, bad string, exact decimal(38,18), times array<timestamp>, hidden string"
    )
    emulator.create_tables("t", columns, primary_key=["id"], properties=PARTIAL if partial else {})
    rest = (NANOS, b"a\xb2b", "12345678901234567890.123456789012345678", [NANOS, NANOS], "kept")
    emulator.insert("t", [[1, 1, *rest]])
    declared = "id bigint, n bigint, at timestamptz, bad text, exact float8, times timestamptz[]"
    db.foreign_table("t", declared, invalid_text="replace")
    return rest


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("trigger", [False, True])
def test_update_keeps_what_it_cannot_see(db, emulator, partial, trigger):
    rest = delicate(db, emulator, partial)
    if trigger:
        row_trigger(db, "BEFORE UPDATE", "new.at = old.at; new.bad = old.bad || ''; RETURN new;")
    db.execute("UPDATE t SET n = 2 WHERE at = '2025-12-31 16:00:00.123456+00'; UPDATE t SET n = n + 1")
    assert published(emulator) == [(1, 3, *rest)]


def test_update_writes_what_it_sets(db, emulator):
    delicate(db, emulator, partial=False)
    db.execute("UPDATE t SET at = at, bad = bad")
    assert published(emulator)[0][2:4] == (NANOS - 789, "a\ufffdb")


def test_assigning_an_element_would_change_its_neighbours(db, emulator):
    delicate(db, emulator, partial=True)
    with raises("0A000", 'part of column "times"', hint="whole column"):
        db.execute("UPDATE t SET times[1] = now()")


def test_update_sends_only_the_columns_set_where_it_may(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]], partial=True)
    with db.transaction():
        db.execute("UPDATE t SET n = NULL")
        emulator.sql("UPDATE t SET v = 'from elsewhere'")
    assert published(emulator) == [(1, None, "from elsewhere")]


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("obstacle", ["masked", "unknown type"])
def test_column_that_cannot_be_carried(db, emulator, partial, obstacle):
    kind = "string" if obstacle == "masked" else "geography"
    emulator.create_tables(
        "t", f"id bigint, n bigint, x {kind}", primary_key=["id"], properties=PARTIAL if partial else {}
    )
    emulator.insert("t", [[1, 1, None]])
    if obstacle == "masked":
        emulator.override("t", masked=["x"])
    db.foreign_table("t", "id bigint, n bigint")
    if partial:
        db.execute("UPDATE t SET n = 2")
        assert seen(db) == [(1, 2)]
    else:
        with raises("0A000", 'without changing column "x"', hint=PROPERTY):
            db.execute("UPDATE t SET n = 2")
    assert db.execute("DELETE FROM t").rowcount == 1


def test_insert_and_copy_patch_the_columns_given(db, emulator):
    keyed(db, emulator, [[1, 1, "a"], [2, 2, "b"], [3, 3, "c"], [4, 4, "d"]], partial=True)
    db.foreign_table("narrow", "id bigint, v text", table="t")
    expected = [(1, 9, "a"), (2, None, "z"), (3, 3, "c"), (4, None, "new"), (5, 5, None)]
    with db.transaction():
        db.execute("INSERT INTO t (id, n) VALUES (1, 9), (5, 5); INSERT INTO narrow VALUES (2, 'z')")
        copy_in(db, "t (n, id)", ",2\n")
        db.execute("INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 4; INSERT INTO narrow VALUES (4, 'new')")
        assert seen(db) == expected
    assert published(emulator) == expected


@pytest.mark.parametrize("pushdown", ["always", "never"])
def test_filter_sees_the_patched_row(db, emulator, pushdown):
    keyed(db, emulator, [[1, 1, "a"], [2, 9, "b"]], partial=True)
    db.execute(f"ALTER FOREIGN TABLE t OPTIONS (pushdown '{pushdown}')")
    with db.transaction():
        db.execute("INSERT INTO t VALUES (3, 3, 'c'); PREPARE nines AS SELECT * FROM t WHERE n = 9")
        assert db.rows("EXECUTE nines") == [(2, 9, "b")]
        db.execute("INSERT INTO t (id, n) VALUES (1, 9), (2, 2)")
        assert db.rows("EXECUTE nines") == [(1, 9, "a")]


def test_leaving_a_column_out_needs_the_property(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    db.foreign_table("narrow", "id bigint, n bigint", table="t")
    for statement in (
        "INSERT INTO t (id, n) VALUES (1, 2)",
        "INSERT INTO t VALUES (1, 2)",
        "INSERT INTO narrow TABLE narrow",
    ):
        with raises("0A000", 'without a value for column "v"', hint=f"{PROPERTY}.*explicit NULL"):
            db.execute(statement)
    with raises("0A000", 'column "v"'):
        copy_in(db, "t (id, n)", "1,2\n")
    assert published(emulator) == [(1, 1, "a")]


def test_defaults_and_triggers_give_a_value(db, emulator):
    keyed(db, emulator)
    db.execute("CREATE VIEW v AS TABLE t; ALTER VIEW v ALTER v SET DEFAULT 'view'; INSERT INTO v (id, n) VALUES (1, 1)")
    db.execute("INSERT INTO t VALUES (2, NULL, DEFAULT)")
    db.execute("ALTER FOREIGN TABLE t ALTER n SET DEFAULT nullif(1, 1); INSERT INTO t (id, v) VALUES (3, 'x')")
    row_trigger(db, "BEFORE INSERT", "new.v = 'trigger'; RETURN new;")
    db.execute("INSERT INTO t (id) VALUES (4)")
    assert published(emulator) == [(1, 1, "view"), (2, None, None), (3, None, "x"), (4, None, "trigger")]


def test_returning_does_not_invent_a_kept_value(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]], partial=True)
    for returned in ("*", "t"):
        with raises("0A000", 'cannot return column "v"'):
            db.execute(f"INSERT INTO t (id, n) VALUES (1, 2) RETURNING {returned}")
    assert db.row("INSERT INTO t (id, n) VALUES (1, 2) RETURNING id, n") == (1, 2)


def test_returning_does_not_deny_a_replaced_row(db, emulator):
    if db.info.server_version < 180000:
        pytest.skip("OLD in RETURNING came with PostgreSQL 18")
    keyed(db, emulator, [[1, 1, "a"]])
    for returned in ("old.id IS NULL", "old", "(SELECT old.v)"):
        with raises("0A000", "cannot return the old row", hint="UPDATE"):
            db.execute(f"INSERT INTO t VALUES (1, 2, 'b') RETURNING {returned}")
    assert db.row("INSERT INTO t VALUES (1, 2, 'b') RETURNING new.n") == (2,)
    assert db.row("UPDATE t SET n = 3 RETURNING old.n, new.n") == (2, 3)


def test_service_is_asked_once_a_transaction_and_only_if_it_matters(db, emulator):
    keyed(db, emulator)
    with db.transaction(force_rollback=True):
        db.execute("INSERT INTO t VALUES (1, 1, ''); DELETE FROM t")
        assert emulator.requests("upsert.*") == []
        db.execute("UPDATE t SET n = 1; UPDATE t SET n = 2")
        assert [session.status for session in emulator.sessions("upsert")] == ["aborted"]

    emulator.sql("ALTER TABLE t SET TBLPROPERTIES ('acid.partial.fields.update.enable'='true')")
    db.execute("INSERT INTO t (id, n) VALUES (1, 1)")
    assert published(emulator) == [(1, 1, None)]


@pytest.mark.parametrize("partitions", [[], ["ds=other"]])
def test_partial_upsert_into_a_new_partition(db, emulator, partitions):
    for name, properties in (("allowed", PARTIAL), ("refused", {})):
        emulator.create_tables(name, "id bigint, v string", "ds string", ["id"], properties)
        emulator.insert(name, [], partitions)
        db.foreign_table(name, "id bigint, v text, ds text")

    db.execute("INSERT INTO allowed (id, ds) VALUES (1, 'a')")
    with raises("0A000", hint=f"{PROPERTY}.*explicit NULL"):
        db.execute("INSERT INTO refused (id, ds) VALUES (1, 'a')")
    assert (published(emulator, "allowed"), published(emulator, "refused")) == ([(1, None, "a")], [])
