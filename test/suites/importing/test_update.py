"""if_exists: following remote changes without losing what depends on a table."""

import pytest

from suites.importing.catalogs import columns, run_import
from support.errors import raises

UPDATE = "if_exists 'update'"


def test_skip_and_error(db, emulator):
    emulator.create_tables("t", "a bigint")
    run_import(db)
    emulator.create_tables(["t", "u"], "b bigint")
    with raises("42P07", '"t"', hint="if_exists"):
        run_import(db)
    run_import(db, options="if_exists 'skip'")
    assert (columns(db, "t"), columns(db, "u")) == ({"a": "bigint"}, {"b": "bigint"})


def test_update_keeps_grants_and_views(db, emulator, role):
    emulator.create_tables("t", "id bigint, gone int, wider int, s struct<x:int>")
    run_import(db)
    struct = columns(db, "t")["s"]
    name = role()
    db.execute(f"GRANT SELECT ON t TO {name}; CREATE VIEW w AS SELECT id, (s).x FROM t")
    emulator.create_tables("t", "added string, s struct<x:int>, wider bigint, id bigint", primary_key=["id"])
    emulator.insert("t", [["new", [1], 2**40, 7]])
    run_import(db, options=UPDATE)
    assert columns(db, "t") == {"id": "bigint!", "wider": "bigint", "s": struct, "added": "text"}
    assert db.row("SELECT * FROM w") == (7, 1)
    assert db.row("SELECT wider, added FROM t") == (2**40, "new")
    assert db.value(f"SELECT has_table_privilege('{name}', 't', 'SELECT')")


@pytest.mark.parametrize("remote", ["s struct<x:int>", "a string, s struct<x:int>", "a int, s struct<y:int>"])
def test_a_blocked_change_names_the_dependent(db, emulator, remote):
    emulator.create_tables("t", "a int, s struct<x:int>")
    run_import(db)
    db.execute("CREATE VIEW keeper AS SELECT a, (s).x FROM t")
    emulator.create_tables("t", remote)
    with pytest.raises(Exception, match="keeper"):
        run_import(db, options=UPDATE)
    assert columns(db, "keeper") == {"a": "integer", "x": "integer"}


def test_a_changed_struct_leaves_stored_values_alone(db, emulator):
    emulator.create_tables("t", "s array<struct<gone:int,x:int>>")
    emulator.insert("t", [[[[1, 2]]]])
    run_import(db)
    db.execute("CREATE TABLE stored AS SELECT * FROM t")
    emulator.create_tables("t", "s array<struct<x:string,added:int>>")
    emulator.insert("t", [[[["a", 3]]]])
    run_import(db, options=UPDATE)
    assert db.row("SELECT s[1].x, s[1].added FROM t") == ("a", 3)
    assert db.row("SELECT s[1].gone, s[1].x FROM stored") == (1, 2)


def test_update_keeps_the_users_own_choices(db, emulator):
    emulator.create_tables("t", "id string, m map<int,int>, v int")
    run_import(db, options="complex_as 'jsonb'")
    db.execute("""
        ALTER FOREIGN TABLE t ALTER id TYPE uuid, ADD gone bool OPTIONS (delete_flag 'true');
        ALTER FOREIGN TABLE t RENAME v TO amount""")
    run_import(db, options=UPDATE)
    assert columns(db, "t") == {"id": "uuid", "m": "jsonb", "amount": "integer", "gone": "boolean"}
    run_import(db, options=f"{UPDATE}, complex_as 'composite'")
    assert columns(db, "t")["m"] == "map_int4_int4[]"


NESTED = "a array<string>, s struct<x:string,y:array<array<decimal(10,2)>>>, m map<int,struct<z:int>>"


def test_update_keeps_nested_types_that_the_user_wrote(db, emulator):
    emulator.create_tables("t", NESTED)
    db.execute("""
        CREATE DOMAIN prices AS numeric(10,2)[]; CREATE DOMAIN document AS jsonb;
        CREATE TYPE mine AS (y prices[], gone int, "X" uuid); ALTER TYPE mine DROP ATTRIBUTE gone""")
    db.foreign_table("t", "a uuid[], s mine, m document")
    run_import(db, options=UPDATE)
    assert columns(db, "t") == {"a": "uuid[]", "s": "mine", "m": "document"}
    run_import(db, options=f"{UPDATE}, complex_as 'jsonb'")
    assert columns(db, "t") == {"a": "jsonb", "s": "jsonb", "m": "document"}


def test_update_keeps_types_in_another_schema(db, emulator):
    emulator.create_tables("t", NESTED)
    db.execute("""
        CREATE SCHEMA first; IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO first;
        ALTER FOREIGN TABLE first.t SET SCHEMA public; CREATE VIEW w AS TABLE t""")
    run_import(db, options=UPDATE)
    assert columns(db, "t")["m"].startswith("first.")


def test_update_follows_a_change_at_any_depth(db, emulator):
    changes = {
        "array<array<int>>": "array<string>",
        "array<int>": "array<array<int>>",
        "array<json>": "array<struct<x:int>>",
        "array<array<decimal(10,2)>>": "array<array<decimal(12,2)>>",
        "map<int,int>": "map<int,bigint>",
        "map<int,string>": "array<string>",
        "struct<x:int>": "struct<x:int,y:int>",
        "struct<x:int,y:int>": "struct<x:int>",
        "struct<y:int>": "map<int,int>",
        "string": "struct<x:int>",
    }
    before, after = (", ".join(f"c{n} {kind}" for n, kind in enumerate(kinds)) for kinds in (changes, changes.values()))
    emulator.create_tables("t", before)
    run_import(db)
    emulator.create_tables(["t", "fresh"], after)
    run_import(db, options=UPDATE)
    assert columns(db, "t") == columns(db, "fresh")


@pytest.mark.parametrize(
    "existing",
    [
        "TABLE t (mine int)",
        "FOREIGN TABLE t (mine int) SERVER odps OPTIONS (table 'u')",
        "FOREIGN TABLE t (mine int) SERVER odps OPTIONS (query 'SELECT a FROM t')",
    ],
)
def test_update_leaves_other_relations_alone(db, emulator, existing):
    emulator.create_tables("t", "a int")
    db.execute(f"CREATE {existing}")
    with raises("42P07", "does not stand for"):
        run_import(db, options=UPDATE)
    assert columns(db, "t") == {"mine": "integer"}


def test_update_needs_ownership(db, emulator, connect, role):
    emulator.create_tables("t", "a int")
    run_import(db)
    with raises("42501", "owner"):
        run_import(connect(user=role()), options=UPDATE)


def test_a_virtual_column_needs_no_remote_twin(db, emulator):
    if db.info.server_version < 180000:
        pytest.skip("virtual generated columns came with PostgreSQL 18")
    emulator.create_tables("t", "n int")
    emulator.insert("t", [[4]])
    db.foreign_table("t", "n int, twice int GENERATED ALWAYS AS (n * 2) VIRTUAL")
    run_import(db, options=UPDATE)
    db.execute("ANALYZE t")
    assert db.row("SELECT twice, t::text FROM t") == (8, "(4,8)")
