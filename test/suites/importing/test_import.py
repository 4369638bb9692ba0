"""IMPORT FOREIGN SCHEMA: which tables, under which names, with which types."""

import pytest

from suites.importing.catalogs import columns, run_import, tables
from support.errors import raises


def test_every_page_of_tables_and_views(db, emulator):
    emulator.create_tables(list("abcd"), "id bigint")
    emulator.insert("a", [[1]])
    emulator.sql("CREATE VIEW e AS SELECT id FROM a;")
    emulator.configure(page_size=2)
    run_import(db)
    assert tables(db) == list("abcde")
    assert db.value("SELECT id FROM e") == 1


def test_limit_to_and_except_with_a_prefix(db, emulator):
    emulator.create_tables(list("abc"), "id bigint")
    run_import(db, "LIMIT TO (a, x_b, absent)", "prefix 'x_'")
    run_import(db, 'EXCEPT ("A", y_b)', "prefix 'y_'")
    assert tables(db) == ["x_a", "x_b", "y_c"]
    assert [notice.message for notice in db.notices] == ['there is no MaxCompute table "absent" in "demo"']


def test_a_schema_of_another_project(db, emulator):
    emulator.project("other", schemas=["sales"])
    emulator.create_tables("other.sales.plain", "id bigint")
    emulator.create_tables("other.sales.keyed", "id bigint", primary_key=["id"])
    run_import(db, remote='"other.sales"')
    for table in ("plain", "keyed"):
        emulator.insert(f"other.sales.{table}", [[7]])
        assert db.value(f"SELECT id FROM {table}") == 7
    with raises("HV00Q", "invalid remote schema"):
        run_import(db, remote='"a.b.c"')


def test_awkward_names(db, emulator):
    long = "n" * 70
    emulator.sql(f"""CREATE TABLE `order` (`select` int, `名称` string, xmin int, {long}a int, {long}b int,
                                           s struct<`from`:int, {long}a:int, {long}b:int>);""")
    emulator.insert("order", [[1, "杭州", 2, 3, 4, [5, 6, 7]]])
    emulator.create_tables([f"{long}a", f"{long}b"], "id bigint")
    emulator.insert(f"{long}b", [[9]])
    run_import(db)
    assert db.value('SELECT o::text FROM "order" o') == '(1,杭州,2,3,4,"(5,6,7)")'
    assert db.row('SELECT "select", 名称, xmin_ FROM "order"') == (1, "杭州", 2)
    names = tables(db)
    assert sorted(db.value(f"SELECT count(*) FROM {name}") for name in names[:2]) == [0, 1]
    run_import(db, options="if_exists 'update'")
    assert tables(db) == names


HOSTILE = [
    "it's", 'a" int); drop schema public; --', "back`tick", "end\\", "${x}", "]]>&amp;", "../up", "two\nlines",
    " spaced ", "a,b", "$$%s",
]  # fmt: skip


def backticks(name):
    return "`" + name.replace("`", "``") + "`"


@pytest.mark.parametrize("conforming", ["on", "off"])
def test_names_stay_text(db, emulator, conforming):
    members = ", ".join(f"{backticks(name)}:int" for name in HOSTILE)
    fields = ", ".join(f"{backticks(name)} int" for name in HOSTILE)
    emulator.create_tables("t", f"{fields}, m map<int,struct<{members}>>")
    values = list(range(len(HOSTILE)))
    emulator.insert("t", [[*values, [[1, values]]]])
    db.execute(f"ALTER SERVER odps OPTIONS (pushdown 'never'); SET standard_conforming_strings = {conforming}")
    for options in ("prefix '\";'", "prefix '\";', if_exists 'update'"):
        run_import(db, options=options)
        assert tables(db) == ['";t']
        row = db.value('SELECT to_jsonb(t) FROM """;t" t')
        assert row.pop("m")[0]["value"] == row == dict(zip(HOSTILE, values, strict=True))


