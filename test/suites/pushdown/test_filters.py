"""Which conditions on one table reach the job, and that each finds just its rows."""

import pytest

from suites.pushdown import shop

EXACT = {
    "x IN (1, 2)": [1, 2],
    "x NOT IN (1, 2)": [3],
    "x NOT IN (1, NULL)": [],
    "(x IN (1, NULL)) IS NULL": [2, 3, 4],
    "x <> ALL ('{}')": [1, 2, 3, 4],
    "x < 5000000000": [1, 2, 3],
    "x + 1 = id * 2": [1],
    "(x - 4) / 2 = -1 AND (x - 4) % 2 = -1": [1],
    "x IS DISTINCT FROM 1": [2, 3, 4],
    "nullif(x, 1) IS NULL": [1, 4],
    "CASE x WHEN 1 THEN 'one' ELSE name END IN ('one', 'B')": [1, 2],
    "coalesce(price, 0) <= 0": [3, 4],
    "sold IS NOT TRUE": [2, 4],
    "name = 'it''s'": [4],
    "name = U&'\\FFFF'": [],
    "name < 'a'": [2],
    "name LIKE 'c%é'": [3],
    "name LIKE 'c__'": [3],
    "name NOT LIKE '%.%'": [1, 2, 3, 4],
    "substr(name, 3) || '!' = 'é!' AND length(name) = 3": [3],
    "code = 'ab '": [1],
    "price = 1.5": [1],
    "price = 1.501": [],
    "price > -0.751": [1, 2, 3],
    "price * x < 1.4999": [3],
    "NOT (price < 'NaN')": [],
    "price > -1e30": [1, 2, 3],
    "day = '2026-02-01'": [2],
    "day < 'infinity'": [1, 2, 3],
    "day <= timestamp '2026-01-31 23:59'": [1],
    "day > timestamptz '2026-01-01 00:00+01'": [1, 2, 3],
    "extract(year FROM day) = 2027": [3],
    "day - date '2026-01-01' = 31": [2],
    "extract(hour FROM wall) = 23 AND wall::date = '1969-12-31'": [2],
    "seen = '2025-12-31 16:00+00'": [1],
    "seen > '2025-12-31 15:59:59.9999+00'": [1, 2, 3],
    "seen >= date '2026-01-01'": [2, 3],
    "exact = '2026-01-01 00:00:00.123456+00'": [1],
    "exact > '2026-01-01 00:00:00.123456+00'": [2, 3],
    "seen > now() - interval '90 years'": [1, 2, 3],
    "weight = 1.5::real": [2],
    "weight = 0.1::real": [1],
    "score < 1": [1],
    "'red' = ANY (tags)": [1, 2],
    "cardinality(tags) = 2": [1],
    "(size).unit = 'cm' AND (size).w > 1": [3],
    "id = ANY (ARRAY(SELECT generate_series(2, 3)))": [2, 3],
}


@pytest.mark.parametrize(("condition", "expected"), EXACT.items())
def test_only_the_matching_rows_are_downloaded(store, condition, expected):
    sent = shop.run(store, f"SELECT id FROM items WHERE {condition}")
    assert shop.ids(sent) == expected
    assert (len(sent.jobs), sent.downloaded) == (1, len(expected))


@pytest.mark.parametrize(
    "condition",
    [
        "upper(name) = 'A'",
        "name COLLATE english < 'b'",
        "price / 3 > 0",
        "NOT (score < 1) IS TRUE",
        "day > '1500-01-01'",
        "seen::date = '2026-01-01'",
        "size IS NULL",
        "x + random() > 0",
    ],
)
def test_what_could_differ_stays_local(store, condition):
    assert shop.run(store, f"SELECT id FROM items WHERE {condition}").jobs == []


def test_a_condition_is_sent_in_part(store):
    sent = shop.run(store, "SELECT id FROM items WHERE (x = 1 AND upper(name) = 'Z') OR x = 2")
    assert (shop.ids(sent), sent.downloaded) == ([2], 2)


