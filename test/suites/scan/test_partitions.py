"""Partition keys are columns that prune, on either route."""

import pytest

from support.errors import raises

KEYS = "SELECT DISTINCT right(ds, 1) || '/' || hh FROM {} WHERE {} AND id > 0 ORDER BY 1"

CONDITIONS = {
    "ds = '20270102'": ["2/10", "2/2"],
    "ds = '20270102' AND hh = 10": ["2/10"],
    "hh > 2 AND ds <= '20270102'": ["1/10", "2/10"],
    "ds IN ('20270101', '20270103', 'none') AND hh < 10": ["1/2", "3/2"],
    "to_date(ds, 'YYYYMMDD') + hh = date '2027-01-04'": ["2/2"],
    "(ds, hh) IN (('20270101', 2), ('20270103', 10))": ["1/2", "3/10"],
    "ds = (SELECT '20270101') AND hh = 2": ["1/2"],
    "ds = odps_max_partition('days')": ["3/10", "3/2"],
    "ds = 'it''s, a=b/c'": [],
}


def short(spec):
    ds, hh = (part.split("=")[1] for part in spec.split(","))
    return f"{ds[-1]}/{hh}"


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_only_matching_partitions_are_read(db, emulator, days, pushdown):
    db.execute(f"ALTER FOREIGN TABLE days OPTIONS (pushdown '{pushdown}')")
    for condition, expected in CONDITIONS.items():
        sessions, jobs = len(emulator.sessions("download")), len(emulator.jobs())
        assert db.column(KEYS.format("days", condition)) == expected
        read = [session.partition for session in emulator.sessions("download")[sessions:]]
        read += [spec.split("/")[1] for job in emulator.jobs()[jobs:] for spec in job.scanned]
        assert sorted(map(short, read)) == expected, condition


def test_parameters_prune_in_a_generic_plan(db, emulator, days):
    db.execute("SET plan_cache_mode = force_generic_plan")
    db.execute("PREPARE q(text) AS SELECT count(id) FROM days WHERE ds = $1")
    assert [db.value(f"EXECUTE q({value})") for value in ("'20270101'", "'x'", "NULL")] == [4, 0, 0]
    assert len(emulator.sessions("download")) == 2


@pytest.mark.parametrize(("primary_key", "jobs"), [((), 0), (["id"], 2)])
def test_a_value_for_each_outer_row_starts_no_job_for_each(db, emulator, primary_key, jobs):
    emulator.create_tables("t", "id bigint", partitioned_by="n int", primary_key=primary_key)
    for n in range(1, 7):
        emulator.insert("t", [[n * 10]], partitions=f"n={n}")
    db.foreign_table("t", "id bigint, n int")
    query = "SELECT (SELECT id FROM t WHERE n = g) FROM generate_series(1, 7) g"
    assert db.column(query) == [10, 20, 30, 40, 50, 60, None]
    assert len(emulator.jobs()) == jobs


def test_a_job_for_all_outer_rows_is_guarded_and_not_read_for_each(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="n int", primary_key=["id"])
    emulator.insert("t", [[1], [2]], partitions=["n=1", "n=2"])
    db.foreign_table("t", "id bigint, n int")
    query = "SELECT sum((SELECT id FROM t WHERE n = g AND id > 1)) FROM generate_series(1, 30) g"
    emulator.override("t", PartitionSize=2**30)
    with raises("53400", r"allow_full_scan.*2048 MB", detail="each outer row"):
        db.execute(query)
    assert db.value(query.replace("n = g", "n = g AND n = ANY(ARRAY(SELECT generate_series(2, 3)))")) == 2
    db.execute("ALTER FOREIGN TABLE t OPTIONS (allow_full_scan 'true')")
    emulator.clear_log()
    assert db.value(query) == 4
    assert len(emulator.requests("job.submit")) == 2
    assert len(emulator.requests()) < 28