def test_comments_stay_text(db, emulator):
    emulator.sql(r"CREATE TABLE t (id int COMMENT 'a\'); DROP SCHEMA public; -- \\ ]]>&') COMMENT '订单\n$$';")
    run_import(db)
    assert db.row("SELECT obj_description('t'::regclass), col_description('t'::regclass, 1)") == (
        "订单\n$$",
        "a'); DROP SCHEMA public; -- \\ ]]>&",
    )


def test_an_unknown_type_costs_only_its_column(db, emulator):
    emulator.create_tables("t", "id bigint, g geography, v array<variant>")
    run_import(db)
    assert columns(db, "t") == {"id": "bigint"}
    assert [(n.severity, n.message.split('"')[1]) for n in db.notices] == [("WARNING", "g"), ("WARNING", "v")]


def test_map_functions(db, emulator):
    emulator.create_tables(["t", "u"], "a map<tinyint,array<int>>, b map<string,struct<x:int>>, c array<map<int,int>>")
    emulator.insert("t", [[[[1, [1]], [2, [2, 3]], [3, None]], [["k", [4]]], [[[5, 6]], []]]])
    run_import(db)
    assert db.row("SELECT map_get(a, 2), map_get(a, 9), map_keys(a), map_values(a)::text FROM t") == (
        [2, 3],
        None,
        [1, 2, 3],
        '{"{1}","{2,3}",NULL}',
    )
    assert db.row("SELECT (map_get(b, 'k')).x, (map_values(b))[1].x, map_get(c[1], 5), map_keys(c[2]) FROM t") == (
        4,
        4,
        6,
        [],
    )
    assert columns(db, "t")["a"] == columns(db, "u")["a"] == "map_int2_int4_array[]"


def test_rows_copy_between_tables_of_one_shape(db, emulator):
    emulator.create_tables(["t", "u"], "s struct<x:int,inner_:struct<y:string>>, other struct<x:bigint,inner_:int>")
    emulator.insert("t", [[[1, ["a"]], [2, 3]]])
    run_import(db, "LIMIT TO (u)")
    run_import(db, "LIMIT TO (t)")
    db.execute("INSERT INTO u SELECT * FROM t")
    assert emulator.rows("u") == emulator.rows("t")


def test_twenty_levels(db, emulator):
    remote, value = "int", 1
    for level in range(20):
        remote = ("array<{}>", "map<string,{}>", "struct<member:{}>")[level % 3].format(remote)
        value = [["k", value]] if level % 3 == 1 else [value]
    emulator.create_tables(["t", "u"], f"deep {remote}")
    emulator.insert("t", [[value]])
    run_import(db, "LIMIT TO (t)")
    db.execute("INSERT INTO t SELECT * FROM t")
    assert emulator.rows("t") == [[value], [value]]


def test_type_names_give_way_to_what_exists(db, emulator, connect, role):
    emulator.create_tables("t", "s struct<x:int>, m map<int,int>, g array<array<array<int>>>")
    emulator.create_tables("z", "m map<int,string>")
    emulator.create_tables("map_int4_text", "id bigint")
    emulator.insert("t", [[[1], [[2, 3]], [[[4]]]]])
    db.execute("CREATE TYPE map_int4_int4 AS (mine text)")
    connect(user=role()).execute("""CREATE DOMAIN int4_array AS int[] CHECK (false);
                                    COMMENT ON TYPE int4_array IS 'MaxCompute inner array: int4_array'""")
    run_import(db)
    assert db.row("SELECT (s).x, map_get(m, 2), ((g[1])[1])[1] FROM t") == (1, 3, 4)
    assert columns(db, "map_int4_int4") == {"mine": "text"}
    before = columns(db, "t")
    run_import(db, options="if_exists 'update'")
    assert columns(db, "t") == before


def test_an_ordinary_role_under_any_search_path(db, emulator, connect, role):
    emulator.create_tables("t", "m map<string,int>")
    emulator.insert("t", [[[["a", 1]]]])
    user = connect(user=role())
    user.execute("CREATE DOMAIN public.text AS int; SET search_path = public, pg_catalog")
    run_import(user)
    assert user.value("SELECT map_get(m, 'a') FROM t") == 1
    assert user.value("SHOW search_path") == "public, pg_catalog"
