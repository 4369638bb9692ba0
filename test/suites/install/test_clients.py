"""Prepared statements, cursors and transactions work through psql, psycopg, JDBC and PgBouncer."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.java import java_command
from support.process import free_port, run, server_identity
from support.waiting import wait_until


@pytest.fixture(autouse=True)
def items(db, emulator):
    emulator.create_tables("items", "id bigint, name string", primary_key=["id"])
    db.foreign_table("items", "id bigint, name text")


@pytest.fixture
def pooler(cluster, db):
    """The port of a PgBouncer in transaction mode, whose clients all share one backend."""
    directory, port = cluster.scratch(), free_port()
    (directory / "pgbouncer.ini").write_text(
        f"[databases]\n{db.info.dbname} = host={db.info.host} port={db.info.port} user={db.info.user}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        "ignore_startup_parameters = extra_float_digits\n"
    )
    (directory / "pgbouncer.ini").chmod(0o644)

    def listening():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=directory, **server_identity()) as process:
        try:
            wait_until(listening)
            yield port
        finally:
            process.kill()


@pytest.fixture(params=["direct", "pooled"])
def port(request, db):
    return request.getfixturevalue("pooler") if request.param == "pooled" else db.info.port


def test_psql(emulator, port):
    script = r"""
\copy items FROM PROGRAM 'printf "1,one\n2,two\n3,three\n"' CSV
PREPARE named (bigint) AS SELECT name FROM items WHERE id = $1;
EXECUTE named(2);
BEGIN;
DECLARE everything SCROLL CURSOR FOR SELECT id FROM items ORDER BY id;
FETCH LAST FROM everything;
FETCH FIRST FROM everything;
\set ON_ERROR_ROLLBACK on
UPDATE items SET name = 'uno' WHERE id = 1;
UPDATE items SET name = (1 / (id - 3))::text;
COMMIT;
\set FETCH_COUNT 2
SELECT * FROM items ORDER BY id;
\copy (SELECT name FROM items WHERE id = 3) TO stdout
"""
    output = run("psql", f"--port={port}", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", input=script)

    assert output.split() == ["two", "3", "1", "1|uno", "2|two", "3|three", "three"]
    assert sorted(emulator.rows("items")) == [[1, "uno"], [2, "two"], [3, "three"]]


@pytest.mark.parametrize("plans", ["force_custom_plan", "force_generic_plan"])
def test_psycopg_prepared_statements_follow_their_parameters_and_the_data(db, connect, plans, port):
    client = connect(port=port, prepare_threshold=0)
    client.execute(f"SET plan_cache_mode = {plans}")

    def name_of(key):
        return client.execute("SELECT name FROM items WHERE id = %s", [key], binary=True).fetchall()

    with client.transaction():
        client.cursor().executemany("INSERT INTO items VALUES (%s, %s)", [(1, "it's"), (2, "二")])
    assert [name_of(key) for key in (1, 2, 3, None)] == [[("it's",)], [("二",)], [], []]

    db.execute("INSERT INTO items VALUES (3, 'late')")
    assert name_of(3) == [("late",)]
    with client.transaction(force_rollback=True):
        client.execute("UPDATE items SET name = %s WHERE id = %s", ["pending", 3])
        assert name_of(3) == [("pending",)]
    assert name_of(3) == [("late",)]


def test_psycopg_cursors_interleave_and_outlive_the_transaction(db):
    with db.cursor().copy("COPY items FROM STDIN") as copy:
        for key in range(3000):
            copy.write_row((key, "x"))

    with db.transaction():
        held, plain = db.cursor("held", withhold=True), db.cursor("plain")
        held.execute("SELECT id FROM items")
        plain.execute("SELECT id FROM items")
        early = held.fetchmany(10)
        with plain:
            assert sorted(plain.fetchmany(10) + plain.fetchall()) == [(key,) for key in range(3000)]
    with held:
        assert sorted(early + held.fetchall()) == [(key,) for key in range(3000)]


def test_jdbc(db, emulator, port):
    url = f"jdbc:postgresql://{db.info.host}:{port}/{db.info.dbname}?user={db.info.user}"
    command = java_command("JdbcClient", Path(__file__).with_name("JdbcClient.java"))

    output = run(*command, url).splitlines()

    assert output == [f"item {key}" for key in range(1, 13)] + ["sum 5050", "deleted 100", "deleted 98"]
    assert sorted(emulator.rows("items")) == [[1, "item 1"], [2, "item 2"]]


def test_clients_of_a_pooler_share_a_backend_and_nothing_else(pooler, connect, role, emulator):
    first, second = connect(port=pooler), connect(port=pooler)
    assert first.value("SELECT pg_backend_pid()") == second.value("SELECT pg_backend_pid()")

    with first.transaction(force_rollback=True):
        first.execute("INSERT INTO items VALUES (1, 'rolled back')")
    with second.transaction():
        assert second.rows("SELECT * FROM items") == []
        second.execute("INSERT INTO items VALUES (%s, %s)", [2, "committed"])
    with first.transaction(), first.cursor("c") as cursor:
        assert cursor.execute("SELECT * FROM items").fetchall() == [(2, "committed")]
    assert emulator.rows("items") == [[2, "committed"]]

    emulator.add_key("otherId", "otherSecret")
    other = role(id="otherId", key="otherSecret")
    first.execute(f"GRANT SELECT ON items TO {other}")
    emulator.clear_log()
    with second.transaction():
        second.execute(f"SET LOCAL ROLE {other}")
        assert second.column("SELECT id FROM items") == [2]
    assert {request.access_id for request in emulator.requests()} == {"otherId"}


def test_a_pooled_client_that_vanishes_publishes_nothing(pooler, connect, emulator):
    leaver, stayer = connect(port=pooler), connect(port=pooler)
    leaver.execute("BEGIN; DELETE FROM items; INSERT INTO items VALUES (1, 'abandoned')")
    leaver.close()

    stayer.execute("INSERT INTO items VALUES (2, 'kept')")
    stayer.execute("UPDATE items SET name = upper(name)")

    assert emulator.rows("items") == [[2, "KEPT"]]
