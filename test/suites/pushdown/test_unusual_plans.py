"""Shapes of plan that the random queries do not reach give the rows that local tables give."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from suites.pushdown import shop, three_ways
from support.database import Database
from support.errors import raises
from support.waiting import wait_until

QUERIES = Path(__file__).with_name("unusual_plans.sql").read_text().split(";")[:-1]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_one_answer_from_few_jobs(store, query):
    assert len(shop.run(store, query).jobs) <= 3
    assert three_ways.answer(store, "always", f"EXPLAIN VERBOSE {query}")


def test_joins_are_sent_under_the_genetic_optimizer(store):
    tables = "items JOIN stock USING (id) JOIN (SELECT item FROM sales GROUP BY 1) s ON item = id"
    assert shop.run(store, f"SET LOCAL geqo_threshold = 2; SELECT count(*) FROM {tables}").downloaded == 1


def test_a_constant_key_is_not_taken_for_a_position(store, emulator):
    emulator.project(properties={"odps.sql.groupby.position.alias": "true"})
    tables = "items LEFT JOIN (SELECT item, 2 AS two FROM sales) s ON id = item WHERE item > 0"
    sent = shop.run(store, f"SELECT two, count(*) FROM {tables} GROUP BY two")
    assert (sent.rows, sent.downloaded) == ([(b"2", b"5")], 1)


def test_a_cached_plan_follows_the_function_in_a_partition_condition(store):
    define = "CREATE FUNCTION public.chosen(text) RETURNS boolean STABLE LANGUAGE plpgsql AS 'BEGIN RETURN {}; END'"
    store.execute(define.format("$1::int = 1"))
    # Only the plan, not the query, names a function that comes from inlining another.
    store.execute("CREATE FUNCTION public.inlined(text) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT chosen($1)'")
    store.execute("PREPARE p AS SELECT sum(n) FROM always.sales WHERE inlined(ds)")
    assert store.value("EXECUTE p") == 4
    store.execute("DROP FUNCTION chosen; " + define.format("$1::int = 3"))
    assert store.value("EXECUTE p") == 8


@pytest.mark.parametrize(
    "condition",
    [
        "n < 0 OR id IN (SELECT item FROM always.sales JOIN always.stock k ON k.id = item)",
        "n < (SELECT avg(paid) FROM always.sales GROUP BY item HAVING item = flags.n + 1)",
        "id IN (SELECT item FROM always.sales GROUP BY item HAVING avg(paid) > 0)",
        "EXISTS (SELECT FROM always.sales WHERE item = id AND sales.n > flags.n)",
    ],
)
def test_a_row_that_is_rechecked_sees_the_jobs_result_again(store, condition):
    store.execute("DROP TABLE IF EXISTS flags; CREATE TABLE public.flags AS SELECT 1::bigint AS id, 0 AS n")
    pid = store.info.backend_pid
    with Database.open(dbname=store.info.dbname) as other, ThreadPoolExecutor(1) as pool:
        with other.transaction():
            other.execute("UPDATE flags SET n = 1")
            update = pool.submit(store.column, f"UPDATE flags SET n = n + 1 WHERE {condition} RETURNING n")
            wait_until(lambda: other.value("SELECT pg_blocking_pids(%s)", [pid]))
        assert update.result() == [2]


@pytest.fixture
def domains(store):
    with store.transaction(force_rollback=True):
        store.execute(
            "CREATE DOMAIN public.small AS int NOT NULL CHECK (VALUE < 2);"
            "CREATE DOMAIN public.cheap AS numeric(12,3) NOT NULL CHECK (VALUE < 2);"
            "CREATE DOMAIN public.amount AS numeric NOT NULL CHECK (VALUE < 2);"
            "CREATE DOMAIN public.code AS char(3) NOT NULL CHECK (VALUE < 'abc');"
            "CREATE DOMAIN public.sized AS public.size NOT NULL CHECK ((VALUE).w < 2)"
        )
        yield store


@pytest.mark.parametrize(
    ("column", "domain", "first"),
    [
        ("x", "small", "1"),
        ("price", "cheap", "1.500"),
        ("price", "amount", "1.50"),
        ("code", "code", "ab "),
        ("size", "sized", "(1,cm)"),
    ],
)
def test_a_domain_is_checked_but_for_the_nulls_of_an_outer_join(domains, column, domain, first):
    domains.execute(f"ALTER FOREIGN TABLE always.items ALTER {column} TYPE public.{domain}")
    query = f"SELECT {column} FROM stock k LEFT JOIN items i ON i.id = k.id AND i.id = {{}} ORDER BY k.id"
    sent = three_ways.observe(domains, "always", query.format(1))
    assert (sent.rows, len(sent.jobs)) == ([(first.encode(),), (None,), (None,)], 1)
    with raises("23514", domain):
        three_ways.answer(domains, "always", query.format(2))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM items WHERE price > (SELECT avg(paid) FROM (SELECT paid FROM sales LIMIT 50) s)",
        "SELECT count(*) FROM items JOIN stock USING (id) WHERE id = (SELECT min(n) FROM (TABLE sales LIMIT 50) s)",
        "WITH c AS (SELECT id FROM items WHERE x NOT IN (SELECT n FROM stock LIMIT 50))"
        " SELECT count(*) FROM c a JOIN c b USING (id)",
    ],
)
def test_rows_that_a_limit_picks_are_picked_once(store, query):
    assert sum(job.sql.count("LIMIT 50") for job in shop.run(store, query).jobs) == 1