def test_a_prepared_statement_follows_a_table_that_became_partitioned(db, emulator):
    emulator.create_tables("t", "id bigint, ds string")
    db.foreign_table("t", "id bigint, ds text")
    db.execute("PREPARE day AS SELECT id FROM t WHERE ds = 'a'; EXECUTE day")
    db.execute("SELECT odps_execute('odps', 'DROP TABLE t')")
    emulator.create_tables("t", "id bigint", partitioned_by="ds string")
    emulator.insert("t", [[1]], partitions=["ds=a", "ds=b"])
    with raises("53400", "allow_full_scan"):
        db.execute("EXECUTE day")
    assert db.column("EXECUTE day") == [1]


def test_equalities_narrow_the_listing(db, emulator, days):
    db.execute("SELECT id FROM days WHERE ds = '20270102' AND hh = 2")
    specs = {request.query.get("partition") for request in emulator.requests("partition.list")}
    assert specs == {"ds='20270102'"}


def test_a_local_type_with_other_spellings_does_not_narrow(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="hh string")
    emulator.insert("t", [[1]], partitions=["hh=08", "hh=8", "hh=9"])
    db.foreign_table("t", "id bigint, hh int")
    assert db.value("SELECT count(id) FROM t WHERE hh = 8") == 2


def test_a_listing_is_read_to_its_last_page_and_not_kept(db, emulator, days):
    emulator.configure(page_size=2)
    assert db.value("SELECT count(*) FROM days WHERE hh > 0") == 12
    emulator.insert("days", [[3]], partitions="ds=20270104,hh=2")
    assert db.value("SELECT count(*) FROM days WHERE hh > 0") == 13


def test_partition_option_as_people_type_it(db, days):
    forms = [
        "ds=20270102,hh=2",
        "ds='20270102'/hh='2'",
        ' HH = "02" , Ds = 20270102 ',
        "/ds=20270102/hh=2/",
        "`ds`=20270102,\r\nhh=2,",
    ]
    for number, form in enumerate(forms):
        table = db.foreign_table(f"p{number}", "id bigint, ds text, hh int", table="days", partition=form)
        assert db.column(KEYS.format(table, "true")) == ["2/2"], form
    db.foreign_table("leading_key", "id bigint", table="days", partition="ds=20270102")
    assert db.value("SELECT count(id) FROM leading_key") == 4


@pytest.mark.parametrize(
    ("form", "detail"),
    [("hh=2", '"ds" is missing'), ("day=1", '"day" is not a partition key'), ("ds=1,DS=2", "twice")],
)
def test_partition_option_that_does_not_fit(db, days, form, detail):
    db.foreign_table("p", "id bigint", table="days", partition=form)
    with raises("HV024", "demo.days", detail=detail, hint="ds, hh"):
        db.execute("SELECT * FROM p")


@pytest.mark.parametrize("form", ["ds=*", "ds='202701*'/hh=2"])
def test_a_wildcard_does_not_read_as_an_empty_partition(db, form):
    with raises("HV024", "invalid partition", detail="wildcards"):
        db.foreign_table("p", "id bigint", partition=form)


def test_a_tunnel_endpoint_alone_reads_a_named_partition(db, emulator, days, tunnel_only):
    db.foreign_table("p", "id bigint, hh int", server=tunnel_only, table="days", partition="ds=20270101,hh=2")
    assert db.rows("SELECT * FROM p") == [(1, 2), (2, 2)]
    assert {request.service for request in emulator.requests()} == {"tunnel"}


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_guards(db, emulator, days, pushdown):
    db.execute(f"ALTER FOREIGN TABLE days OPTIONS (pushdown '{pushdown}')")
    with raises("53400", r"allow_full_scan.*demo.days \(\d+ (bytes|kB)\)", hint="ds, hh"):
        db.execute("SELECT sum(id) FROM days")
    db.execute("ALTER FOREIGN TABLE days OPTIONS (allow_full_scan 'true')")
    emulator.override("days", PartitionSize=300 * 2**30)
    with raises("53400", r"1800 GB .*max_scan_size \(1024 GB\)"):
        db.execute("SELECT sum(id) FROM days")
    assert emulator.requests("download.*|job.submit") == []
    assert db.value("SELECT sum(id) FROM days WHERE hh = 2") == 9
    db.execute("ALTER FOREIGN TABLE days OPTIONS (max_scan_size '2 tb')")
    assert db.value("SELECT sum(id) FROM days") == 18


