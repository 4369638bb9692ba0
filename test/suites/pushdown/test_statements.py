"""Joins, groups, limits and subqueries: how many jobs each takes, and how many rows come back."""

import pytest

from suites.pushdown import shop

WHOLE = [
    "SELECT name, n FROM items JOIN sales ON id = item AND n > x",
    "SELECT name, n FROM items LEFT JOIN sales ON id = item AND n > 1 AND x = 1",
    "SELECT name, n FROM items RIGHT JOIN sales ON id = item WHERE name IS DISTINCT FROM 'a'",
    "SELECT name, n FROM (SELECT * FROM items WHERE id > 1) i FULL JOIN sales ON id = item",
    "SELECT id, one FROM items LEFT JOIN (SELECT item, 1 AS one FROM sales) s ON id = item",
    "SELECT i.id, s.n, k.n FROM items i LEFT JOIN (sales s JOIN stock k ON k.id = item) ON i.id = item",
    "SELECT sum(n) FROM items JOIN sales ON id = item WHERE id = 1",
    "SELECT name FROM items WHERE id = 1 AND id IN (SELECT item FROM sales)",
    "SELECT tags, size, weight, exact FROM items JOIN stock USING (id)",
    "SELECT id FROM items WHERE EXISTS (SELECT FROM sales WHERE item = id AND n <> x)",
    "SELECT id FROM items WHERE NOT EXISTS (SELECT FROM sales WHERE item = id)",
    "SELECT id FROM items WHERE id NOT IN (SELECT item FROM sales)",
    "SELECT id FROM items WHERE id NOT IN (SELECT item FROM sales WHERE item > 1)",
    "SELECT count(*), count(x), sum(x), sum(id), avg(x), avg(price), min(name), max(day), max(exact) FROM items",
    "SELECT sum(CASE WHEN sold THEN score ELSE 0 END), avg(score), bool_and(sold), bool_or(sold) FROM items",
    "SELECT count(*), sum(price), avg(price) FROM items WHERE id < 0",
    "SELECT ds, count(DISTINCT item), sum(paid) FILTER (WHERE n > 1), avg(DISTINCT n) FROM sales GROUP BY ds",
    "SELECT ds, sum(CASE WHEN n > 3 THEN paid * 1.10 ELSE 0 END) / 3 FROM sales GROUP BY 1",
    "SELECT n % 2, sum(paid * (1 - paid) * (1 + paid)) FROM sales GROUP BY 1 HAVING count(*) > 2",
    "SELECT 'k', count(*) FROM items WHERE id < 0 GROUP BY 1",
    "SELECT 1 FROM sales HAVING count(*) > 1",
    "SELECT DISTINCT item, n > 1 FROM sales",
    "SELECT DISTINCT ds > '1', count(*) FROM sales GROUP BY 1",
    "SELECT c, count(*) FROM (SELECT count(*) AS c FROM sales GROUP BY ds) s GROUP BY c",
    "SELECT name, mean FROM items JOIN (SELECT item, avg(paid) AS mean FROM sales GROUP BY 1) s ON id = item",
    "SELECT count(*) FROM (SELECT 1 FROM sales ORDER BY n DESC LIMIT 3) s",
    "WITH t AS (SELECT item, sum(n) AS n FROM sales GROUP BY 1) SELECT item FROM t WHERE n = (SELECT max(n) FROM t)",
    "SELECT id FROM items WHERE price > (SELECT min(paid) FROM sales)",
    "SELECT id FROM items WHERE (SELECT count(*) FROM sales WHERE item = id) = 0",
    "SELECT id FROM items WHERE x < (SELECT 2 * max(n) FROM sales WHERE item = id)",
    "SELECT ds FROM sales GROUP BY ds HAVING sum(n) > (SELECT sum(x) FROM items)",
    "SELECT x, count(*), max(name) FROM recent GROUP BY x",
]


@pytest.mark.parametrize("query", WHOLE)
def test_one_job_returns_only_the_answer(store, session_java, query):
    sent = shop.run(store, query)
    assert len(sent.jobs) == 1
    assert sent.downloaded == len(sent.rows)
    assert session_java.syntax_errors(sent.jobs[0].sql) == []


