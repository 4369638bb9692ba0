"""Sending a query whole never shows a role more than running it locally would."""

import pytest

from support.errors import raises

# Each reads secret.v in a place that the remote statement absorbs.
READS = [
    "SELECT sum(v) FROM secret",
    "SELECT count(v) FROM open JOIN secret USING (id)",
    "SELECT count(*) FROM open JOIN (SELECT max(v) AS id FROM secret GROUP BY id) s USING (id)",
    "SELECT sum(c) FROM (SELECT count(*) AS c FROM (SELECT DISTINCT v FROM secret) a GROUP BY v) b",
    "SELECT count(*) FROM open WHERE id < (SELECT max(v) FROM secret)",
    "SELECT count(*) FROM open WHERE id <= (SELECT max(v) FROM secret WHERE id = open.id)",
    "SELECT count(*) FROM open WHERE id NOT IN (SELECT v FROM secret)",
    "SELECT count(*) FROM open WHERE id < (SELECT max(m) FROM (SELECT min(v) AS m FROM secret GROUP BY id) s)",
    "WITH s AS MATERIALIZED (SELECT v FROM secret) SELECT count(*) FROM open JOIN s ON id = v",
]


@pytest.fixture
def reader(db, emulator, role):
    db.execute("ALTER SERVER odps OPTIONS (pushdown 'always')")
    emulator.create_tables("open", "id bigint")
    emulator.insert("open", [[1], [2], [3]])
    emulator.create_tables("secret", "id bigint, v bigint")
    emulator.insert("secret", [[1, 1], [2, 2], [3, 30]])
    db.foreign_table("open", "id bigint")
    db.foreign_table("secret", "id bigint, v bigint")
    name = role()
    db.execute(
        f"GRANT SELECT ON open TO {name};"
        "CREATE FUNCTION peek(anyelement) RETURNS boolean STABLE COST 0.0001 LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE NOTICE '%', $1; RETURN true; END $$"
    )
    return name


def test_table_and_column_privileges_hold_in_subqueries_and_cached_plans(db, emulator, connect, reader):
    session = connect(user=reader)
    db.execute(f"GRANT SELECT ON secret TO {reader}")
    for number, query in enumerate(READS):
        session.execute(f"PREPARE p{number} AS {query}; EXECUTE p{number}")
        assert [job.rows for job in emulator.jobs()] == [1] * (number + 1), query
    for change in (f"REVOKE SELECT ON secret FROM {reader}", f"GRANT SELECT (id) ON secret TO {reader}"):
        db.execute(change)
        for number, query in enumerate(READS):
            for statement in (query, f"EXPLAIN {query}", f"EXECUTE p{number}"):
                with raises("42501", "secret"):
                    session.execute(statement)
    assert len(emulator.jobs()) == len(READS)


def test_a_cached_plan_is_checked_for_the_role_that_runs_it(db, reader):
    db.execute(f"PREPARE p AS {READS[2]}; EXECUTE p; SET ROLE {reader}")
    with raises("42501", "secret"):
        db.execute("EXECUTE p")


def test_a_cached_plan_follows_a_change_to_an_absorbed_table(db, reader):
    db.execute(f"PREPARE p AS {READS[2]}")
    assert db.value("EXECUTE p") == 2
    db.execute("ALTER FOREIGN TABLE secret ALTER v OPTIONS (column_name 'id')")
    assert db.value("EXECUTE p") == 3


def test_an_absorbed_view_needs_its_own_privilege(db, connect, reader):
    db.execute("CREATE VIEW totals AS SELECT id, sum(v) AS v FROM secret GROUP BY id")
    with raises("42501", "totals"):
        connect(user=reader).execute("SELECT max(v) FROM totals")


def test_a_view_reads_with_its_owners_mapping_even_in_a_join(db, emulator, connect, reader):
    emulator.add_key("readerId", "readerSecret")
    db.execute(
        f"ALTER USER MAPPING FOR {reader} SERVER odps OPTIONS (SET id 'readerId', SET key 'readerSecret');"
        f"CREATE VIEW totals AS SELECT id, sum(v) AS v FROM secret GROUP BY id; GRANT SELECT ON totals TO {reader}"
    )
    session = connect(user=reader)
    for query in (
        "SELECT count(*) FROM open JOIN totals USING (id) WHERE id > 0",
        "SELECT count(*) FROM open WHERE id < (SELECT max(v) FROM totals)",
    ):
        assert session.value(query) == 3
    for job, submit in zip(emulator.jobs(), emulator.requests("job.submit"), strict=True):
        assert ("secret" in job.sql) == (submit.access_id != "readerId") == ("open" not in job.sql)


@pytest.mark.parametrize(
    "barrier",
    [
        "CREATE VIEW shown WITH (security_barrier) AS SELECT * FROM secret WHERE v < 10",
        "CREATE TABLE shown (id bigint, v bigint) PARTITION BY LIST (id);"
        "ALTER TABLE shown ATTACH PARTITION secret DEFAULT;"
        "ALTER TABLE shown ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON shown USING (v < 10)",
    ],
    ids=["view", "row security"],
)
def test_no_condition_of_the_reader_sees_a_hidden_row(db, emulator, connect, reader, barrier):
    db.execute(f"{barrier}; GRANT SELECT ON shown TO {reader}")
    session = connect(user=reader)
    assert session.value("SELECT sum(v) FROM shown WHERE peek(v)") == 3
    assert sorted(notice.message for notice in session.notices) == ["1", "2"]
    # On the hidden row this overflows, and the error would give the row away.
    assert session.value("SELECT count(*) FROM shown WHERE v * 1000000000000000000 > 0") == 2
    assert session.value("SELECT count(*) FROM open JOIN shown USING (id)") == 2
    assert not any("1000000000000000000" in job.sql for job in emulator.jobs())


def test_no_join_condition_of_the_reader_is_sent_beside_row_security(db, emulator, connect, reader):
    db.execute(
        "CREATE TABLE shown (id bigint, v bigint) PARTITION BY LIST (id);"
        "ALTER TABLE shown ATTACH PARTITION secret FOR VALUES IN (1, 2, 3);"
        "ALTER TABLE shown ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON shown USING (v < 10);"
        f"GRANT SELECT ON shown TO {reader}"
    )
    session = connect(user=reader)
    session.execute("SET enable_partitionwise_join = on")
    join = "SELECT count(*) FROM shown a JOIN shown b USING (id)"
    assert session.value(join) == 2
    assert " JOIN " in emulator.jobs()[-1].sql
    assert session.value(f"{join} WHERE a.v * 1000000000000000000 > b.v") == 2
    assert not any("1000000000000000000" in job.sql for job in emulator.jobs())


def test_planning_shows_no_partition_value_before_privileges_are_checked(db, emulator, connect, reader):
    emulator.create_tables("parted", "id bigint", partitioned_by="ds string")
    emulator.insert("parted", [[1]], "ds=hidden")
    db.foreign_table("parted", "id bigint, ds text")
    session = connect(user=reader)
    with raises("42501", "parted"):
        session.execute("SELECT * FROM parted WHERE peek(ds)")
    assert session.notices == []
