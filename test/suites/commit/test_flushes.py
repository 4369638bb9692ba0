"""How the changes to a keyed table reach its buckets."""

from itertools import groupby

import pytest

from suites.commit.tables import ids, insert_wide, make_table, most_at_once
from support.errors import raises


def test_buckets_flush_in_parallel_and_each_in_turn(db, emulator):
    make_table(db, emulator, keyed=True, buckets=3)
    emulator.inject("stall", "upsert.flush", times=0, seconds=0.3)
    db.execute(insert_wide(12))

    flushes = sorted(emulator.requests("upsert.flush"), key=lambda flush: flush.query["bucketid"])
    assert len(flushes) > 3
    assert most_at_once(flushes) > 1
    for _, of_bucket in groupby(flushes, key=lambda flush: flush.query["bucketid"]):
        assert most_at_once(list(of_bucket)) == 1
    assert ids(emulator) == list(range(1, 121))


def test_streams_bounds_the_flushes_of_all_partitions(db, emulator):
    make_table(db, emulator, keyed=True, partitioned=True, streams=2)
    emulator.inject("stall", "upsert.flush", times=0, seconds=0.05)
    db.execute("INSERT INTO t SELECT i, 'a', i % 2 FROM generate_series(1, 40) i")
    assert most_at_once(emulator.requests("upsert.flush")) <= 2
    assert ids(emulator) == list(range(1, 41))


def test_the_last_change_to_a_key_wins_across_flushes(db, emulator):
    make_table(db, emulator, keyed=True, buckets=1)
    db.execute(insert_wide(6, key="1"))
    assert len(emulator.requests("upsert.flush")) > 1
    assert emulator.rows("t")[0][1].startswith("60.")


@pytest.mark.parametrize("hasher", ["default", "legacy"])
def test_the_sessions_hasher_picks_the_bucket(db, emulator, hasher):
    make_table(db, emulator, keyed=True, buckets=7)
    emulator.configure(hasher=hasher)
    db.execute("INSERT INTO t SELECT i, 'a' FROM generate_series(-50, 50) i")
    assert ids(emulator) == list(range(-50, 51))


def test_a_late_flush_cannot_undo_a_later_change(db, emulator):
    make_table(db, emulator, keyed=True, buckets=1)
    emulator.inject("late", "upsert.flush")
    with db.transaction():
        db.execute(insert_wide(4))
        db.execute("DELETE FROM t WHERE id = 1")
        db.execute("INSERT INTO t VALUES (2, 'new')")
    rows = dict(emulator.rows("t"))
    assert sorted(rows) == list(range(2, 41))
    assert rows[2] == "new"
    assert [session.status for session in emulator.sessions("upsert")] == ["aborted", "committed"]


def test_a_late_flush_of_keys_sent_once_costs_no_new_session(db, emulator):
    make_table(db, emulator, keyed=True, buckets=1)
    emulator.inject("late", "upsert.flush")
    db.execute(insert_wide(6))
    assert len(emulator.requests("upsert.flush")) > 2
    assert [session.status for session in emulator.sessions("upsert")] == ["committed"]
    assert ids(emulator) == list(range(1, 61))


def test_starting_over_is_bounded(db, emulator):
    server = db.create_server("s", retry_timeout="1s")
    make_table(db, emulator, keyed=True, server=server)
    emulator.inject("expire", "upsert.flush", times=0)
    with raises("55000", "could not write to MaxCompute table demo.t"):
        db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(emulator) == []


@pytest.mark.parametrize("step", ["upsert.flush", "upsert.commit"])
def test_a_worker_that_moved_is_followed(db, emulator, step):
    make_table(db, emulator, keyed=True, server=db.create_server("s", retry_timeout="0"))
    emulator.inject("reroute", step)
    db.execute("INSERT INTO t SELECT i, 'a' FROM generate_series(1, 20) i")
    assert 308 in [request.status for request in emulator.requests(step)]
    assert len(emulator.sessions("upsert")) == 1
    assert ids(emulator) == list(range(1, 21))


