"""Ten million rows take no more memory than one million."""

import re
from pathlib import Path

import pytest

from support.installation import sanitizing

MILLION = 1_000_000
BATCH = 10_000

# Holding the nine million further rows would take over 100 MB.
MOST_GROWTH_KB = 8 * 1024

pytestmark = pytest.mark.skipif(sanitizing(), reason="AddressSanitizer holds on to freed memory")


@pytest.fixture(autouse=True)
def no_jit(db):
    """Only the larger statement would load LLVM."""
    db.execute("SET jit = off")


def peak_kb(db):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{db.info.backend_pid}/status").read_text())[1])


def test_reading(db, emulator):
    emulator.create_tables(["batch", "small", "large"], "id bigint")
    emulator.insert("batch", [[i] for i in range(BATCH)])
    peaks = []
    for name, rows in (("small", MILLION), ("large", 10 * MILLION)):
        emulator.copy("batch", name, rows // BATCH)
        # One stream, since a million short rows would not fill the buffers of more.
        db.foreign_table(name, "id bigint", pushdown="never", streams=1, compression="none")
        assert db.row(f"SELECT count(id), sum(id) FROM {name}") == (rows, rows * (BATCH - 1) // 2)
        peaks.append(peak_kb(db))
    assert peaks[1] - peaks[0] < MOST_GROWTH_KB


def test_writing(db, emulator):
    emulator.create_tables("t", "id bigint")
    emulator.configure(defer_checks=True)
    db.foreign_table("t", "id bigint")
    peaks = []
    for rows in (MILLION, 10 * MILLION):
        assert db.execute(f"INSERT INTO t SELECT generate_series(1, {rows})").rowcount == rows
        peaks.append(peak_kb(db))
    assert [session.status for session in emulator.sessions()] == ["closed"] * 2
    assert peaks[1] - peaks[0] < MOST_GROWTH_KB
