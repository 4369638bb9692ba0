"""A scan that breaks after half of its rows have been returned."""

import pytest

from support.errors import raises

ALL = list(range(1000))


@pytest.fixture(autouse=True)
def table(db, emulator):
    emulator.create_tables("t", "id bigint")
    emulator.insert("t", [[i] for i in ALL])
    db.foreign_table("t", "id bigint", compression="none")


def size_of_first(db, emulator, count):
    """The bytes that so many records take."""
    emulator.inject("short", "download.read", records=count)
    db.execute("SELECT id FROM t")
    size = emulator.requests("download.read")[0].bytes_out
    emulator.clear_log()
    return size


@pytest.mark.parametrize("kind", ["cut", "short"])
@pytest.mark.parametrize("bytes_of_next", [0, 2], ids=["between two records", "inside record 501"])
def test_a_broken_stream_gives_every_row_once(db, emulator, kind, bytes_of_next):
    emulator.inject(kind, "download.read", at=size_of_first(db, emulator, 500) + bytes_of_next)
    assert db.column("SELECT id FROM t") == ALL
    assert [request.query["rowrange"] for request in emulator.requests("download.read")] == ["(0,1000)", "(500,500)"]


def test_a_lost_session_never_gives_rows_of_two_versions(db, emulator):
    emulator.inject("short", "download.read", records=500)
    db.execute("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t")
    assert db.column("FETCH 500 FROM c") == ALL[:500]

    emulator.sql("INSERT OVERWRITE TABLE t SELECT id + 1000 FROM t;")
    emulator.expire_sessions()
    with raises("55000", "demo.t"):
        db.execute("FETCH 1 FROM c")
    assert len(emulator.sessions("download")) == 1

    db.execute("ROLLBACK")
    assert sorted(db.column("SELECT id FROM t")) == [i + 1000 for i in ALL]
