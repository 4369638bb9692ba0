"""Fixtures for every suite.  Run pytest inside test/sandbox.

A test that takes db, connect, role, odps, emulator or java starts from an empty project and a database that holds
only the extension, the server "odps" and a user mapping.  To load data once for a whole file, use module_db and
module_emulator in a module-scoped fixture: from then on, that file's tests keep the data.
"""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pytest

from emulator.control import Control
from support.cluster import Cluster
from support.database import Database
from support.java import JavaSdk, java_sdk
from support.pyodps import sandbox_client

pytest.register_assert_rewrite("support.errors")

# Signal 9 is left out because only a test sends it.
CRASH = re.compile(r"terminated by signal (?!9\b)|ERROR: AddressSanitizer|runtime error:|^TRAP: |PANIC: ", re.MULTILINE)

data_is_shared = pytest.StashKey[bool]()


def pytest_configure(config: pytest.Config) -> None:
    if "SANDBOX_DIR" not in os.environ:
        raise pytest.UsageError("the tests need a server and the emulator: run test/sandbox pytest ...")


def pytest_unconfigure(config: pytest.Config) -> None:
    """End with one line that a script can read."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        passed, failed, errors = (len(reporter.stats.get(key, [])) for key in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")


def reset_database() -> None:
    with Database.open() as db:
        db.reset()


def shares_data(request: pytest.FixtureRequest) -> bool:
    return bool(request.node.getparent(pytest.Module).stash.get(data_is_shared, False))


@pytest.fixture(scope="session")
def main_cluster() -> Cluster:
    return Cluster.of_sandbox()


@pytest.fixture(autouse=True)
def cluster(main_cluster: Cluster) -> Iterator[Cluster]:
    """The sandbox's server, whose log() starts with this test.  The test fails if the server crashes."""
    main_cluster.mark_log()
    yield main_cluster
    if CRASH.search(log := main_cluster.log()):
        main_cluster.restart(mode="immediate")
        pytest.fail(f"the server crashed:\n{log[-8000:]}", pytrace=False)


@pytest.fixture(scope="session")
def emulator_log() -> Iterator[TextIO]:
    with open(Path(os.environ["SANDBOX_DIR"]) / "emulator.log", errors="replace") as log:
        yield log


@pytest.fixture(autouse=True)
def emulator_is_sound(emulator_log: TextIO) -> Iterator[None]:
    """A bug in the emulator reaches the extension as an error, which must not pass for the one that a test expects."""
    emulator_log.read()
    yield
    if "the emulator failed on" in (log := emulator_log.read()):
        pytest.fail(log[-8000:], pytrace=False)


@pytest.fixture(scope="module")
def module_emulator(request: pytest.FixtureRequest) -> Control:
    """Start afresh once, and keep remote and local data for the rest of this file."""
    Control().reset()
    reset_database()
    request.node.stash[data_is_shared] = True
    return Control()


@pytest.fixture(scope="module")
def module_db(module_emulator: Control) -> Iterator[Database]:
    """One connection for the whole file."""
    with Database.open() as db:
        yield db


@pytest.fixture
def emulator(request: pytest.FixtureRequest) -> Iterator[Control]:
    """The emulator's control client, with no faults, default settings and an empty log."""
    control = Control()
    control.reset(keep_data=shares_data(request))
    yield control
    control.clear_faults()


@pytest.fixture
def connect(request: pytest.FixtureRequest, emulator: Control) -> Iterator[Callable[..., Database]]:
    """Opens connections, taking psycopg's options, and closes them after the test."""
    connections: list[Database] = []

    def open_one(**options: Any) -> Database:
        connections.append(Database.open(**options))
        return connections[-1]

    if not shares_data(request):
        reset_database()
    yield open_one
    for connection in connections:
        connection.close()


@pytest.fixture
def db(connect: Callable[..., Database]) -> Database:
    """A superuser's new connection, in autocommit."""
    return connect()


@pytest.fixture
def role(db: Database, unique: Callable[[str], str]) -> Callable[..., str]:
    """Makes an ordinary role that may use the server "odps" and the schema public.  Keywords go to its mapping."""

    def create(**mapping: object) -> str:
        name = unique("role")
        db.execute(f"CREATE ROLE {name} LOGIN")
        db.execute(f"GRANT USAGE ON FOREIGN SERVER odps TO {name}; GRANT ALL ON SCHEMA public TO {name}")
        db.create_mapping(name, **mapping)
        return name

    return create


@pytest.fixture
def odps(emulator: Control) -> Any:
    """A PyODPS client."""
    return sandbox_client()


@pytest.fixture(scope="session")
def session_java() -> Iterator[JavaSdk]:
    with java_sdk() as sdk:
        yield sdk


@pytest.fixture
def java(session_java: JavaSdk, emulator: Control) -> JavaSdk:
    """The Java SDK."""
    return session_java


@pytest.fixture(scope="session")
def unique() -> Callable[[str], str]:
    """Makes names that no other test of this run uses."""
    serial_numbers = itertools.count(1)
    return lambda stem: f"{stem}_{next(serial_numbers)}"