@pytest.mark.parametrize(
    ("query", "downloaded"),
    [
        ("SELECT id FROM items ORDER BY price DESC LIMIT 2", 2),
        ("SELECT id FROM items ORDER BY x + 1 NULLS FIRST, code LIMIT 1 OFFSET 2", 3),
        ("SELECT id FROM items ORDER BY exact LIMIT 1", 1),
        ("SELECT item FROM sales GROUP BY item ORDER BY sum(n) DESC, item LIMIT 2", 2),
        ("SELECT count(*) FROM (SELECT id FROM stock LIMIT 2) s", 1),
        ("SELECT count(*) FROM (SELECT id FROM stock LIMIT 0) s", 0),
        ("SELECT id FROM items ORDER BY score LIMIT 1", 4),
        ("SELECT id FROM items ORDER BY sold FETCH FIRST 1 ROW WITH TIES", 4),
        ("SELECT * FROM (SELECT id FROM items WHERE x > 0 ORDER BY id DESC) s LIMIT 1", 3),
    ],
)
def test_a_limit_is_sent_where_the_order_is_the_same(store, query, downloaded):
    assert shop.run(store, query, ordered=True).downloaded == downloaded


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, item FROM items, sales WHERE x < n",
        "SELECT id, n FROM items JOIN sales ON id = item AND upper(name) < ds || 'Z'",
        "SELECT score, count(*) FROM items GROUP BY score",
        "SELECT ds, n, count(*) FROM sales GROUP BY ROLLUP (ds, n)",
        "SELECT ds FROM sales GROUP BY ds HAVING avg(n) > 2.4",
        "SELECT ds, rank() OVER (ORDER BY sum(n), ds) FROM sales GROUP BY ds",
        "SELECT DISTINCT generate_series(1, n) FROM sales",
        "SELECT i, n FROM items i JOIN stock USING (id)",
        "SELECT sum(id) FROM recent",
        "SELECT sum(c) FROM (SELECT count(*) AS c FROM sales WHERE n < (SELECT 3) GROUP BY ds) s",
        "SELECT id, (SELECT sum(n) FROM sales WHERE item = id AND n < 5) FROM items",
        "SELECT id, c FROM items, LATERAL (SELECT count(*) AS c FROM stock k WHERE k.n > x) s",
        "SELECT id FROM items WHERE EXISTS (SELECT FROM stock k WHERE k.n = (SELECT x * 5) OFFSET 0)",
    ],
)
def test_the_rest_is_done_locally_and_never_with_a_job_for_each_row(store, query):
    assert len(shop.run(store, query).jobs) <= 2


def test_an_empty_select_list_keeps_the_row_count(store):
    for _ in range(2):
        assert shop.run(store, "SELECT FROM items JOIN sales ON id = item").rows == [()] * 5


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM items JOIN (VALUES (4), (99)) v (k) ON id = k WHERE id > 0 LIMIT 1",
        "SELECT id FROM items WHERE id > 0 AND upper(name) = 'IT''S' LIMIT 1",
        "SELECT i.id FROM items i JOIN items j USING (id) WHERE upper(i.name || j.name) = 'IT''SIT''S' LIMIT 1",
    ],
)
def test_a_limit_waits_for_local_conditions(store, query):
    assert shop.ids(shop.run(store, query)) == [4]


def test_the_remote_order_is_never_trusted(store):
    name = "name COLLATE english"
    sent = shop.run(store, f"SELECT name FROM items WHERE id < 4 ORDER BY {name} LIMIT 3", ordered=True)
    assert [row[0][:1] for row in sent.rows] == [b"a", b"B", b"c"]
    merge = (
        "SET LOCAL enable_hashjoin = off; SET LOCAL enable_nestloop = off;"
        f" SELECT i.id FROM items i JOIN local.items j ON i.{name} = j.name WHERE i.id < 4"
    )
    assert shop.ids(shop.run(store, merge)) == [1, 2, 3]


def test_pending_writes_keep_aggregates_local(store):
    query = "INSERT INTO stock VALUES (7, 100); SELECT sum(n) FROM stock WHERE n > 0"
    assert shop.run(store, query).rows == [(b"115",)]


def test_an_absorbed_subquery_is_not_shown_as_another_job(store):
    plan = store.explain("SELECT id FROM always.items WHERE x > (SELECT min(n) FROM always.sales)", "VERBOSE")
    assert plan.count("Remote SQL") == 1
