"""How arrays, composite types, domains and jsonb bind to nested types, and what they refuse."""

import math

import pytest

from suites.types.model import NANOS
from support.errors import raises


@pytest.fixture(scope="module", autouse=True)
def local_types(module_db):
    module_db.execute("""
        CREATE TYPE entry AS (key text, value int);
        CREATE TYPE point3 AS (z int, junk text, "X" int);
        ALTER TYPE point3 DROP ATTRIBUTE junk;
        CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
        CREATE DOMAIN short_list AS positive[] CHECK (cardinality(VALUE) < 3);
        CREATE DOMAIN named_entry AS entry CHECK ((VALUE).key <> '');
        CREATE DOMAIN code AS varchar(2)
    """)


def test_members_bind_by_name(read, written):
    remote = "struct<x:int,skipped:map<string,array<int>>,z:int>"
    assert read(remote, "point3", [[1, [["k", [5, None]]], 3]]) == ["(3,1)"]
    assert written(remote, "point3", ["(3,1)"]) == [[1, None, 3]]


def test_a_name_too_long_for_an_attribute_binds_by_place(db, read):
    db.execute("CREATE TYPE long_names AS (first int, second int)")
    assert read(f"struct<{'n' * 70}a:int,{'n' * 70}b:int>", "long_names", [[1, 2]]) == ["(1,2)"]


@pytest.mark.parametrize(
    ("remote", "local", "detail"),
    [
        ("bigint", "date", "BIGINT cannot be declared as date; it can be declared as bigint"),
        ("binary", "text", "it can be declared as bytea"),
        ("timestamp_ntz", "timestamptz", "it can be declared as timestamp without time zone"),
        ("array<int>", "int", "it can be declared as an array or jsonb"),
        ("array<smallint>", "int2vector", "it can be declared as an array or jsonb"),
        ("array<date>", "int[]", "DATE cannot be declared as integer"),
        ("map<string,int>", "text[]", r"an array of a composite type \(key, value\), or jsonb"),
        ("map<string,int>", "point3[]", 'Attribute "z" of type point3'),
        ("struct<x:int>", "point3", 'Attribute "z" of type point3 has no member'),
        ("struct<x:int>", "text", "it can be declared as a composite type or jsonb"),
        (f"{'array<' * 7}int{'>' * 7}", "int[]", "at most 6 dimensions"),
    ],
)
def test_a_declaration_that_cannot_work(db, column, remote, local, detail):
    table = column(remote, local, [None])
    for statement in (f"SELECT c FROM {table}", f"INSERT INTO {table} VALUES (NULL)"):
        with raises("42804", f'^column "c" of MaxCompute table demo.{table} has type .* declared as', detail=detail):
            db.execute(statement)


@pytest.mark.parametrize("odd", ["geography", "array<variant>"])
def test_an_unknown_type_blocks_only_its_column(db, emulator, unique, odd):
    table = db.foreign_table(unique("t"), "id bigint, odd text")
    emulator.create_tables(table, f"id bigint, odd {odd}")
    emulator.insert(table, [[1, None]])
    assert db.column(f"SELECT id FROM {table}") == [1]
    with raises("0A000", f'(?i)column "odd" of MaxCompute table demo.{table} has the unsupported type {odd}'):
        db.execute(f"SELECT odd FROM {table}")


@pytest.mark.parametrize(
    ("remote", "local", "good", "text", "bad", "sqlstate"),
    [
        ("bigint", "positive", 1, "1", 0, "23514"),
        ("bigint", "positive", 1, "1", None, "23502"),
        ("string", "code", "ab", "ab", "abc", "22001"),
        ("array<int>", "short_list", [1], "{1}", [1, None], "23502"),
        ("array<array<int>>", "short_list[]", [[1], []], '{"{1}","{}"}', [[1, 2, 3]], "23514"),
        ("map<string,int>", "named_entry[]", [["a", 1]], '{"(a,1)"}', [["", 1]], "23514"),
    ],
)
def test_domains_keep_their_constraints(read, written, remote, local, good, text, bad, sqlstate):
    assert read(remote, local, [good]) == [text]
    assert written(remote, local, [text]) == [good]
    with raises(sqlstate):
        read(remote, local, [good, bad])