@pytest.mark.parametrize(
    ("column", "type_name", "values"),
    [
        ("price", "numeric", ["1.5", "1.499", "'NaN'", "'-Infinity'", "NULL"]),
        ("day", "date", ["'2026-02-01'", "'infinity'", "'0044-03-15 BC'"]),
        ("exact", "timestamptz", ["'2026-01-01 00:00:00.123456+00'", "'-infinity'"]),
        ("id", "bigint", ["2", "-9223372036854775808"]),
    ],
)
def test_a_generic_plan_is_exact_for_any_parameter(store, column, type_name, values):
    for value in values:
        counts = ", ".join(f"count(*) FILTER (WHERE {column} {op} $1)" for op in ("<", "<=", "=", "<>", ">=", ">"))
        store.execute("DEALLOCATE ALL")
        store.execute(f"PREPARE p({type_name}) AS SELECT {counts} FROM always.items")
        store.execute("SET plan_cache_mode = force_generic_plan")
        assert "Aggregate" not in store.explain(f"EXECUTE p({value})")
        expected = store.rows(f"SELECT {counts} FROM local.items".replace("$1", f"({value})::{type_name}"))
        assert store.rows(f"EXECUTE p({value})") == expected
    store.execute("RESET plan_cache_mode")


@pytest.mark.parametrize(
    ("condition", "partitions"),
    [
        ("ds::int % 2 = 1 AND n > 0", ["1", "3"]),
        ("(ds = '1' AND n = 2) OR (ds = '2' AND n = 4)", ["1", "2"]),
        ("ds = (SELECT '2') AND n > 0", ["2"]),
    ],
)
def test_a_job_is_billed_only_for_the_chosen_partitions(store, condition, partitions):
    (job,) = shop.run(store, f"SELECT sum(n) FROM sales WHERE {condition}").jobs
    assert sorted(job.scanned) == [f"sales/ds={value}" for value in partitions]


def test_a_view_takes_only_conditions_that_need_no_settings(store):
    sent = shop.run(store, "SELECT id FROM recent WHERE name <> 'B' AND x + 1 < 5")
    assert (shop.ids(sent), sent.downloaded) == ([3], 2)
    sent = shop.run(store, "SELECT id FROM recent WHERE seen <= '2026-01-01 00:00+00'")
    assert (shop.ids(sent), sent.downloaded) == ([2], 1)
    assert "odps.sql.timezone" not in sent.jobs[0].settings


@pytest.mark.parametrize("result", ["(SELECT NULL::int)", "1::smallint"])
def test_a_view_is_sent_no_type_that_its_project_may_lack(store, emulator, result):
    emulator.project(properties={"odps.sql.type.system.odps2": "false"})
    try:
        assert shop.ids(shop.run(store, f"SELECT id FROM recent WHERE id IS DISTINCT FROM {result}")) == [2, 3, 4]
    finally:
        emulator.project(properties={"odps.sql.type.system.odps2": "true"})


def test_an_instant_read_as_a_wall_clock_is_filtered_roughly(store, emulator):
    store.foreign_table("public.walls", "id bigint, seen timestamp", table="items", pushdown="always")
    assert store.column("SELECT id FROM walls WHERE seen = '2026-01-01 00:00'") == [1]
    assert emulator.jobs()[-1].rows == 2


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT count(*) FROM items WHERE CASE WHEN {0} = '' THEN x = 1 ELSE x = {0}::int END", 1),
        ("SELECT count(*) FROM items WHERE {0} = '' OR x = {0}::int", 4),
        ("SELECT count(*) FROM items WHERE x = 1 OR ({0} <> '' AND x = {0}::int)", 1),
        ("SELECT count(*) FROM items WHERE {0} <> '' AND x = {0}::int", 0),
        ("SELECT count(*) FROM sales JOIN stock ON id = item WHERE {0} <> '' AND ds::int = {0}::int", 0),
        ("SELECT count(x + {0}::int) FILTER (WHERE {0} <> '') FROM items", 0),
    ],
)
def test_a_parameter_is_not_evaluated_ahead_of_the_test_that_guards_it(store, query, rows):
    assert shop.run(store, query.format("(SELECT '')")).rows == [(b"%d" % rows,)]


def test_case_guards_a_setting_but_lets_the_clock_be_sent(store):
    setting = "current_setting('application_name')"
    query = f"SELECT id FROM items WHERE CASE WHEN {setting} ~ '^[0-9]+$' THEN x = {setting}::int ELSE x = 1 END"
    assert shop.ids(shop.run(store, query)) == [1]
    sent = shop.run(store, "SELECT sum(CASE WHEN seen > now() - interval '90 years' THEN x END) FROM items")
    assert (sent.rows, sent.downloaded) == ([(b"6",)], 1)


@pytest.mark.parametrize("statement", ["UPDATE stock SET n = n + 1 WHERE id = 2", "DELETE FROM stock WHERE id = 2"])
def test_changing_one_key_downloads_one_row(store, statement):
    assert shop.run(store, statement + " RETURNING id").downloaded == 1
