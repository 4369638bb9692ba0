"""How the rows of a table without a key reach it."""

import pytest

from suites.commit.tables import both_kinds, ids, insert_wide, make_table, most_at_once, op
from support.errors import raises


@both_kinds
@pytest.mark.parametrize("compression", ["none", "lz4", "zstd", "zlib"])
def test_many_pieces_form_one_body(db, emulator, keyed, compression):
    make_table(db, emulator, keyed=keyed, buckets=1, compression=compression)
    db.execute(insert_wide(1))
    assert len(emulator.requests(op(keyed, "send"))) == 1
    expected = [[i, str(i).ljust(104858, ".")] for i in range(1, 11)]
    assert sorted(emulator.rows("t")) == expected


def test_a_small_write_is_one_block(db, emulator):
    make_table(db, emulator)
    with db.transaction():
        for i in range(20):
            db.execute("INSERT INTO t VALUES (%s, 'a')", [i])
    steps = [request.op for request in emulator.requests("upload.*")]
    assert steps == ["upload.create", "upload.block", "upload.reload", "upload.commit"]
    assert ids(emulator) == list(range(20))


@pytest.mark.parametrize("streams", [1, 3])
def test_blocks_use_the_streams(db, emulator, streams):
    make_table(db, emulator, compression="none", streams=streams)
    emulator.inject("stall", "upload.block", times=0, seconds=0.3)
    db.execute(insert_wide(13))
    blocks = emulator.requests("upload.block")
    assert len(blocks) == most_at_once(blocks) == streams
    assert ids(emulator) == list(range(1, 131))


def test_block_ids_do_not_run_out(db, emulator):
    make_table(db, emulator, compression="none")
    emulator.configure(max_blocks=2)
    db.execute(insert_wide(16))
    assert sorted(emulator.sessions("upload")[-1].blocks) == ["0", "1"]
    assert ids(emulator) == list(range(1, 161))


@pytest.mark.parametrize("fault", ["lost_reply", "late", "reset"])
def test_a_block_is_repeated_under_its_id(db, emulator, fault):
    make_table(db, emulator)
    emulator.inject(fault, "upload.block")
    db.execute(insert_wide(1))
    assert [request.query["blockid"] for request in emulator.requests("upload.block")] == ["0", "0"]
    assert ids(emulator) == list(range(1, 11))


def test_a_block_that_a_gateway_swallowed_is_missed(db, emulator):
    make_table(db, emulator)
    emulator.inject("reply", "upload.block")
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert len(emulator.requests("upload.commit")) == 1
    assert ids(emulator) == [1]


@both_kinds
def test_a_quota_refusal_is_waited_out(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed)
    emulator.inject("error", op(keyed, "send"), code="SlotExceeded", times=3)
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert len(emulator.requests(op(keyed, "send"))) == 4
    assert ids(emulator) == [1]


@both_kinds
def test_a_lasting_quota_refusal_names_the_quota(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed, server=db.create_server("s", retry_timeout="200ms"))
    emulator.inject("error", op(keyed, "send"), code="SlotExceeded", times=0)
    with raises("53000", "demo.t", detail="SlotExceeded", hint="quota"):
        db.execute("INSERT INTO t VALUES (1, 'a')")
    assert ids(emulator) == []


@both_kinds
@pytest.mark.parametrize("fault", [{"kind": "expire"}, {"kind": "error", "code": "DataVersionConflict", "status": 409}])
def test_a_lost_session_is_replaced(db, emulator, keyed, fault):
    make_table(db, emulator, keyed=keyed)
    emulator.inject(op=op(keyed, "send"), **fault)
    db.execute("INSERT INTO t SELECT i, 'a' FROM generate_series(1, 20) i")
    assert len(emulator.sessions()) == 2
    assert ids(emulator) == list(range(1, 21))


def test_an_overwrite_needs_the_services_word(db, emulator):
    make_table(db, emulator)
    emulator.insert("t", [[1, "old"]])
    emulator.configure(honour_overwrite=False)
    with raises("0A000", "could not replace", detail="overwrite"):
        db.execute("TRUNCATE t; INSERT INTO t VALUES (2, 'new')")
    assert ids(emulator) == [1]


def test_an_empty_overwrite_sends_one_empty_block(db, emulator):
    make_table(db, emulator)
    emulator.insert("t", [[1, "old"]])
    db.execute("TRUNCATE t")
    assert [(s.overwrite, s.blocks) for s in emulator.sessions("upload")] == [(True, {"0": 0})]
    assert ids(emulator) == []


@both_kinds
@pytest.mark.parametrize(
    ("columns", "difference"),
    [
        ("id bigint, w string", 'Column 2 was "v" string, and is now "w" string'),
        ("id bigint, v binary", 'Column 2 was "v" string, and is now "v" binary'),
        ("v string, id bigint", 'Column 1 was "id" bigint, and is now "v" string'),
        ("id bigint", 'Column 2 was "v" string, and is now absent'),
        ("id bigint, v string, w int", 'Column 3 was absent, and is now "w" int'),
    ],
)
def test_a_table_that_changed_gets_nothing(db, emulator, keyed, columns, difference):
    make_table(db, emulator, keyed=keyed)
    db.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
    emulator.create_tables("t", columns, primary_key=["id"] if keyed else [])
    with raises("HV021", "demo.t changed", detail=f"(?i){difference}"):
        db.execute("COMMIT")
    assert emulator.requests(op(keyed, "send")) == []


@pytest.mark.parametrize(("key", "sqlstate"), [([], "HV021"), (["id"], "0A000")])
def test_a_retry_sees_the_new_definition(db, emulator, key, sqlstate):
    make_table(db, emulator)
    db.execute("BEGIN; INSERT INTO t VALUES (1, 'a')")
    emulator.create_tables("t", "v string, id bigint", primary_key=key)
    with raises(sqlstate):
        db.execute("COMMIT")
    db.execute("INSERT INTO t VALUES (1, 'a')")
    assert emulator.rows("t") == [["a", 1]]
