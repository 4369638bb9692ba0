"""A journal that cannot be written fails its statement, one that is damaged its COMMIT; neither publishes."""

from suites.commit.tables import both_kinds, ids, insert_wide, make_table
from support.errors import raises


@both_kinds
def test_temp_file_limit(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed, compression="none")
    db.execute("SET temp_file_limit = '1MB'")
    with raises("53400", "temp_file_limit"):
        db.execute(insert_wide(4))
    assert emulator.sessions() == []


@both_kinds
def test_what_came_before_the_savepoint_survives(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed, compression="none")
    db.execute("BEGIN; SET LOCAL temp_file_limit = '2MB'")
    db.execute(f"{insert_wide(1)}; SAVEPOINT s")
    with raises("53400"):
        db.execute(insert_wide(4, key="i + 100"))
    db.execute("ROLLBACK TO s; INSERT INTO t VALUES (11, 'a'); COMMIT")
    assert ids(emulator) == list(range(1, 12))


@both_kinds
def test_a_disk_that_takes_no_more(db, emulator, cluster, keyed):
    """The kernel's limit on a file's size cuts a write short, as a full disk does."""
    make_table(db, emulator, keyed=keyed, compression="none")
    db.execute(f"COPY (SELECT) TO PROGRAM 'cat; prlimit --pid {db.info.backend_pid} --fsize=1500000'")
    with raises("53", "could not write"):
        db.execute(insert_wide(4))
    assert emulator.sessions() == []
    assert list(cluster.data_dir.glob("base/pgsql_tmp/*")) == []


@both_kinds
def test_a_damaged_journal_publishes_nothing(db, emulator, cluster, keyed):
    make_table(db, emulator, keyed=keyed, compression="none")
    db.execute(f"BEGIN; {insert_wide(4)}")
    (journal,) = cluster.data_dir.glob("base/pgsql_tmp/*")
    with journal.open("r+b") as file:
        file.seek(journal.stat().st_size // 2)
        file.write(bytes(4096))
    # Blocks go out as they are stored, so only the service finds a wrong checksum in one.
    with raises("XX001" if keyed else "22000", "MaxCompute"):
        db.execute("COMMIT")
    assert emulator.requests("*.commit") == []