def test_a_rectangle_can_be_one_array_of_several_dimensions(read, written):
    values, texts = [[[1, 2], [3, None]], [[7]], []], ["{{1,2},{3,NULL}}", "{{7}}", "{}"]
    assert read("array<array<bigint>>", "bigint[][]", values) == texts
    assert written("array<array<bigint>>", "bigint[][]", texts) == values
    cube = [[[1, 2, 3], [4, 5, 6]]] * 3
    assert written("array<array<array<int>>>", "int[]", read("array<array<array<int>>>", "int[]", [cube])) == [cube]
    assert read("array<map<string,int>>", "entry[]", [[[["a", 1]], [["a", 2]]]]) == ['{{"(a,1)"},{"(a,2)"}}']


@pytest.mark.parametrize(
    ("value", "detail"),
    [([[1], [2, 3]], "of 1 and of 2 elements"), ([[1], None], "a NULL inner"), ([[]], "an empty inner")],
)
def test_any_other_shape_says_what_to_declare(read, value, detail):
    with raises("2202E", 'not rectangular in column "c"', detail=detail, hint="array of a domain .* or as jsonb"):
        read("array<array<bigint>>", "bigint[][]", [value])


def test_written_arrays_need_the_right_dimensions(written):
    assert written("array<int>", "int[]", ["[5:6]={1,2}"]) == [[1, 2]]
    for remote, text in (("array<int>", "{{1}}"), ("array<array<int>>", "{1}")):
        with raises("2202E", 'wrong number of array dimensions in column "c"'):
            written(remote, "int[]", [text])


MANY = ",".join(f'"(k{i},1)"' for i in range(20))


@pytest.mark.parametrize(
    ("remote", "local", "text", "sqlstate", "message"),
    [
        ("map<string,int>", "entry[]", '{"(a,1)","(b,2)","(a,3)"}', "22000", "duplicate map key"),
        ("map<string,int>", "entry[]", f'{{{MANY},"(k3,2)"}}', "22000", "duplicate map key"),
        ("map<char(3),int>", "entry[]", '{"(a,1)","(a ,2)"}', "22000", "duplicate map key"),
        ("map<int,int>", "jsonb", '{"1": 1, "01": 2}', "22000", "duplicate map key"),
        ("map<string,int>", "entry[]", '{"(,1)"}', "22004", "NULL map key"),
        ("map<string,int>", "entry[]", "{NULL}", "22004", "NULL map key"),
        ("array<int>", "jsonb", "{}", "42804", "JSON of the wrong shape"),
        ("array<int>", "jsonb", "1", "42804", "JSON of the wrong shape"),
        ("array<string>", "jsonb", "[1]", "42804", "JSON of the wrong shape"),
        ("struct<a:int>", "jsonb", '{"b": 1}', "42804", "JSON of the wrong shape"),
        ("struct<a:int>", "jsonb", '{"a": 1, "A": 2}', "42804", "JSON of the wrong shape"),
        ("array<tinyint>", "jsonb", "[128]", "22003", "value out of range"),
        ("array<int>", "jsonb", "[1.5]", "22003", "value out of range"),
        ("array<datetime>", "jsonb", '["2027-01-01 00:00"]', "22007", "invalid DATETIME"),
    ],
)
def test_a_container_that_cannot_be_written(written, remote, local, text, sqlstate, message):
    with raises(sqlstate, f'^{message} in column "c"'):
        written(remote, local, [text])


