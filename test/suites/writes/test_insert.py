"""INSERT and COPY: the write path, partitions, constraints and change feeds."""

import os
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from suites.writes.tables import WRITE_REQUESTS, copy_in, daily, keyed, plain, published, row_trigger, seen
from support.errors import raises


def test_each_kind_of_table_takes_its_own_path(db, emulator):
    plain(db, emulator, name="plain")
    keyed(db, emulator, name="keyed")
    emulator.sql("CREATE TABLE acid (id bigint, n bigint, v string) TBLPROPERTIES ('transactional'='true')")
    db.foreign_table("acid", "id bigint, n bigint, v text")

    with raises("0A000", "no primary key", hint="whole partitions"):
        db.execute("UPDATE plain SET n = 1")
    assert emulator.requests(f"{WRITE_REQUESTS}|download.*|job.*") == []

    for name in ("plain", "acid", "keyed"):
        assert db.execute(f"INSERT INTO {name} VALUES (1, 2, 'a'), (2, NULL, '')").rowcount == 2
        assert published(emulator, name) == [(1, 2, "a"), (2, None, "")]
    assert [session.kind for session in emulator.sessions("up*")] == ["upload", "upload", "upsert"]


def test_insert_replaces_a_key_without_reading(db, emulator):
    keyed(db, emulator, [[1, 1, "old"]])
    db.execute("INSERT INTO t VALUES (1, 2, 'first'), (1, 3, NULL)")
    assert published(emulator) == [(1, 3, None)]
    assert emulator.jobs() == []


@pytest.mark.parametrize("create", [plain, keyed])
def test_copy_is_seen_by_the_next_statement(db, emulator, create):
    create(db, emulator)
    with db.transaction():
        assert copy_in(db, "t", '1,2,a\n2,,""\n') == 2
        assert seen(db) == [(1, 2, "a"), (2, None, "")]
    assert published(emulator) == [(1, 2, "a"), (2, None, "")]


def test_single_rows_make_no_request_before_commit(db, emulator):
    keyed(db, emulator)
    with db.transaction():
        db.execute("INSERT INTO t VALUES (0, 0, 'first')")
        emulator.clear_log()
        db.execute("DO $$ BEGIN FOR i IN 1..10000 LOOP INSERT INTO t VALUES (i, i, 'x'); END LOOP; END $$")
        db.execute("CREATE TEMP TABLE invalidates_caches (); INSERT INTO t VALUES (-1, 0, 'last')")
        assert emulator.requests() == []
    assert emulator.partitions("t") == {"": 10002}


@pytest.mark.parametrize("key", [False, True])
def test_one_session_for_each_partition_however_many_statements(db, emulator, key):
    daily(db, emulator, {"a": []}, key=key)
    db.foreign_table("other", "ds text, v text, id bigint", table="T")
    with db.transaction():
        for number in range(5):
            db.execute(f"INSERT INTO t VALUES ({number}, 'x', 'a'), ({number}, 'x', 'b')")
            copy_in(db, "other", f"b,y,{number + 10}\n")
    assert emulator.partitions("t") == {"ds=a": 5, "ds=b": 10}
    assert sorted(session.partition for session in emulator.sessions("up*")) == ["ds=a", "ds=b"]