@pytest.mark.parametrize("status", [308, 502, 504])
def test_routes_are_reloaded_when_no_worker_is_named(db, emulator, status):
    make_table(db, emulator, keyed=True)
    emulator.inject("html", "upsert.flush", status=status)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    steps = [request.op for request in emulator.requests("upsert.flush|upsert.reload")]
    assert steps == ["upsert.flush", "upsert.reload", "upsert.flush"]
    assert ids(emulator) == [1]


def make_a_session_wait(db, emulator, seconds):
    """Commit to t, whose session has to wait for the block of another table."""
    server = db.create_server("s", stall_timeout="1s")
    make_table(db, emulator, keyed=True, server=server)
    make_table(db, emulator, "slow")
    emulator.inject("stall", "upload.block", seconds=seconds)
    db.execute("INSERT INTO t VALUES (1, 'a'); INSERT INTO slow VALUES (1, 'a')")


def test_a_waiting_session_is_kept_alive(db, emulator):
    emulator.configure(upsert_idle=1.5)
    make_a_session_wait(db, emulator, seconds=2)
    assert [session.status for session in emulator.sessions("upsert")] == ["committed"]
    assert ids(emulator) == ids(emulator, "slow") == [1]


def test_a_waiting_session_that_expires_is_replaced(db, emulator):
    emulator.inject("expire", "upsert.reload")
    make_a_session_wait(db, emulator, seconds=1)
    assert [session.status for session in emulator.sessions("upsert")] == ["expired", "committed"]
    assert ids(emulator) == ids(emulator, "slow") == [1]


def test_a_session_that_expires_while_partitions_are_added_does_not_split_the_commit(db, emulator):
    server = db.create_server("s", stall_timeout="2s")
    make_table(db, emulator, keyed=True, partitioned=True, streams=1, server=server)
    emulator.insert("t", [], partitions="ds=1")
    emulator.configure(job_delay=1.2, upsert_idle=1)
    emulator.inject("stall", "upsert.reload", seconds=0.3)
    db.execute("INSERT INTO t VALUES (1, 'a', '1'), (2, 'b', '2')")
    assert emulator.sessions("upsert")[0].status == "expired"
    assert ids(emulator) == [1, 2]


def test_only_200_acknowledges_a_flush(db, emulator):
    make_table(db, emulator, keyed=True)
    emulator.inject("reply", "upsert.flush", status=202)
    with raises("08P01", "demo.t", detail="HTTP status 202"):
        db.execute("INSERT INTO t VALUES (1, 'a')")
    assert emulator.requests("upsert.commit") == []


def test_a_partial_upsert_needs_the_sessions_consent(db, emulator):
    make_table(db, emulator, keyed=True)
    db.execute("BEGIN; INSERT INTO t (id) VALUES (1)")
    emulator.create_tables("t", "id bigint, v string", primary_key=["id"])
    emulator.insert("t", [[1, "kept"]])
    with raises("0A000", "leave columns out", hint="acid.partial.fields.update.enable"):
        db.execute("COMMIT")
    assert emulator.rows("t") == [[1, "kept"]]


def test_a_new_primary_key_is_noticed(db, emulator):
    make_table(db, emulator, keyed=True)
    db.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
    emulator.create_tables("t", "id bigint, v string", primary_key=["v"])
    with raises("HV021", detail='"v" was not part of the primary key'):
        db.execute("COMMIT")
    assert ids(emulator) == []


def test_a_partial_upsert_names_columns_by_id(db, emulator):
    properties = {"acid.partial.fields.update.enable": "true"}
    emulator.create_tables("t", "id bigint, gone int, a int, b int", primary_key=["id"], properties=properties)
    emulator.sql("ALTER TABLE t DROP COLUMNS gone;")
    emulator.insert("t", [[1, 10, 20]])
    db.foreign_table("t", "id bigint, a int, b int")
    db.execute("INSERT INTO t (id, b) VALUES (1, 21)")
    (record,) = emulator.flushed(emulator.sessions("upsert")[-1].id)
    assert record.value_columns == [0, 3]
    assert emulator.rows("t") == [[1, 10, 21]]
