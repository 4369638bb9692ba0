"""odps_partitions and odps_max_partition."""

import pytest

from support.errors import raises


def test_partitions_are_listed_in_order(db, days):
    rows = db.rows("""SELECT spec, key_values, size > 0, row_count, modified > now() - interval '1 hour'
                      FROM odps_partitions('days')""")
    assert len(rows) == 6
    assert rows[:2] == [
        ("ds=20270101,hh=2", ["20270101", "2"], True, 2, True),
        ("ds=20270101,hh=10", ["20270101", "10"], True, 2, True),
    ]


@pytest.mark.parametrize("metadata", [{}, {"PartitionSize": None, "PartitionRecordCount": None}])
def test_the_latest_partition_holds_data(db, emulator, days, metadata):
    emulator.insert("days", [], partitions="ds=20270109,hh=1")
    emulator.override("days", **metadata)
    assert db.value("SELECT odps_max_partition('days')") == "20270103"


def test_the_latest_below_the_partition_option(db, days):
    db.foreign_table("one_day", "id bigint", table="days", partition="ds=20270101")
    assert db.value("SELECT odps_max_partition('one_day')") == "10"


def test_no_data_gives_null(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string")
    db.foreign_table("t", "id bigint")
    assert db.value("SELECT odps_max_partition('t')") is None


def test_a_filter_lists_once(db, emulator, days):
    db.execute("CREATE TABLE local AS SELECT '2027010' || n % 5 AS ds FROM generate_series(1, 100) n")
    assert db.value("SELECT count(*) FROM local WHERE ds = odps_max_partition('days')") == 20
    assert len(emulator.requests("partition.list")) <= 2  # planning, and execution


def test_rescans_do_not_pile_up_memory(db, days):
    db.execute("""CREATE FUNCTION held(int) RETURNS numeric LANGUAGE plpgsql AS
                  'BEGIN RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts); END'""")
    early, late = db.column("""
        SELECT held(n) FROM generate_series(1, 2000) n
        WHERE (SELECT count(*) FROM days WHERE ds = odps_max_partition('days') AND hh + 0 = -n)
              < (n % 1000 = 0)::int""")
    assert late - early < 500_000


def test_a_loop_sees_new_partitions_and_its_own_writes(db, days):
    db.execute("""
        CREATE FUNCTION watch() RETURNS text[] LANGUAGE plpgsql AS $$
        DECLARE seen text[];
        BEGIN
            FOR day IN 4..6 LOOP
                seen := seen || odps_max_partition('days');
                INSERT INTO days VALUES (1, '2027010' || day, 0);
            END LOOP;
            RETURN seen || (SELECT count(*)::text FROM odps_partitions('days'));
        END $$""")
    assert db.value("SELECT watch()") == ["20270103", "20270104", "20270105", "9"]


def test_a_loop_that_only_reads_looks_again_each_time(db, emulator, days):
    db.execute("DO $$ DECLARE ds text; BEGIN FOR i IN 1..3 LOOP ds := odps_max_partition('days'); END LOOP; END $$")
    assert len(emulator.requests("partition.list")) == 3


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_a_stable_wrapper_lists_once_for_each_statement(db, emulator, days, isolation):
    db.execute(f"SET default_transaction_isolation = '{isolation}'")
    db.execute("""
        CREATE FUNCTION latest() RETURNS text STABLE LANGUAGE plpgsql AS $$
        BEGIN RETURN odps_max_partition('days'); END $$;
        CREATE FUNCTION watch() RETURNS text[] LANGUAGE plpgsql AS $$
        DECLARE seen text[];
        BEGIN
            FOR day IN 4..6 LOOP
                seen := seen || (SELECT max(latest()) FROM generate_series(1, 20));
                INSERT INTO days VALUES (1, '2027010' || day, 0);
            END LOOP;
            RETURN seen;
        END $$""")
    assert db.value("SELECT watch()") == ["20270103", "20270104", "20270105"]
    assert len(emulator.requests("partition.list")) < 20


@pytest.mark.parametrize("function", ["odps_partitions", "odps_max_partition"])
def test_privileges(db, connect, role, days, function):
    name = role()
    user = connect(user=name)
    for grant in ("INSERT", "SELECT (id, ds)"):
        db.execute(f"GRANT {grant} ON days TO {name}")
        with raises("42501", "days"):
            user.execute(f"SELECT {function}('days')")
    db.execute(f"GRANT SELECT (hh) ON days TO {name}")
    assert user.rows(f"SELECT {function}('days')")
    db.execute(f"REVOKE USAGE ON FOREIGN SERVER odps FROM {name}")
    with raises("42501", "odps"):
        user.execute(f"SELECT {function}('days')")


@pytest.mark.parametrize("function", ["odps_partitions", "odps_max_partition"])
def test_a_table_given_by_number_needs_its_schema_too(db, connect, role, days, function):
    name = role()
    call = f"SELECT {function}({db.value('SELECT %s::regclass::oid', ['days'])})"
    db.execute(f"GRANT SELECT ON days TO {name}; CREATE SCHEMA closed; ALTER FOREIGN TABLE days SET SCHEMA closed")
    with raises("42501", "schema closed"):
        connect(user=name).execute(call)
    db.execute(f"GRANT USAGE ON SCHEMA closed TO {name}")
    assert connect(user=name).rows(call)


def test_other_relations_are_refused(db, numbers):
    numbers(1)
    with raises("42809", "partitioned"):
        db.execute("SELECT odps_partitions('t')")
    with raises("42809", "not a foreign table"):
        db.execute("SELECT odps_max_partition('pg_class')")
