"""What cannot work is refused at the statement, with a hint, and nothing is written."""

import pytest

from suites.writes.tables import WRITE_REQUESTS, copy_in, daily, keyed, plain, published
from support.errors import raises

WRITES = ["INSERT INTO t VALUES (2, 2, '')", "UPDATE t SET n = 2", "DELETE FROM t", "TRUNCATE t"]


def test_changed_key_or_partition(db, emulator):
    daily(db, emulator, {"a": [[1, "x"]]}, key=True)
    for assignment, what in (("id = 2", 'primary key column "id"'), ("ds = 'b'", 'partition column "ds"')):
        with raises("0A000", what, hint="Delete the row and insert"):
            db.execute(f"UPDATE t SET {assignment}")
    assert emulator.requests(WRITE_REQUESTS) == []
    db.execute("UPDATE t SET id = 1, ds = 'a', v = 'y'")
    assert published(emulator) == [(1, "y", "a")]


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        ("FOREIGN TABLE t OPTIONS (updatable 'false')", "updatable"),
        ("SERVER odps OPTIONS (updatable 'false')", "updatable"),
        ("FOREIGN TABLE t OPTIONS (query 'SELECT * FROM t')", "without that option"),
        ("FOREIGN TABLE t OPTIONS (as_of '1')", "without that option"),
    ],
)
def test_options_that_forbid_writes(db, emulator, change, hint):
    keyed(db, emulator)
    db.execute(f"ALTER {change}")
    for statement in WRITES:
        with raises("55000", hint=hint):
            db.execute(statement)
    with raises("55000", hint=hint):
        copy_in(db, "t", "1,1,a\n")
    assert db.value("SELECT is_insertable_into FROM information_schema.tables WHERE table_name = 't'") == "NO"
    assert emulator.requests(f"{WRITE_REQUESTS}|job.*") == []


def test_view(db, emulator):
    keyed(db, emulator, name="base")
    emulator.sql("CREATE VIEW t AS SELECT * FROM base")
    db.foreign_table("t", "id bigint, n bigint, v text")
    for statement in WRITES:
        with raises("42809", "MaxCompute view demo.t", hint="tables that the view reads"):
            db.execute(statement)
    assert emulator.jobs() == []


