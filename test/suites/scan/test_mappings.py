"""Whose keys sign the reads that are not a plain scan."""

import pytest

from emulator.control import ACCESS_ID


@pytest.fixture
def alice(db, emulator, role, days):
    emulator.add_key("alice", "aliceSecret")
    name = role(id="alice", key="aliceSecret")
    db.foreign_table("q", "n int", query="SELECT 1 AS n")
    db.execute(f"GRANT ALL ON days, q TO {name}; GRANT EXECUTE ON FUNCTION odps_query, odps_execute TO {name}")
    return name


def signers(db, emulator, statement):
    emulator.clear_log()
    db.execute(statement)
    return {request.access_id for request in emulator.requests()}


@pytest.mark.parametrize(
    "source",
    [
        "q",
        "odps_query('odps', 'SELECT 1') t (n int)",
        "odps_execute('odps', 'DROP TABLE IF EXISTS absent')",
        "odps_partitions('days')",
        "odps_max_partition('days')",
    ],
)
def test_set_role_and_security_definer(db, emulator, alice, source):
    read = f"SELECT count(*) FROM {source}"
    db.execute(f"CREATE FUNCTION definer() RETURNS bigint SECURITY DEFINER RETURN ({read}); SET ROLE {alice}")
    assert signers(db, emulator, read) == {"alice"}
    assert signers(db, emulator, "SELECT definer()") == {ACCESS_ID}


def test_a_function_in_a_view_stays_its_callers(db, emulator, alice):
    db.execute(f"CREATE VIEW w AS SELECT odps_max_partition('days'); GRANT SELECT ON w TO {alice}; SET ROLE {alice}")
    assert signers(db, emulator, "SELECT * FROM w") == {"alice"}


def test_parallel_workers_read_a_view_as_its_owner(db, emulator, alice):
    emulator.override("days", PartitionRecordCount=10**7)
    db.execute(f"""
        ALTER FOREIGN TABLE days OPTIONS (pushdown 'never');
        CREATE VIEW w AS SELECT * FROM days WHERE hh > 0; GRANT SELECT ON w TO {alice}; SET ROLE {alice};
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET parallel_leader_participation = off""")
    for query, signer in (("SELECT sum(id) FROM w", ACCESS_ID), ("SELECT sum(id) FROM days WHERE hh > 0", "alice")):
        assert "Parallel Foreign Scan" in db.explain(query)
        assert signers(db, emulator, query) == {signer}


def test_analyze_reads_as_the_tables_owner(db, emulator, alice):
    db.execute(f"ALTER FOREIGN TABLE days OWNER TO {alice}")
    assert signers(db, emulator, "ANALYZE days") == {"alice"}


def test_import_reads_as_the_current_role(db, emulator, alice):
    db.execute(f"SET ROLE {alice}")
    statement = "IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public OPTIONS (prefix 'my_')"
    assert signers(db, emulator, statement) == {"alice"}
