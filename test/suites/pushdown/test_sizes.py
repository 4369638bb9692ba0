"""What is too deep, too long or too wide for the service stays local, or is a clear error."""

import psycopg
import pytest

from suites.pushdown import shop, three_ways
from support.errors import raises


def nested_case(depth):
    return f"CASE {nested_case(depth - 1)} WHEN 1 THEN 2 WHEN 2 THEN 1 END" if depth else "x"


def alternating(depth):
    return f"(x = {depth} {('AND', 'OR')[depth % 2]} {alternating(depth - 1)})" if depth else "x = 1"


@pytest.mark.parametrize(
    ("condition", "jobs"),
    [
        pytest.param("id" + " + 1" * 60 + " = 61", 1, id="60 terms"),
        pytest.param("id" + " + 1" * 1000 + " = 1001", 0, id="1000 terms"),
        pytest.param("NOT " + alternating(201) + " IS NOT TRUE OR id = 1", 0, id="nested connectives"),
        pytest.param(" OR ".join(f"x = {1 - n}" for n in range(256)), 1, id="256 arms"),
        pytest.param(" OR ".join(f"x = {1 - n}" for n in range(257)), 0, id="257 arms"),
        pytest.param(" AND ".join(f"x <> {n + 2}" for n in range(300)), 1, id="300 conditions"),
        pytest.param(nested_case(20) + " = 1", 0, id="text that doubles"),
        pytest.param("(x - 1) * 2000000000::int8" + " / 2" * 30 + " = 0", 0, id="text that quadruples"),
    ],
)
def test_a_condition_is_sent_up_to_the_limits(store, condition, jobs):
    sent = shop.run(store, f"SELECT id FROM items WHERE {condition}")
    assert (shop.ids(sent), len(sent.jobs)) == ([1], jobs)


def test_a_result_of_more_columns_than_a_table_can_have_is_computed_locally(store):
    sums = ", ".join(f"sum(x + {n})" for n in range(1201))
    assert shop.run(store, f"SELECT {sums} FROM items").jobs == []


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("id = ANY (ARRAY(SELECT generate_series(3, 200000)))", b"2"),
        ("name <> repeat(current_user, 3000000 / length(current_user)) AND upper(name) = 'A'", b"1"),
    ],
)
def test_a_filter_with_values_too_long_to_send_is_checked_locally(store, condition, count):
    sent = shop.run(store, f"SELECT count(*) FROM items WHERE {condition}")
    assert sent.rows == [(count,)] and len(sent.jobs[0].sql) < 1000


def test_a_value_too_long_for_a_whole_statement_is_a_clear_error(store):
    with raises("54000", "too long", hint="pushdown"):
        three_ways.answer(store, "always", "SELECT id FROM items WHERE name = (SELECT repeat('x', 3000000))")


def test_a_product_is_summed_exactly_or_fails_the_job(store, emulator):
    emulator.create_tables("cubes", "v decimal(10,2)")
    emulator.insert("cubes", [["21544346.90"], ["21544346.91"]])  # on either side of the cube root of 10^22
    three_ways.declare(store, "cubes", "v numeric(10,2)")
    three_ways.download(store, "cubes")
    assert len(shop.run(store, "SELECT sum(v * v * v) FROM cubes WHERE v < 21544346.91").jobs) == 1
    with pytest.raises(psycopg.errors.DataException, match="Illegal type cast"):
        three_ways.answer(store, "always", "SELECT sum(v * v * v) FROM cubes")