def test_serializable(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    db.execute("SET default_transaction_isolation = serializable")
    for statement in WRITES:
        with raises("0A000", "SERIALIZABLE", hint="READ COMMITTED"):
            db.execute(statement)
    with raises("0A000", "SERIALIZABLE"):
        copy_in(db, "t", "1,1,a\n")
    assert db.value("SELECT n FROM t") == 1


def test_prepare_transaction(db, emulator):
    keyed(db, emulator)
    db.execute(f"BEGIN; {WRITES[0]}")
    with raises("0A000", "(?i)prepare", hint="."):
        db.execute("PREPARE TRANSACTION 'x'")
    assert emulator.requests(WRITE_REQUESTS) == []


def test_on_conflict(db, emulator):
    keyed(db, emulator)
    with raises("0A000", "ON CONFLICT", hint="NOT EXISTS"):
        db.execute(f"{WRITES[0]} ON CONFLICT DO NOTHING")


@pytest.mark.parametrize("create", [plain, keyed])
def test_rows_chosen_by_ctid(db, emulator, create):
    """With no real ctid, each of these would take every row."""
    create(db, emulator, [[1, 1, "a"], [2, 2, "b"]])
    db.execute("CREATE TABLE parent (id bigint); ALTER FOREIGN TABLE t INHERIT parent")
    db.execute("CREATE VIEW v WITH (security_barrier) AS SELECT id FROM t WHERE ctid < '(9,1)'")
    for statement in (
        "DELETE FROM t WHERE ctid NOT IN (SELECT min(ctid) FROM t GROUP BY id)",
        "DELETE FROM t a USING t b WHERE a.ctid < b.ctid AND a.id = b.id",
        "DELETE FROM parent a WHERE EXISTS (SELECT FROM parent b WHERE a.ctid < b.ctid)",
        "UPDATE t SET n = 0 WHERE ctid <> (SELECT max(ctid) FROM t)",
        "DELETE FROM t a WHERE id IN (SELECT id FROM t b WHERE b.ctid > a.ctid GROUP BY id)",
        "UPDATE t a SET n = (SELECT id FROM t b WHERE b.ctid = a.ctid)",
        "UPDATE t a SET (n, v) = (SELECT id, '' FROM t b WHERE b.ctid = a.ctid)",
        "DELETE FROM v",
    ):
        with raises("0A000", 'system column "ctid"', hint="primary key"):
            db.execute(statement)
    assert db.execute("DELETE FROM parent WHERE tableoid = 't'::regclass").rowcount == 2


def test_value_past_the_projects_limit(db, emulator):
    emulator.create_tables("t", "v string, m map<string,struct<at:timestamp,parts:array<string>>>")
    db.execute("IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public OPTIONS (complex_as 'jsonb')")
    limit = 8 * 1024 * 1024
    nested = (
        """('{{"k": {{"at": "2027-01-01 00:00:00.9+00", "parts": [null, "' || {} || '", "' || {} || '"]}}}}')::jsonb"""
    )
    most, more = (f"repeat('x', {size})" for size in (limit, limit + 1))
    with db.transaction():
        db.execute(f"INSERT INTO t VALUES ({most}, {nested.format(most, most)})")
        for column, value in (("v", more), ("m", nested.format("''", more))):
            refusal = raises("54000", f'column "{column}"', detail=f"{limit + 1} bytes", hint="field.maxsize")
            with refusal, db.transaction():
                db.execute(f"INSERT INTO t ({column}) VALUES ({value})")
        emulator.project(properties={"odps.sql.cfile2.field.maxsize": "8193"})
        db.execute(f"INSERT INTO t (v) VALUES ({more})")
    assert emulator.partitions("t") == {"": 2}


def test_second_user_mapping_inside_the_first_row(db, emulator):
    plain(db, emulator)
    db.create_server("second")
    db.foreign_table("alias", "id bigint", server="second", table="t")
    db.execute("CREATE FUNCTION sneak() RETURNS boolean LANGUAGE sql AS 'INSERT INTO alias VALUES (1) RETURNING true'")
    db.execute("ALTER FOREIGN TABLE t ADD CHECK (sneak())")
    with raises("0A000", "second user mapping"):
        db.execute(WRITES[0])


def test_second_user_mapping(db, emulator, role):
    keyed(db, emulator)
    name = role()
    db.execute(f"GRANT ALL ON t TO {name}")
    with db.transaction():
        with db.transaction(force_rollback=True):
            db.execute("INSERT INTO t VALUES (1, 1, 'undone')")
        db.execute(f"SET LOCAL ROLE {name}; INSERT INTO t VALUES (2, 2, 'kept'); RESET ROLE")
        with raises("0A000", "second user mapping", hint="Commit before"), db.transaction():
            db.execute("INSERT INTO t VALUES (3, 3, 'refused')")
    assert published(emulator) == [(2, 2, "kept")]


def test_view_writes_with_the_mapping_of_its_owner(db, emulator, role):
    keyed(db, emulator)
    emulator.add_key("reader", "secret", deny=["write"])
    name = role(id="reader", key="secret")
    db.execute(f"CREATE VIEW v AS TABLE t; GRANT ALL ON v TO {name}; SET ROLE {name}")
    db.execute("INSERT INTO v VALUES (1, 1, 'a'); UPDATE v SET n = 2")
    assert published(emulator) == [(1, 2, "a")]


def test_misused_delete_flag(db, emulator):
    plain(db, emulator, name="keyless")
    keyed(db, emulator, [[1, 1, "a"]])
    for name in ("keyless", "t"):
        db.execute(f"ALTER FOREIGN TABLE {name} ADD gone boolean OPTIONS (delete_flag 'true')")
    with raises("0A000", "no primary key"):
        db.execute("INSERT INTO keyless VALUES (1, 1, '', true)")
    with raises("0A000", "delete_flag", hint="Use DELETE"):
        db.execute("UPDATE t SET gone = true")


def test_two_columns_for_one(db, emulator):
    plain(db, emulator)
    db.execute("ALTER FOREIGN TABLE t ADD raw bytea OPTIONS (column_name 'v')")
    with raises("42701", '"v" and "raw"'):
        db.execute(WRITES[0])


def test_masked_key(db, emulator):
    keyed(db, emulator, [[1, 1, "a"]])
    emulator.override("t", masked=["id"])
    for statement in WRITES[1:]:
        with raises("0A000", '"id" is masked'):
            db.execute(statement)


def test_definition_that_changed_under_pending_rows(db, emulator):
    plain(db, emulator)
    db.execute(f"BEGIN; {WRITES[0]}")
    emulator.create_tables("t", "extra bigint, id bigint, n bigint, v string")
    db.execute("ALTER FOREIGN TABLE t ADD extra bigint")
    for statement in (WRITES[0], "TABLE t"):
        with raises("55000", "changed during the transaction"), db.transaction():
            db.execute(statement)


def test_masks_are_not_bypassed_through_pending_rows(db, emulator, role):
    plain(db, emulator)
    emulator.override("t", masked=["v"])
    name = role()
    db.execute(f"GRANT SELECT ON t TO {name}")
    db.execute(f"BEGIN; {WRITES[0]}; SET LOCAL ROLE {name}")
    with raises("0A000", "another user mapping", detail="masks"):
        db.execute("TABLE t")