def test_keys_of_several_levels_and_types(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string, hh int")
    db.foreign_table("t", "hh int, id bigint, ds date")
    db.execute("INSERT INTO t VALUES (1, 1, '2027-01-01'), (-2, 2, '2027-01-01'), (1, 3, '2027-01-02')")
    assert published(emulator) == [(1, "2027-01-01", "1"), (2, "2027-01-01", "-2"), (3, "2027-01-02", "1")]


@pytest.mark.parametrize(("value", "sqlstate"), [("NULL", "23502"), ("''", "22023"), ("'a,b=c'", "22023")])
def test_bad_partition_value_fails_the_statement(db, emulator, value, sqlstate):
    daily(db, emulator)
    db.execute("BEGIN")
    with raises(sqlstate, 'partition key "ds"'):
        db.execute(f"INSERT INTO t VALUES (1, 'x', 'a'), (2, 'x', {value})")
    assert emulator.partitions("t") == {}


def test_partition_option_supplies_the_key_and_binds_it(db, emulator):
    daily(db, emulator)
    db.foreign_table("day", "id bigint, v text, ds text NOT NULL", table="t", partition="ds=a")
    db.foreign_table("bare", "id bigint, v text", table="t", partition="ds=b")
    assert db.value("INSERT INTO day (id) VALUES (1) RETURNING ds") == "a"
    db.execute("INSERT INTO day VALUES (2, 'x', 'a'); INSERT INTO bare VALUES (3, 'y')")
    with raises("23514", 'must be "a", not "b"', detail="partition"):
        db.execute("INSERT INTO day VALUES (4, 'x', 'b')")
    assert published(emulator) == [(1, None, "a"), (2, "x", "a"), (3, "y", "b")]


def auto_partitioned(db, emulator, remote_type="timestamp", unit="day", key=False):
    columns = f"id bigint NOT NULL, at {remote_type}{', PRIMARY KEY (id)' if key else ''}"
    properties = "TBLPROPERTIES ('transactional'='true')" if key else ""
    emulator.sql(f"CREATE TABLE t ({columns}) AUTO PARTITIONED BY (trunc_time(at, '{unit}') AS ds) {properties}")
    local_type = "date" if remote_type == "date" else "timestamptz"
    columns = f"id bigint, at {local_type}, ds text, gone boolean OPTIONS (delete_flag 'true')"
    db.foreign_table("t", columns, allow_full_scan=True)


@pytest.mark.parametrize(
    ("remote_type", "unit", "time", "expected"),
    [
        ("timestamp", "hour", "'2026-01-15 16:59:59+08'", "2026-01-15 08:00:00"),
        ("timestamp", "day", "'2026-01-01 07:00+08'", "2025-12-31"),
        ("datetime", "month", "'1969-12-31 23:59:59.5+00'", "1969-12"),
        ("date", "year", "'2026-01-01'", "2026"),
        ("timestamp", "hour", "'1901-05-05 00:00+00'", "1959-12-31 23:00:00"),
        ("date", "day", "NULL", "__NULL__"),
    ],
)
def test_generated_key_is_computed(db, emulator, remote_type, unit, time, expected):
    auto_partitioned(db, emulator, remote_type, unit)
    assert db.value(f"INSERT INTO t (id, at) VALUES (1, {time}) RETURNING ds") == expected
    assert emulator.partitions("t") == {f"ds={expected}": 1}


def test_generated_key_must_agree(db, emulator):
    auto_partitioned(db, emulator, key=True)
    db.execute("INSERT INTO t VALUES (1, '2026-01-15 10:00+00', '2026-01-15'), (2, '2026-01-15 10:00+00', NULL)")
    with raises("23514", 'must be "2026-01-15", not "2026-01-16"', detail='column "at"'):
        db.execute("INSERT INTO t VALUES (1, '2026-01-15 10:00+00', '2026-01-16')")
    with raises("0A000", "another partition", hint="Delete the row"):
        db.execute("UPDATE t SET at = at + '1 day'")
    with raises("23502", 'partition key "ds"'):
        db.execute("INSERT INTO t (id, gone) VALUES (2, true)")

    db.execute("UPDATE t SET at = at + '1 hour'; INSERT INTO t (id, ds, gone) VALUES (2, '2026-01-15', true)")
    assert seen(db) == [(1, datetime(2026, 1, 15, 11, tzinfo=UTC), "2026-01-15", False)]


def test_constraints_fail_the_statement(db, emulator):
    emulator.sql("CREATE TABLE t (id bigint, n bigint NOT NULL, v string)")
    db.foreign_table("t", "id bigint NOT NULL CHECK (id > 0), n bigint, v text")
    db.foreign_table("narrow", "id bigint", table="t")
    keyed(db, emulator, name="k")
    for statement, sqlstate, message in [
        ("INSERT INTO t VALUES (NULL, 1, '')", "23502", '"id"'),
        ("INSERT INTO t VALUES (0, 1, '')", "23514", "t_id_check"),
        ("INSERT INTO t VALUES (1, NULL, '')", "23502", '"n" of MaxCompute table demo.t'),
        ("INSERT INTO narrow VALUES (1)", "23502", '"n" of MaxCompute table demo.t'),
        ("INSERT INTO k VALUES (NULL, 1, '')", "23502", '"id" of MaxCompute table demo.k'),
    ]:
        with db.transaction(force_rollback=True), raises(sqlstate, message):
            db.execute(statement)


def test_remote_change_is_noticed_at_the_statement(db, emulator):
    plain(db, emulator)
    db.execute("INSERT INTO t VALUES (1, 1, 'cached')")
    emulator.create_tables("t", "id bigint, n bigint")
    db.execute("BEGIN")
    with raises("42703", '"v" does not exist'):
        db.execute("INSERT INTO t VALUES (1, 1, 'lost')")


def test_local_change_takes_effect_within_the_transaction(db, emulator):
    plain(db, emulator)
    plain(db, emulator, name="second")
    with db.transaction():
        db.execute("INSERT INTO t VALUES (1, 1, 'a')")
        db.execute("ALTER FOREIGN TABLE t DROP COLUMN n, OPTIONS (ADD table 'second')")
        db.execute("INSERT INTO t VALUES (2, 'b')")
    assert (published(emulator), published(emulator, "second")) == ([(1, 1, "a")], [(2, None, "b")])


def test_commit_uses_keys_that_were_rotated_meanwhile(db, connect, emulator):
    plain(db, emulator)
    emulator.add_key("old", "old-secret", deny=["write"])
    emulator.add_key("new", "new-secret")
    rotate = "ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (SET id '{0}', SET key '{0}-secret')"
    db.execute(rotate.format("old"))
    with db.transaction():
        db.execute("INSERT INTO t VALUES (1, 1, 'a')")
        connect().execute(rotate.format("new"))
    assert published(emulator) == [(1, 1, "a")]


@pytest.mark.parametrize(
    "change",
    [
        "DROP FOREIGN TABLE t",
        "DROP USER MAPPING FOR CURRENT_USER SERVER odps",
        "DROP EXTENSION odps_fdw CASCADE",
        "ALTER SERVER odps OPTIONS (SET project 'elsewhere')",
        "ALTER SERVER odps OPTIONS (SET odps_endpoint '{endpoint}/elsewhere')",
    ],
)
def test_rows_go_where_they_were_written_whatever_changes_later(db, emulator, change):
    daily(db, emulator)
    db.execute(f"INSERT INTO t VALUES (1, 'x', 'a'); {change.format(endpoint=os.environ['ODPS_ENDPOINT'])}")
    assert published(emulator) == [(1, "x", "a")]


def test_returning_shows_what_is_stored(db, emulator):
    emulator.create_tables("t", "price decimal(6,2)")
    db.foreign_table("t", "price numeric")
    assert str(db.value("INSERT INTO t VALUES (1.5) RETURNING price")) == "1.50"
    assert db.value("SELECT price FROM t") == Decimal("1.50")


def test_row_triggers(db, emulator):
    plain(db, emulator)
    db.execute("CREATE TABLE audit (id bigint, v text)")
    row_trigger(db, "BEFORE INSERT", "IF new.id = 2 THEN RETURN NULL; END IF; new.v = 'set'; RETURN new;")
    row_trigger(db, "AFTER INSERT", "INSERT INTO audit VALUES (new.id, new.v); RETURN NULL;", name="after_row")
    assert db.execute("INSERT INTO t (id) VALUES (1), (2)").rowcount == 1
    assert copy_in(db, "t (id)", "2\n3\n") == 1
    assert published(emulator) == [(1, None, "set"), (3, None, "set")]
    assert seen(db, "audit") == [(1, "set"), (3, "set")]


@pytest.fixture
def hot_and_cold(db, emulator):
    """A local partitioned table whose rows with n below 10 are in a keyed MaxCompute table."""
    keyed(db, emulator, [[1, 1, "old"]], name="cold")
    db.execute(
        """CREATE TABLE everything (v text DEFAULT nullif('', ''), n bigint, id bigint) PARTITION BY RANGE (n);
        CREATE TABLE hot PARTITION OF everything DEFAULT;
        ALTER TABLE everything ATTACH PARTITION cold FOR VALUES FROM (0) TO (10)"""
    )


def test_rows_are_routed_from_a_local_partitioned_table(db, emulator, hot_and_cold):
    assert db.rows(
        "INSERT INTO everything VALUES ('a', 2, 2), ('b', 20, 3) RETURNING tableoid::regclass::text, id"
    ) == [
        ("cold", 2),
        ("hot", 3),
    ]
    copy_in(db, "everything (id, n)", "4,4\n5,50\n")
    assert published(emulator, "cold") == [(1, 1, "old"), (2, 2, "a"), (4, 4, None)]
    with raises("0A000", "ON CONFLICT"):
        db.execute("INSERT INTO everything VALUES ('a', 2, 2) ON CONFLICT DO NOTHING")


def test_update_moves_rows_into_maxcompute_but_not_out(db, emulator, hot_and_cold):
    db.execute("INSERT INTO everything VALUES ('moved', 11, 2)")
    assert db.execute("UPDATE everything SET n = n % 10 + 1").rowcount == 2
    assert published(emulator, "cold") == [(1, 2, "old"), (2, 2, "moved")]
    for statement in ("UPDATE everything SET n = 99", "INSERT INTO cold VALUES (9, 99, '')"):
        with raises("23514", "partition constraint"):
            db.execute(statement)
    assert sorted(db.column("DELETE FROM everything RETURNING v")) == ["moved", "old"]


def test_merge_cannot_route_a_row_to_a_keyed_table(db, emulator, hot_and_cold):
    with raises("0A000", "MERGE", hint="Use INSERT"):
        db.execute("MERGE INTO everything USING (SELECT) s ON n > 99 WHEN NOT MATCHED THEN INSERT VALUES ('', 2, 2)")


def test_merge_cannot_move_a_row_past_row_security(db, emulator, role):
    plain(db, emulator)
    name = role()
    db.execute(
        f"""CREATE TABLE parent (LIKE t) PARTITION BY LIST (n); CREATE TABLE hot PARTITION OF parent DEFAULT;
        ALTER TABLE parent ATTACH PARTITION t FOR VALUES IN (0); ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
        INSERT INTO parent VALUES (1, 1, 'mine'); GRANT ALL ON parent TO {name};
        CREATE POLICY see ON parent FOR SELECT USING (true); CREATE POLICY add ON parent FOR INSERT WITH CHECK (true);
        CREATE POLICY own ON parent FOR UPDATE USING (v = 'mine'); SET ROLE {name}"""
    )
    with raises("0A000", "MERGE"):
        db.execute("MERGE INTO parent USING (SELECT) s ON n = 1 WHEN MATCHED THEN UPDATE SET n = 0, v = 'theirs'")


def test_row_security_of_the_local_parent_is_enforced(db, emulator, role, hot_and_cold):
    name = role()
    db.execute(
        f"""INSERT INTO everything VALUES ('mine', 2, 2), ('mine', 20, 3);
        ALTER TABLE everything DETACH PARTITION cold; ALTER TABLE everything ADD gone boolean;
        ALTER FOREIGN TABLE cold ADD gone boolean OPTIONS (delete_flag 'true');
        ALTER TABLE everything ATTACH PARTITION cold FOR VALUES FROM (0) TO (10);
        ALTER TABLE everything ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON everything USING (v LIKE 'mine%');
        GRANT ALL ON everything TO {name}; SET ROLE {name}"""
    )
    for statement in (
        "INSERT INTO everything VALUES ('theirs', 4, 4)",
        "INSERT INTO everything VALUES ('old', 1, 1, true)",
        "UPDATE everything SET v = 'theirs' WHERE id = 2",
        "UPDATE everything SET v = 'theirs', n = 3 WHERE id = 3",
    ):
        with raises("42501", "row-level security"):
            db.execute(statement)
    db.execute("INSERT INTO everything VALUES ('mine', 4, 4); UPDATE everything SET v = 'mine!', n = id")
    assert published(emulator, "cold") == [(1, 1, "old"), (2, 2, "mine!"), (3, 3, "mine!"), (4, 4, "mine!")]


def test_change_feed_is_applied_in_order_without_reading(db, emulator):
    keyed(db, emulator, [[1, 1, "a"], [2, 2, "b"], [3, 3, "c"]])
    db.execute("ALTER FOREIGN TABLE t ADD gone boolean OPTIONS (delete_flag 'true')")
    changes = "(1, 0, '', true), (2, 0, '', true), (2, 5, 'back', false), (4, 4, 'd', NULL), (4, 0, '', true)"
    db.execute(f"INSERT INTO t VALUES {changes}; INSERT INTO t (id, gone) VALUES (3, true), (99, true)")
    assert emulator.jobs() == []
    assert seen(db) == [(2, 5, "back", False)]


def test_outbox_is_drained_whole_or_not_at_all(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    db.execute(
        """ALTER FOREIGN TABLE t ADD gone boolean OPTIONS (delete_flag 'true');
        CREATE TABLE outbox (seq bigint, id bigint, n bigint, v text, gone boolean);
        INSERT INTO outbox VALUES (3, 2, 3, 'last', false), (1, 1, NULL, NULL, true), (2, 2, 2, 'first', false)"""
    )
    drain = "WITH batch AS (DELETE FROM outbox RETURNING *) INSERT INTO t SELECT id, n, v, gone FROM batch ORDER BY seq"

    emulator.inject("error", "upsert.flush", code="NoPermission")
    with raises(None):
        db.execute(drain)
    assert (db.value("SELECT count(*) FROM outbox"), published(emulator)) == (3, [(1, 1, "a")])

    db.execute(drain)
    assert (db.value("SELECT count(*) FROM outbox"), published(emulator)) == (0, [(2, 3, "last")])
