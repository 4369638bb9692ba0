"""Which failures are tried again, for how long, and what is said at the end."""

import pytest

from suites.client.peers import dead_port
from support.errors import raises


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("reset", {}),
        ("cut", {}),
        ("flip", {}),
        ("html", {}),
        ("error", {"code": "ServiceUnavailable", "status": 503}),
        ("error", {"code": "ReadMetaError", "status": 400}),
        ("html", {"status": 429}),
    ],
)
def test_a_passing_failure_is_retried(read, emulator, kind, rule):
    emulator.inject(kind, "table.get", times=2, **rule)
    assert read() == 6
    assert [bool(request.fault) for request in emulator.requests("table.get")] == [True, True, False]


def test_a_stall_is_retried_after_stall_timeout(read, emulator):
    emulator.inject("stall", "table.get")
    assert read(stall_timeout="300ms") == 6
    assert len(emulator.requests("table.get")) >= 2


def test_a_pause_of_our_own_is_no_stall(db, emulator):
    emulator.create_tables(["seed", "wide"], "id bigint, v string")
    emulator.insert("seed", [[i, "x" * 20000] for i in range(100)])
    emulator.copy("seed", "wide", times=20)
    db.create_server("s", stall_timeout="1s", retry_timeout="0", compression="none", streams=1)
    db.foreign_table("wide", "id bigint, v text", server="s")
    with db.transaction():
        db.execute("DECLARE c CURSOR FOR SELECT length(v) FROM wide; FETCH 1 FROM c")
        db.execute("SELECT pg_sleep(1.2)")
        assert db.column("FETCH ALL FROM c") == [20000] * 1999


def test_a_refusal_is_not_retried_and_names_its_request(read, emulator):
    emulator.inject("error", "table.get", code="InvalidParameter", message="no good", times=0)
    with raises("HV000", "could not look up MaxCompute table demo.t: no good") as caught:
        read()
    (request,) = emulator.requests("table.get")
    assert f"InvalidParameter, request id {request.request_id}" in caught.value.diag.message_detail


def test_retry_timeout_bounds_the_attempts(read, emulator):
    emulator.inject("html", "table.get", times=0)
    with raises("HV000", "HTTP status 502"):
        read(retry_timeout="300ms")
    assert 2 <= len(emulator.requests("table.get")) <= 6


def test_a_retry_timeout_of_zero_means_one_attempt(read, emulator):
    emulator.inject("reset", "table.get")
    with raises("08006"):
        read(retry_timeout="0")
    assert len(emulator.requests("table.get")) == 1


def test_short_slots_are_waited_out(read, emulator):
    emulator.inject("error", "download.create", code="SlotExceeded", times=3)
    assert read() == 6


@pytest.mark.parametrize(("quota", "named"), [(None, "shared tunnel quota"), ("bulk", 'tunnel quota "bulk"')])
def test_a_quota_that_stays_short_is_named(read, emulator, quota, named):
    emulator.configure(tunnel_quotas=["bulk"])
    emulator.inject("error", "download.create", code="SlotExceeded", times=0)
    with raises("53000", detail="SlotExceeded", hint=named):
        read(retry_timeout="200ms", tunnel_quota=quota)


def test_retry_after_is_obeyed(read, emulator):
    emulator.inject("error", "table.get", code="Busy", status=429, headers={"Retry-After": "1"})
    assert read() == 6
    refused, repeated = emulator.requests("table.get")
    assert repeated.started - refused.started >= 0.99


def test_a_requested_pause_ends_with_retry_timeout(db, read, emulator):
    emulator.inject("error", "table.get", code="Busy", status=429, headers={"Retry-After": "9" * 30}, times=0)
    db.execute("SET statement_timeout = '5s'")
    with raises("53000"):
        read(retry_timeout="200ms")


def test_a_pause_of_our_own_uses_up_no_retries(db, emulator):
    emulator.create_tables("p", "id bigint", partitioned_by="ds string")
    emulator.insert("p", [[1]], ["ds=1", "ds=2"])
    db.create_server("s", retry_timeout="2s", pushdown="never", allow_full_scan=True)
    db.foreign_table("p", "id bigint", server="s")
    # The second partition is refused while the first, which is slow, is still being waited for.
    emulator.inject("stall", "download.read", match="ds=1", seconds=0.3)
    emulator.inject("error", "download.create", match="ds=2", code="SlotExceeded", times=0)
    with db.transaction():
        db.execute("DECLARE c CURSOR FOR SELECT id FROM p; FETCH 1 FROM c")
        assert any(request.fault for request in emulator.requests("download.create"))
        db.execute("SELECT pg_sleep(2.1)")
        emulator.clear_faults()
        emulator.inject("error", "download.create", code="SlotExceeded")
        assert db.column("FETCH ALL FROM c") == [1]


def test_a_rate_limit_that_we_filled_is_waited_out_beyond_retry_timeout(db, emulator):
    emulator.create_tables("p", "id bigint", partitioned_by="ds string")
    emulator.insert("p", [[1]], [f"ds={day}" for day in range(120)])
    db.create_server("s", retry_timeout="1ms", pushdown="never", allow_full_scan=True)
    db.foreign_table("p", "id bigint", server="s")
    emulator.inject("error", "download.create", code="FlowExceeded", nth=118, times=6)
    assert db.value("SELECT sum(id) FROM p") == 120


def test_an_endpoint_that_never_answered_is_not_waited_for(db, read):
    db.execute("SET statement_timeout = '20s'; SET client_min_messages = debug1")
    with (
        dead_port(listening=False) as port,
        raises("08001", "[Cc]onnect", detail=f"127.0.0.1:{port}", hint="host and port"),
    ):
        read(odps_endpoint=f"http://127.0.0.1:{port}/api", retry_timeout="10min")
    assert sum("tables/t?curr_project=demo," in notice.message for notice in db.notices) == 5


def test_a_warm_read_opens_no_connection(db, table, emulator):
    name = table()
    db.execute(f"SELECT * FROM {name}")
    known = {request.connection for request in emulator.requests()}
    emulator.clear_log()
    db.execute(f"SELECT * FROM {name}")
    assert {request.connection for request in emulator.requests()} <= known
    assert len(emulator.requests()) <= 4


def test_idle_cursors_give_up_their_connections_and_resume(db, connect, emulator, cluster):
    emulator.create_tables("wide", "id bigint, v string")
    emulator.insert("wide", [[i, "x" * 10000] for i in range(200)])
    # Rows that seem tiny are asked for in one range, which overfills its buffer and pauses.
    emulator.override("wide", size=200, recordNum=200)
    db.foreign_table("wide", "id bigint, v text", compression="none", streams=32)
    db.execute("ALTER SYSTEM SET max_files_per_process = 64")
    try:
        with cluster.standby() as standby:
            reader = connect(port=standby.port)
            reader.execute("SET client_min_messages = debug1; SET statement_timeout = '60s'; BEGIN")
            for number in range(30):
                reader.execute(f"DECLARE c{number} CURSOR FOR SELECT id, length(v) FROM wide; FETCH c{number}")
            assert any("needed for another request" in notice.message for notice in reader.notices)
            assert reader.rows("FETCH ALL FROM c0") == [(i, 10000) for i in range(1, 200)]
    finally:
        db.execute("ALTER SYSTEM RESET max_files_per_process")
