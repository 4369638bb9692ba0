"""test/setup tells a user without micromamba so before it installs anything, and holds a server to its pins."""

import shutil
import subprocess

import pytest

from support.paths import ROOT


@pytest.fixture
def setup(tmp_path):
    """Runs a copy of the script, with only the programs that it needs in order to look around."""
    for directory in ("test", "bin"):
        (tmp_path / directory).mkdir()
    script = shutil.copy(ROOT / "test/setup", tmp_path / "test")
    for program in ("bash", "dirname", "realpath", "uname"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    return lambda part: subprocess.run([script, part], env={"PATH": tmp_path / "bin"}, capture_output=True, text=True)


def test_a_missing_micromamba_is_named_before_anything_is_installed(setup, tmp_path):
    done = setup("pg18")

    assert done.returncode == 1
    assert "PostgreSQL 18 comes from conda-forge, which takes micromamba" in done.stderr
    assert not (tmp_path / ".deps").exists()


def test_a_server_of_another_version_is_not_taken_for_the_pinned_one(setup, tmp_path):
    for name in ("bin/pg_config", "conda-meta/postgresql-18.0-h0_0.json"):
        (tmp_path / ".deps/pg18" / name).parent.mkdir(parents=True)
        (tmp_path / ".deps/pg18" / name).touch(0o755)

    assert "takes micromamba" in setup("pg18").stderr