@pytest.mark.parametrize(
    ("remote", "value", "text"),
    [
        ("array<bigint>", [2**63 - 1, None], "[9223372036854775807, null]"),
        (
            "array<decimal(38,18)>",
            ["12345678901234567890.000000000000000001"],
            "[12345678901234567890.000000000000000001]",
        ),
        ("array<double>", [0.1 + 0.2, math.inf, -math.inf], '[0.30000000000000004, "Infinity", "-Infinity"]'),
        ("array<binary>", [b"\0\xff", b""], r'["\\x00ff", "\\x"]'),
        ("array<timestamp>", [NANOS + 5], '["1970-01-01T00:00:01.000000005Z"]'),
        ("struct<d:date,t:timestamp_ntz>", [1, 5], '{"d": "1970-01-02", "t": "1970-01-01T00:00:00.000000005"}'),
        ("struct<m:interval_year_month,s:interval_day_time>", [14, -3 * NANOS // 2], '{"m": 14, "s": -1.500000000}'),
        ("array<json>", ['{"a": 1}', '"s"'], '[{"a": 1}, "s"]'),
        ("map<int,boolean>", [[1, True]], '{"1": true}'),
        ("map<boolean,string>", [[False, None]], '{"false": null}'),
        ("map<date,array<int>>", [[0, []]], '{"1970-01-01": []}'),
        ("map<array<string>,int>", [[["a"], 1]], r'{"[\"a\"]": 1}'),
    ],
)
def test_the_forms_in_jsonb(read, written, remote, value, text):
    assert read(remote, "jsonb", [value]) == [text]
    assert written(remote, "jsonb", [text]) == [value]


def test_nan_in_jsonb(read, written):
    assert read("array<float>", "jsonb", [[math.nan]]) == ['["NaN"]']
    assert math.isnan(written("array<float>", "jsonb", ['["NaN"]'])[0][0])


def test_jsonb_may_leave_members_out_and_quote_numbers(written):
    texts = ['{"B": "9007199254740993"}', "{}", "null"]
    assert written("struct<a:int,b:bigint>", "jsonb", texts) == [[None, 2**53 + 1], [None, None], None]


def test_jsonb_never_merges_keys(read):
    with raises("22000", "map that jsonb cannot hold", hint="array of a composite"):
        read("map<string,int>", "jsonb", [[[b"\xfe", 1], [b"\xff", 2]]], invalid_text="replace")


@pytest.mark.parametrize(
    ("remote", "local", "value"),
    [("struct<key:int,value:int>", "{}", [1, 2]), ("map<int,int>", "{}[]", [[1, 2]])],
)
def test_a_type_that_changes_under_a_cursor(db, unique, column, remote, local, value):
    pair = unique("pair")
    db.execute(f"CREATE TYPE {pair} AS (key int, value int)")
    table = column(remote, local.format(pair), [value] * 3)
    with db.transaction(force_rollback=True):
        db.execute(f"DECLARE rows CURSOR FOR SELECT c::text FROM {table}")
        first = db.value("FETCH rows")
        db.execute(f"ALTER TYPE {pair} RENAME ATTRIBUTE key TO k; ALTER TYPE {pair} RENAME ATTRIBUTE k TO key")
        assert db.value("FETCH rows") == first
        db.execute(f"ALTER TYPE {pair} DROP ATTRIBUTE value, ADD ATTRIBUTE value numeric")
        with raises("55000", f"type {pair} was altered while it was in use"):
            db.execute("FETCH rows")


def test_another_session_waits_to_alter_a_type_in_use(db, connect, unique, column):
    pair, other = unique("pair"), connect()
    db.execute(f"CREATE TYPE {pair} AS (a int, b int)")
    table = column("struct<a:int,b:int>", pair, [[1, 2]])
    other.execute("SET lock_timeout = '50ms'")
    with db.transaction():
        db.execute(f"TABLE {table}")
        with raises("55P03"):
            other.execute(f"ALTER TYPE {pair} DROP ATTRIBUTE b")
