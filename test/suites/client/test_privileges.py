"""Whose keys sign a request, and who may lend the server's own."""

import os

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from support.errors import raises


def signers(db, emulator, statement):
    emulator.clear_log()
    db.execute(statement)
    return {request.access_id for request in emulator.requests()}


@pytest.fixture
def alice(db, role, table, emulator):
    """A role with keys of its own, which may use the foreign table t."""
    emulator.add_key("alice", "aliceSecret")
    name = role(id="alice", key="aliceSecret")
    db.foreign_table("t", "id bigint")
    db.execute(f"GRANT ALL ON t TO {name}")
    return name


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_the_mapping_follows_the_effective_user(db, alice, emulator, pushdown):
    db.execute(f"""
        ALTER FOREIGN TABLE t OPTIONS (pushdown '{pushdown}');
        CREATE VIEW as_owner AS SELECT * FROM t;
        CREATE VIEW as_invoker WITH (security_invoker) AS SELECT * FROM t;
        CREATE FUNCTION definer() RETURNS numeric SECURITY DEFINER RETURN (SELECT sum(id) FROM t);
        GRANT ALL ON as_owner, as_invoker TO {alice};
        PREPARE cached AS SELECT sum(id) FROM t;
    """)
    assert signers(db, emulator, "EXECUTE cached") == {ACCESS_ID}
    db.execute(f"SET ROLE {alice}")
    assert signers(db, emulator, "EXECUTE cached") == {"alice"}
    assert signers(db, emulator, "SELECT sum(id) FROM as_invoker") == {"alice"}
    assert signers(db, emulator, "INSERT INTO t VALUES (4)") == {"alice"}
    assert signers(db, emulator, "SELECT sum(id) FROM as_owner") == {ACCESS_ID}
    assert signers(db, emulator, "INSERT INTO as_owner VALUES (5)") == {ACCESS_ID}
    assert signers(db, emulator, "SELECT definer()") == {ACCESS_ID}


def test_a_write_is_published_with_the_keys_that_made_it(db, alice, emulator):
    db.execute(f"BEGIN; SET ROLE {alice}; INSERT INTO t VALUES (4); RESET ROLE")
    assert signers(db, emulator, "COMMIT") == {"alice"}


def test_a_definition_is_not_shared_between_mappings(db, alice, emulator):
    emulator.add_key("alice", "aliceSecret", deny=["describe"])
    db.execute("SELECT * FROM t")
    db.execute(f"SET ROLE {alice}")
    with raises("42501", "look up"):
        db.execute("SELECT * FROM t")


def test_a_session_is_not_shared_between_mappings(db, alice, emulator):
    emulator.add_key("alice", "aliceSecret", deny=["download"])
    db.execute(f"CREATE VIEW as_owner AS SELECT * FROM t; GRANT SELECT ON as_owner TO {alice}")
    db.execute(f"SET ROLE {alice}")
    with raises("42501"):
        db.execute("SELECT id FROM as_owner UNION ALL SELECT id FROM t")


def test_altered_options_hold_from_the_next_statement(db, connect, alice, emulator):
    emulator.project("other")
    emulator.create_tables("other.t", "id bigint")
    db.execute("PREPARE cached AS SELECT count(id) FROM t")
    assert db.value("EXECUTE cached") == 3
    connect().execute("ALTER SERVER odps OPTIONS (SET project 'other')")
    assert db.value("EXECUTE cached") == 0
    connect().execute("ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (SET key 'revoked')")
    with raises("28000"):
        db.execute("EXPLAIN SELECT * FROM t; EXECUTE cached")


def test_a_rotated_key_reaches_an_open_transaction(db, connect, alice, emulator):
    other = connect()
    with db.transaction():
        for _ in range(2):  # the second takes no new lock, and fills no cache
            assert signers(db, emulator, "SELECT * FROM t") == {ACCESS_ID}
        other.execute("ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (SET id 'alice', SET key 'aliceSecret')")
        assert signers(db, emulator, "SELECT * FROM t") == {"alice"}


@pytest.mark.parametrize("option", ["credentials_file 'odps_config.ini'", "use_environment 'true'"])
def test_only_a_superuser_lends_the_servers_identity(db, alice, option):
    db.execute(f"SET ROLE {alice}")
    with raises("42501", "superuser"):
        db.execute(f"ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (DROP id, DROP key, {option})")


def test_only_a_superuser_sets_ca_file(db, alice):
    db.execute(f"ALTER SERVER odps OWNER TO {alice}; SET ROLE {alice}")
    with raises("42501", "superuser"):
        db.execute("ALTER SERVER odps OPTIONS (ca_file 'root.crt')")


