"""Streams that no SDK would write: odd ones are read, and those past a limit are refused under a memory cap."""

import re
from contextlib import nullcontext
from pathlib import Path

import pytest
import zstandard

from fuzz.conversations import table_xml
from suites.types.bodies import COUNT, FIELD, body_of, string_body, varint
from support.errors import raises
from support.process import run, server_identity

HEADROOM = 96 * 2**20


def cap_memory(db, headroom):
    pid = db.info.backend_pid
    mapped = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    run("prlimit", f"--pid={pid}", f"--data={mapped + headroom}", **server_identity())


@pytest.fixture
def capped(db, column):
    """Once the extension is loaded, the backend may map only a little more memory."""
    db.execute(f"SELECT * FROM {column('int', 'int', [1])}")
    cap_memory(db, HEADROOM)


@pytest.mark.parametrize(
    ("wire", "text"),
    [
        ("1E-8", "0.00000001"),
        ("0E-18", "0.00000000"),
        ("-0.00", "0.00000000"),
        ("+1.5e2", "150.00000000"),
        ("007", "7.00000000"),
        ("1." + "0" * 40, "1.00000000"),
        ("NaN", "NaN"),
    ],
)
def test_any_spelling_of_a_decimal_gets_the_declared_scale(served, wire, text):
    for local in ("numeric(20,8)", "numeric"):
        assert served("decimal(20,8)", local, string_body(wire.encode())) == text


@pytest.mark.parametrize("wire", [b"", b"-", b"1.2.3", b"1\0002", b"\xff", b"1" * 2000])
def test_a_decimal_that_is_no_number(served, wire):
    with raises("22P02"):
        served("decimal(20,8)", "numeric", string_body(wire))


def test_an_interval_may_have_negative_nanoseconds(served):
    summed = (-1).to_bytes(8, "little", signed=True) + (-500_000_000).to_bytes(4, "little", signed=True)
    assert served("interval_day_time", "interval", body_of(b"\1" + varint(999_999_999), summed)) == "-00:00:01.5"


@pytest.mark.parametrize(("remote", "local"), [("date", "date"), ("datetime", "timestamp"), ("date", "text")])
def test_a_time_beyond_postgresql(served, remote, local):
    with raises("22008", 'out of range in column "c"'):
        served(remote, local, body_of(varint(2**63), (2**62).to_bytes(8, "little")))


@pytest.mark.parametrize(
    ("remote", "body", "sqlstate", "problem"),
    [
        ("string", FIELD + varint(2**28 + 1), "XX001", "a value is longer than the limit of 256 MB"),
        ("string", FIELD + varint(2**64 - 1), "XX001", "a value is longer than the limit of 256 MB"),
        ("string", FIELD + varint(2**28) + b"x", "08006", "cut short"),
        ("string", FIELD + b"\xff" * 11, "XX001", "longer than 64 bits"),
        ("string", COUNT + b"\0" + FIELD + varint(2**21), "XX001", "metrics are malformed"),
        ("array<int>", FIELD + varint(2**25 + 1), "XX001", "more than the limit of 33554432 elements"),
        ("array<int>", FIELD + varint(2**25) + b"\1", "08006", "cut short"),
        ("array<int>", body_of(b"\1\2"), "XX001", "NULL marker"),
        ("map<int,int>", body_of(b"\1\1\0"), "XX001", "different numbers of keys and values"),
    ],
)
def test_a_claimed_size_allocates_nothing(capped, served, remote, body, sqlstate, problem):
    with raises(sqlstate, problem):
        served(remote, "jsonb", body)


def test_a_compression_bomb_is_refused_at_its_first_bytes(capped, served):
    with raises("XX001", "a field number matches no column"):
        served("string", "text", zstandard.compress(bytes(2**24)) * 1000, "zstd")
    with raises("XX001", "a field comes twice in one record"):
        served("bigint", "bigint", zstandard.compress(b"\x08\0" * 2**23) * 1000, "zstd")
    window_of_a_gigabyte = bytes.fromhex("28b52ffd 00 a0 010000")
    with raises("XX001", "too much memory"):
        served("string", "text", window_of_a_gigabyte, "zstd")


def test_a_record_is_refused_once_it_claims_to_pass_the_limit(db, served):
    """Of 16 GB in 64 values, the first fits. The cap allows for the window to be copied as it grows."""
    largest = zstandard.compress(b"\0" + varint(2**28)) + zstandard.compress(bytes(2**24)) * 16
    cap_memory(db, 2**30)
    with raises("XX001", "a record is longer than the limit of 512 MB"):
        served("array<binary>", "bytea[]", zstandard.compress(FIELD + varint(64)) + largest * 64, "zstd")


def test_too_long_a_record_to_write(db, emulator, column):
    table = column("array<string>", "text[]")
    with raises("54000", "row is too large", detail="at most 536870912 bytes"):
        db.execute(f"INSERT INTO {table} SELECT array_fill(repeat('x', 2 << 20), ARRAY[n]) FROM abs(256) n")
    assert emulator.rows(table) == []


def test_a_value_of_the_service_s_largest_size_needs_little_memory(capped, db, column):
    table = column("string", "text", ["中" * (2**23 // 3)])
    db.execute(f"INSERT INTO {table} SELECT * FROM {table}")
    assert db.column(f"SELECT length(c) FROM {table}") == [2**23 // 3] * 2


def test_too_many_elements_to_write(capped, db, column):
    with raises("54000", 'too many elements in column "c"', detail="the limit is 33554432"):
        db.execute(f"INSERT INTO {column('array<boolean>', 'bool[]')} SELECT array_fill(true, ARRAY[n])"
                   " FROM generate_series(33554433, 33554433) n")  # fmt: skip


def test_too_long_a_value_to_write(db, column):
    with raises("54000", 'value too long in column "c"', detail="the limit is 268435456"):
        db.execute(f"INSERT INTO {column('string', 'text')} VALUES (repeat(repeat('x', 4096), 65537))")


@pytest.mark.parametrize("levels", [64, 65, 100_000, 200_000])
def test_nesting_past_the_limit_is_an_unsupported_type(capped, db, emulator, column, levels):
    table = column("int", "jsonb")
    definition = {"columns": [{"name": "c", "type": f"{'array<' * levels}int{'>' * levels}"}]}
    emulator.inject("reply", "table.get", body=table_xml(definition).replace("TableMaskInfo", "Other").encode())
    insert = f"INSERT INTO {table} VALUES ('{'[' * 64}1{']' * 64}')"
    with db.transaction(force_rollback=True), nullcontext() if levels == 64 else raises("0A000", "unsupported type"):
        assert db.execute(insert).rowcount == 1


def test_a_value_past_the_service_s_limit_publishes_nothing(db, emulator, column):
    """Where the project's limit cannot be read, the service itself refuses the value."""
    table = column("string", "text")
    emulator.inject("error", "project.get", code="NoPermission")
    with raises(None, "size of a string"):
        db.execute(f"INSERT INTO {table} VALUES ('small'), (repeat('x', 8 * 1024 * 1024 + 1))")
    assert emulator.rows(table) == []
