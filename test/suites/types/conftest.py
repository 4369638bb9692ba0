from functools import partial

import pytest

from fuzz.module import install
from suites.types.crossing import Crossing
from suites.types.referees import Java, PyOdps


@pytest.fixture(scope="module", autouse=True)
def one_database(module_emulator):
    """These tests are many and small, so each file starts afresh only once."""


@pytest.fixture(scope="module")
def test_module(module_db, main_cluster):
    """Declares the functions of test/fuzz, which call the codec directly."""
    for statement in install(main_cluster):
        module_db.execute(statement)


@pytest.fixture
def crossing(db, emulator, unique):
    return partial(Crossing, db, emulator, unique)


@pytest.fixture
def pyodps(odps):
    return PyOdps(odps)


@pytest.fixture
def java_sdk(java):
    return Java(java)


@pytest.fixture
def column(db, emulator, unique):
    """Makes a table of one column "c" that holds the given plain values, and a foreign table over it."""

    def create(remote, local, values=(), on=db, **options):
        name = unique("t")
        emulator.create_tables(name, f"c {remote}")
        if values:
            emulator.insert(name, [[value] for value in values])
        return on.foreign_table(name, f"c {local}", **options)

    return create


@pytest.fixture
def read(db, column):
    """What PostgreSQL prints for each of the remote values."""
    return lambda *args, on=db, **options: on.column(f"SELECT format('%s', c) FROM {column(*args, on=on, **options)}")


@pytest.fixture
def written(db, emulator, column):
    """The remote values that SQL literals become."""

    def write(remote, local, literals, on=db, **options):
        table = column(remote, local, on=on, **options)
        on.execute(f"INSERT INTO {table} VALUES {', '.join(['(%s)'] * len(literals))}", literals)
        return [value for (value,) in emulator.rows(table)]

    return write


@pytest.fixture
def served(db, emulator, column):
    """Reads a table of one row for which the service sends this body."""

    def read(remote, local, body, encoding="identity"):
        table = column(remote, local, [None], pushdown="never")
        emulator.clear_faults()
        emulator.inject("reply", "download.read", times=0, body=body, headers={"Content-Encoding": encoding})
        return db.value(f"SELECT c::text FROM {table}")

    db.execute("ALTER SERVER odps OPTIONS (ADD retry_timeout '0')")
    yield read
    db.execute("ALTER SERVER odps OPTIONS (DROP retry_timeout)")
