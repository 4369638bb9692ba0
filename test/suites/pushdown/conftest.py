import pytest

from suites.pushdown import shop


@pytest.fixture(scope="module")
def store(module_emulator):
    with shop.open_database(module_emulator) as db:
        yield db
