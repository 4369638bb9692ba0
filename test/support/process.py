"""Running other programs, and the identity that servers run under."""

import fcntl
import os
import pwd
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class CommandError(Exception):
    """A program failed.  The message holds its output."""


def run(*command: str | Path, **options: Any) -> str:
    """Run a program to its end and return its standard output."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise CommandError(f"{words} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


def server_identity() -> dict[str, Any]:
    """Options for subprocess that drop root, which PostgreSQL and PgBouncer refuse to run as."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server(path: Path) -> Path:
    """Make a file or directory the property of the user that servers run as."""
    if identity := server_identity():
        os.chown(path, identity["user"], identity["group"])
    return path


@contextmanager
def server_directory() -> Iterator[Path]:
    """A temporary directory for servers.  From now on, what this process creates is open to their user."""
    os.umask(0o022)
    # Root's own TMPDIR may be closed to that user.
    parent = "/tmp" if server_identity() else None
    with tempfile.TemporaryDirectory(prefix="odps_fdw-", dir=parent, ignore_cleanup_errors=True) as directory:
        os.chmod(directory, 0o711)
        yield Path(directory).resolve()


def free_port() -> int:
    """A loopback port that nothing uses at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Create a build directory and keep other processes out of it."""
    directory.mkdir(parents=True, exist_ok=True)
    lock = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)
