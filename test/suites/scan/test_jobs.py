"""Reads that take a SQL job: keyed tables, views, queries, earlier jobs and time travel."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from support.errors import raises
from support.waiting import wait_until


def series(count):
    return f"SELECT explode(sequence(1, {count})) AS n"


def test_keyed_tables_and_views_past_ten_thousand_rows(db, emulator, numbers):
    numbers(10001, primary_key=["id"])
    emulator.sql("CREATE VIEW w AS SELECT id + 1 AS n FROM t;")
    db.foreign_table("w", "n bigint")
    assert sorted(db.column("SELECT id FROM t")) == list(range(10001))
    assert sorted(db.column("SELECT n FROM w")) == list(range(1, 10002))
    assert emulator.requests("download.*") == []
    assert ["odps.sql.timezone" in job.settings for job in emulator.jobs()] == [True, False]


@pytest.mark.parametrize("metadata", [{"masked": ["v"]}, {"HasRowAccessPolicy": True}])
def test_protected_tables_are_never_downloaded(db, emulator, numbers, metadata):
    numbers(3)
    emulator.override("t", **metadata)
    assert sorted(db.column("SELECT id FROM t")) == [0, 1, 2]
    assert emulator.requests("download.*") == []


def test_a_refused_download_becomes_a_job(db, emulator, days):
    emulator.inject("error", "download.create", code="MethodNotAllowed", times=0)
    assert sorted(db.rows("SELECT id, hh FROM days WHERE ds = '20270101'")) == [(1, 2), (1, 10), (2, 2), (2, 10)]
    with raises("53400", "allow_full_scan"):
        db.execute("SELECT * FROM days LIMIT 1")


@pytest.mark.parametrize("count", [9999, 10000, 10001])
def test_a_result_is_whole_or_refused(db, emulator, count):
    db.foreign_table("q", "n bigint", query=series(count))
    assert db.value("SELECT count(n) FROM q") == count
    emulator.add_key(ACCESS_ID, ACCESS_SECRET, deny=["download"])
    if count < 10000:
        assert db.value("SELECT count(n) FROM q") == count
    else:
        with raises("42501", "whole result", detail="Download permission.*10000"):
            db.execute("SELECT n FROM q")


@pytest.mark.parametrize(("cap", "detail"), [("5", "at 5 rows"), (None, "READ_TABLE_MAX_ROW")])
def test_a_lower_or_unknown_cap(db, emulator, cap, detail):
    emulator.project(properties={"READ_TABLE_MAX_ROW": cap})
    emulator.add_key(ACCESS_ID, ACCESS_SECRET, deny=["download"])
    with raises("42501", "whole result", detail=detail):
        db.execute("SELECT * FROM odps_query('odps', %s) t (n bigint)", [series(6)])


PASTED = {
    "SELECT 'a' AS v;": "a",
    "\ufeff-- it's a note; really\r\n select /* ; insert */ 'a;--' v ;; -- done": "a;--",
    "SET odps.sql.timezone=UTC;\nset a.b = 'x;y' ;\nWITH c AS (SELECT 'insert into' v) SELECT v FROM c": "insert into",
    "(SELECT 'it\\'s; drop' AS v)": "it's; drop",
    "SELECT s.`update` AS v FROM (SELECT ']]><&' AS `update`) s": "]]><&",
}


def test_sql_as_people_paste_it(db, emulator):
    db.execute("ALTER SERVER odps OPTIONS (sql_settings 'a.b=server; c.d = 1\nSET e.f=2;')")
    for sql, value in PASTED.items():
        assert db.value("SELECT * FROM odps_query('odps', %s) t (v text)", [sql]) == value
    settings = emulator.jobs()[2].settings
    assert [settings[name] for name in ("odps.sql.timezone", "a.b", "c.d", "e.f")] == ["UTC", "x;y", "1", "2"]


WRITES = [
    "DROP TABLE t",
    "INSERT INTO t VALUES (1)",
    "WITH c AS (SELECT 1) INSERT INTO t SELECT * FROM c",
    "WITH c AS (SELECT 1) DELETE FROM t",
    "FROM t INSERT OVERWRITE TABLE u SELECT *",
    "FROM t WHERE id > 1.INSERT INTO u SELECT *",
    "SELECT 1; DROP TABLE t",
    "SELECT 1 -- note\r; DROP TABLE t",
    "SELECT '\\\\'; DROP TABLE t; --'",
    'SELECT R"(\\)"; DROP TABLE t; --"',
    "SELECT /*+ x */ 1; SET a=b",
    "WITH c AS (SELECT /*+ ' */ 1) INSERT INTO t SELECT /*+ ' */ * FROM c",
    "WITH c AS (SELECT /*+ /*+ */ ` */ 1) INSERT INTO t SELECT /*+ ` */ * FROM c",
    "SET verb=INSERT INTO t; WITH c AS (SELECT 1) ${verb} SELECT * FROM c",
    "SELECT `${name}` FROM t",
    "set ODPS.sql.submit.mode=script; SELECT 1",
]


def test_a_query_can_never_write(db, emulator):
    for sql in WRITES:
        with raises("25006", "one read-only query"):
            db.execute("SELECT * FROM odps_query('odps', %s) t (v text)", [sql])
        with raises("25006", "one read-only query"):
            db.foreign_table("q", "v text", query=sql)
    db.foreign_table("q", "v text", query="SELECT 'a' v", sql_settings="odps.sql.submit.mode=script")
    with raises("25006", "one read-only query", detail="script"):
        db.execute("SELECT * FROM q")
    assert emulator.requests("job.*") == []


def test_hints_and_dollars_in_strings_are_allowed(db):
    sql = "SELECT /*+ MAPJOIN(`b`) */ '${day} */' FROM (SELECT 1 n) a JOIN (SELECT 1 n) b ON a.n = b.n"
    assert db.value("SELECT * FROM odps_query('odps', %s) t (v text)", [sql]) == "${day} */"


def test_the_recheck_of_a_changed_row_runs_no_second_job(db, connect, emulator):
    db.foreign_table("q", "n int", query=series(3))
    db.execute("CREATE TABLE local AS SELECT 2 AS n, 0 AS hits")
    other = connect()
    with ThreadPoolExecutor(1) as pool:
        with other.transaction():
            other.execute("UPDATE local SET hits = 10")
            update = pool.submit(db.execute, "UPDATE local SET hits = hits + 1 WHERE n + 9 NOT IN (SELECT n FROM q)")
            wait_until(lambda: other.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        update.result()
    assert db.value("SELECT hits FROM local") == 11
    assert len(emulator.jobs()) == 1


def test_result_columns_bind_by_name_or_all_in_order(db):
    query = "SELECT * FROM odps_query('odps', 'SELECT 1 AS a, 2 AS b, 1 + 2') t ({})"
    assert db.row(query.format("b int, a int")) == (2, 1)
    assert db.row(query.format("a int, b int, total int")) == (1, 2, 3)
    with raises("42703", '"total"', detail="a, b, _c2"):
        db.execute(query.format("b int, a int, total int"))


def test_a_name_that_a_query_has_twice_is_ambiguous(db):
    sql = "SELECT 1 AS a, 1 * 2 AS b, 3 AS A"
    db.foreign_table("q", "a int, b int", query=sql)
    assert db.value("SELECT b FROM q") == 2
    for source in ("q", f"odps_query('odps', '{sql}') t (a int)"):
        with raises("42702", '"a" is ambiguous', detail='"a2"', hint="AS"):
            db.execute(f"SELECT a FROM {source}")
    assert db.row(f"SELECT * FROM odps_query('odps', '{sql}') t (a2 int, a int)") == (3, 1)
    assert db.row(f"SELECT * FROM odps_query('odps', '{sql}') t (a int, b int, other int)") == (1, 2, 3)


def test_a_name_that_really_ends_in_two_is_no_repeat(db, emulator):
    emulator.create_tables("t", "line int, line2 int")
    emulator.insert("t", [[1, 2]])
    for columns in ("line, line2", "*", "/*+ MAPJOIN(t) */ *", "t.*"):
        sql = f"SELECT {columns} FROM t WHERE line = 1"
        assert db.value("SELECT * FROM odps_query('odps', %s) t (line int)", [sql]) == 1


def test_any_columns_of_a_result_with_a_comma_in_a_name(db):
    db.foreign_table("q", '"a,b" int, a int, b int', query="SELECT 1 AS `a,b`, 2 AS a, 3 AS b")
    assert db.value('SELECT "a,b" FROM q') == 1
    assert db.row('SELECT b, "a,b" FROM q') == (3, 1)
    assert db.row("SELECT a, b FROM q") == (2, 3)


def test_an_earlier_job_is_read_without_another(db, odps, emulator):
    instance = odps.execute_sql(series(3))
    db.foreign_table("earlier", "n int", instance_id=instance.id)
    assert sorted(db.column("SELECT n FROM earlier")) == [1, 2, 3]
    assert len(emulator.jobs()) == 1


def test_a_self_join_of_a_query_runs_it_once(db, emulator):
    db.foreign_table("q", "n int", query=series(3))
    assert db.value("SELECT count(*) FROM q a JOIN q b USING (n)") == 3
    assert len(emulator.jobs()) == 1


def test_a_failed_job_is_reported(db, emulator):
    with pytest.raises(Exception, match="ODPS-0130131") as failure:
        db.execute("SELECT * FROM odps_query('odps', 'SELECT * FROM absent') t (n int)")
    assert emulator.jobs()[0].id in str(failure.value)


def test_time_travel(db, emulator, numbers):
    numbers(2, primary_key=["id"])
    time.sleep(1.1)
    then = datetime.now(UTC)
    time.sleep(1.1)
    emulator.sql("DELETE FROM t WHERE id = 0;")
    db.execute("SET timezone = 'America/Lima'")
    moments = [then.isoformat(), then.astimezone(ZoneInfo("Asia/Shanghai")).strftime("%F %T.%f")]
    for number, moment in enumerate(moments):
        table = db.foreign_table(f"past{number}", "id bigint", table="t", as_of=moment)
        assert sorted(db.column(f"SELECT id FROM {table}")) == [0, 1]
    db.foreign_table("by_version", "id bigint", table="t", as_of="1")
    assert "VERSION AS OF 1" in db.explain("SELECT id FROM by_version", "VERBOSE")
    assert db.column("SELECT id FROM t") == [1]


def test_a_moment_means_the_same_in_every_session(db):
    with raises("HV024", "as_of", hint="CST"):
        db.foreign_table("t", "id bigint", as_of="2027-01-01 08:00 CST")
    moments = ["2027-01-01 08:00 utc", "2027-01-01T08:00Z", "2027-01-01 04:00 PM Asia/Shanghai"]
    for number, moment in enumerate(moments):
        db.foreign_table(f"past{number}", "id bigint", table="t", as_of=moment)
    db.execute("SELECT odps_execute('odps', 'CREATE TABLE t (id bigint)')")
    for number in range(len(moments)):
        assert "TIMESTAMP'2027-01-01 08:00:00.000000'" in db.explain(f"SELECT id FROM past{number}", "VERBOSE")


def test_execute_runs_at_once_and_outside_the_transaction(db, emulator):
    db.execute("BEGIN")
    instance = db.value("SELECT odps_execute('odps', 'CREATE TABLE made (n bigint); -- now')")
    db.execute("ROLLBACK")
    assert instance == emulator.jobs()[0].id
    assert emulator.rows("made") == []
    db.execute("BEGIN READ ONLY")
    with raises("25006", "odps_execute"):
        db.execute("SELECT odps_execute('odps', 'DROP TABLE made')")


@pytest.mark.parametrize("call", ["odps_execute('odps', 'SELECT 1')", "odps_query('odps', 'SELECT 1') t (n int)"])
def test_function_privileges(db, connect, role, call):
    name = role()
    user = connect(user=name)
    with raises("42501", "function"):
        user.execute(f"SELECT * FROM {call}")
    db.execute(f"GRANT EXECUTE ON FUNCTION odps_query, odps_execute TO {name}")
    assert len(user.rows(f"SELECT * FROM {call}")) == 1
    db.execute(f"REVOKE USAGE ON FOREIGN SERVER odps FROM {name}")
    with raises("42501", "server odps"):
        user.execute(f"SELECT * FROM {call}")