def test_an_owner_cannot_point_a_lent_identity_elsewhere(db, alice, cluster, emulator):
    file = cluster.scratch() / "odps_config.ini"
    file.write_text(f"access_id={ACCESS_ID}\naccess_key={ACCESS_SECRET}\n")
    db.execute(
        f"ALTER USER MAPPING FOR {alice} SERVER odps"
        f" OPTIONS (DROP id, DROP key, credentials_file '{file}'); SET ROLE {alice}"
    )
    assert signers(db, emulator, "SELECT * FROM t") == {ACCESS_ID}
    db.execute(f"RESET ROLE; ALTER SERVER odps OWNER TO {alice}; SET ROLE {alice}")
    db.execute(f"ALTER SERVER odps OPTIONS (tunnel_endpoint '{os.environ['ODPS_TUNNEL_ENDPOINT']}')")
    emulator.clear_log()
    with raises("42501", "owned by a superuser"):
        db.execute("SELECT * FROM t")
    assert db.value("SELECT ok FROM odps_check('odps') WHERE step = 'settings'") is False
    assert emulator.requests() == []


def test_a_member_of_the_owner_cannot_point_a_lent_identity_elsewhere(db, alice, unique):
    owner = unique("owner")
    db.execute(f"CREATE ROLE {owner} SUPERUSER ROLE {alice}; ALTER SERVER odps OWNER TO {owner}; SET ROLE {alice}")
    db.execute("ALTER SERVER odps OPTIONS (streams '2'); RESET ROLE")
    db.execute("CREATE USER MAPPING FOR PUBLIC SERVER odps OPTIONS (use_environment 'true')")
    db.execute(f"SET ROLE {alice}")
    with raises("42501", "must be a superuser", hint="SET ROLE"):
        db.execute(f"ALTER SERVER odps OPTIONS (tunnel_endpoint '{os.environ['ODPS_TUNNEL_ENDPOINT']}')")


def test_a_lent_identity_ends_with_its_owners_superuser_status(db, alice, emulator):
    db.execute(f"""
        ALTER ROLE {alice} SUPERUSER;
        ALTER SERVER odps OWNER TO {alice};
        ALTER USER MAPPING FOR CURRENT_USER SERVER odps OPTIONS (DROP id, DROP key, use_environment 'true');
        ALTER ROLE {alice} NOSUPERUSER
    """)
    for statement in ("SELECT * FROM t", "INSERT INTO t VALUES (4)", "SELECT odps_execute('odps', 'DROP TABLE t')"):
        with raises("42501", "owned by a superuser"):
            db.execute(statement)
    assert emulator.requests() == []


@pytest.mark.parametrize("option", ["odps_endpoint", "tunnel_endpoint", "proxy", "ca_file", "credentials_file"])
def test_a_table_cannot_say_where_requests_go(db, option):
    with raises("HV00D", option):
        db.foreign_table("t", "id bigint", **{option: os.environ["ODPS_ENDPOINT"]})


@pytest.mark.parametrize(
    ("statement", "unneeded"),
    [("SELECT * FROM {}", ["project", "job", "write"]), ("INSERT INTO {} VALUES (4)", ["project", "job", "download"])],
    ids=["download", "append"],
)
def test_the_least_permissions_are_enough(db, table, emulator, statement, unneeded):
    emulator.add_key("narrow", "narrowSecret", deny=unneeded)
    name = table({"id": "narrow", "key": "narrowSecret"})
    assert signers(db, emulator, statement.format(name)) == {"narrow"}


SERVER_CALLS = [
    "odps_check('odps')",
    "odps_execute('odps', 'DROP TABLE t')",
    "odps_query('odps', 'SELECT 1L') AS t(n bigint)",
]


@pytest.mark.parametrize("call", SERVER_CALLS)
def test_a_function_needs_usage_on_the_server(db, alice, emulator, call):
    db.execute(f"GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO {alice}")
    db.execute(f"REVOKE USAGE ON FOREIGN SERVER odps FROM {alice}; SET ROLE {alice}")
    with raises("42501", "foreign server"):
        db.execute(f"SELECT * FROM {call}")
    assert emulator.requests() == []


@pytest.mark.parametrize("call", SERVER_CALLS[1:])
def test_running_sql_needs_a_grant(db, alice, call):
    db.execute(f"SET ROLE {alice}")
    with raises("42501", "function"):
        db.execute(f"SELECT * FROM {call}")


@pytest.mark.parametrize("function", ["odps_partitions", "odps_max_partition"])
def test_listing_partitions_needs_select(db, alice, emulator, function):
    emulator.create_tables("p", "id bigint", partitioned_by="ds string")
    emulator.insert("p", [[1]], "ds=1")
    db.foreign_table("p", "id bigint, ds text")
    db.execute(f"GRANT SELECT (id) ON p TO {alice}; SET ROLE {alice}")
    with raises("42501"):
        db.execute(f"SELECT * FROM {function}('p')")
    db.execute(f"RESET ROLE; GRANT SELECT ON p TO {alice}; SET ROLE {alice}")
    assert signers(db, emulator, f"SELECT * FROM {function}('p')") == {"alice"}
