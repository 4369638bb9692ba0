"""Compressed bodies as a network delivers them: in several frames, with pauses, or cut."""

import zlib

import lz4.frame
import pytest
import zstandard

from suites.types.bodies import string_body


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("x-lz4-frame", lz4.frame.compress), ("zstd", zstandard.compress), ("deflate", zlib.compress)],
)
def test_a_body_may_be_several_frames(served, encoding, compress):
    body = string_body(b"hello")
    assert served("string", "text", compress(body[:4]) + compress(b"") + compress(body[4:]), encoding) == "hello"


@pytest.mark.parametrize("compression", ["lz4", "zstd", "zlib"])
def test_a_pause_amid_a_frame_is_not_corruption(db, emulator, column, compression):
    """zstd reports an error when it is called 16 times in a row with nothing to do."""
    table = column("bigint", "bigint", range(1000), compression=compression)
    emulator.clear_log()
    emulator.inject("stall_body", "download.read", seconds=1.2)
    assert db.column(f"SELECT c FROM {table}") == list(range(1000))
    assert len(emulator.requests("download.read")) == 1


def test_a_cut_frame_s_stated_size_is_forgotten(db, emulator, column):
    table = column("string", "text", [None], pushdown="never")
    body, lz4_frame = string_body(b"hello"), {"Content-Encoding": "x-lz4-frame"}
    emulator.inject("reply", "download.read", body=lz4.frame.compress(body)[:20], headers=lz4_frame)
    unsized = lz4.frame.compress(body, store_size=False)
    emulator.inject("reply", "download.read", nth=2, body=unsized, headers=lz4_frame)
    emulator.clear_log()
    assert db.value(f"SELECT c FROM {table}") == "hello"
    assert len(emulator.requests("download.read")) == 2