def test_allow_full_scan_follows_the_project(db, emulator, days):
    emulator.project(properties={"odps.sql.allow.fullscan": "true"})
    assert db.value("SELECT count(*) FROM days") == 12
    db.execute("ALTER FOREIGN TABLE days OPTIONS (allow_full_scan 'off')")
    with raises("53400", "allow_full_scan"):
        db.execute("SELECT count(*) FROM days")


def test_a_bare_limit_passes_the_guards(db, emulator, days):
    emulator.override("days", PartitionSize=2**41)
    assert len(db.rows("SELECT * FROM days LIMIT 1")) == 1
    assert len(emulator.requests("download.create|job.submit")) == 1
    with raises("53400", "allow_full_scan"):
        db.execute("SELECT * FROM days WHERE id = 7 LIMIT 1")


@pytest.mark.parametrize("plan", ["generic", "custom"])
def test_a_limit_is_judged_by_its_value(db, emulator, days, plan):
    db.execute(f"SET plan_cache_mode = force_{plan}_plan")
    db.execute("PREPARE first(bigint, bigint) AS SELECT * FROM days LIMIT $1 OFFSET $2")
    emulator.override("days", PartitionSize=2**40, PartitionRecordCount=10**9)
    assert len(db.rows("EXECUTE first(1, NULL)")) == 1
    assert sum(read.rows for read in emulator.requests("download.read")) == 1
    assert len(db.rows("EXECUTE first(1000000, 1)")) == 11
    assert len(db.rows(f"EXECUTE first({10**9}, 0)")) == 12
    assert len(db.rows(f"EXECUTE first({2**63 - 1}, 2)")) == 10

    emulator.clear_log()
    with raises("53400", "allow_full_scan"):
        db.execute("EXECUTE first(NULL, 0)")
    assert emulator.requests("download.*|job.*") == []


def test_a_limit_that_is_no_constant(db, emulator, days):
    per_row = "SELECT (SELECT count(*) FROM (SELECT * FROM days LIMIT n) s) FROM unnest('{}'::int[]) n"
    assert db.column(per_row.format("{1,1,1,5,2}")) == [1, 1, 1, 5, 2]
    assert len(db.rows("SELECT * FROM days LIMIT (SELECT 3)")) == 3
    for query in (
        per_row.format("{1,1,1,NULL}"),
        "SELECT * FROM days LIMIT (SELECT NULL::int)",
        "SELECT * FROM days LIMIT CASE WHEN random() < 2 THEN NULL::int END",
    ):
        with raises("53400", "allow_full_scan"):
            db.execute(query)


@pytest.mark.parametrize(("pushdown", "jobs", "sessions"), [("auto", 1, 0), ("never", 0, 730)])
def test_two_years_of_days_under_the_rate_limit(db, emulator, pushdown, jobs, sessions):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string")
    emulator.insert("t", [[1]], partitions=[f"ds={day}" for day in range(730)])
    db.foreign_table("t", "id bigint, ds text", pushdown=pushdown)
    emulator.configure(rate_limits=True, clock_speed=1 if jobs else 300)
    assert len(set(db.rows("SELECT * FROM t WHERE ds <> ''"))) == 730
    assert (len(emulator.jobs()), len(emulator.sessions("download"))) == (jobs, sessions)


def test_foreign_tables_as_partitions_of_a_local_table(db, emulator, days):
    db.execute("""
        CREATE TABLE events (id bigint, ds text, hh int) PARTITION BY RANGE (ds);
        CREATE TABLE hot PARTITION OF events FOR VALUES FROM ('20270104') TO (MAXVALUE);
        ALTER TABLE events ATTACH PARTITION days FOR VALUES FROM (MINVALUE) TO ('20270104');
        INSERT INTO events VALUES (5, '20270104', 0)""")
    assert db.value("SELECT sum(id) FROM events WHERE ds >= '20270104'") == 5
    assert emulator.requests() == []
    assert db.value("SELECT sum(id) FROM events WHERE ds >= '20270103'") == 11
    assert len(emulator.sessions("download")) == 2
