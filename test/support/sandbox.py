"""Runs a command against a throwaway PostgreSQL and the emulator; test/sandbox starts this.

The command sees these variables, and has that PostgreSQL's programs and our Python first on PATH:

    PGHOST, PGPORT, PGUSER, PGDATABASE    a superuser in a database with the server "odps"
    ODPS_ENDPOINT, ODPS_TUNNEL_ENDPOINT, ODPS_PROJECT_NAME,
    ALIBABA_CLOUD_ACCESS_KEY_ID, ALIBABA_CLOUD_ACCESS_KEY_SECRET    the emulator
    PG_CONFIG      the PostgreSQL in use
    SANDBOX_DIR    holds main/data, main/server.log and emulator.log

A keeper process in its own session owns the servers and clears them away when its socket to the
first process closes.  So Ctrl-C in psql does not reach them, and even SIGKILL leaves nothing.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

from support.cluster import HOST, SUPERUSER, Cluster
from support.database import Database
from support.installation import Postgres
from support.process import CommandError, server_directory
from support.waiting import wait_until

DATABASE = "sandbox"

# These would send a client elsewhere, or mix a real project's settings with the emulator's.
HIDDEN_PREFIXES = ("PGHOSTADDR", "PGSERVICE", "PGSSLMODE", "PGDATA", "ALIBABA_CLOUD_", "ODPS_")


@contextmanager
def running_emulator(directory: Path) -> Iterator[dict[str, str]]:
    """Start the emulator, and yield the variables that it prints."""
    log_file = directory / "emulator.log"
    with (
        open(log_file, "w") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "emulator", "--watch-stdin"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=directory,
            env=os.environ | {"TMPDIR": str(directory)},
        ) as process,
    ):
        try:
            variables = dict(line.strip().split("=", 1) for line in process.stdout or ())
            if not variables:
                raise CommandError(f"the emulator did not start:\n{log_file.read_text()}")
            yield variables
        finally:
            if process.poll() is not None:
                print(f"sandbox: the emulator ended early:\n{log_file.read_text()}", file=sys.stderr)
            process.kill()


def stop_clusters(directory: Path) -> None:
    """Stop the main cluster, and any that the command started and left."""
    for pid_file in directory.glob("*/data/postmaster.pid"):
        with suppress(OSError, ValueError):
            postmaster = int(pid_file.read_text().split("\n")[0])
            # The file can outlive a killed server, whose number may now be another program's.
            if Path(f"/proc/{postmaster}/cwd").resolve() == pid_file.parent:
                os.kill(postmaster, signal.SIGQUIT)
                wait_until(lambda: not pid_file.exists(), timeout=30)  # noqa: B023


def start_servers(cleanup: ExitStack) -> dict[str, str]:
    """Start everything, and return the variables that lead to it."""
    postgres = Postgres.find()
    directory = cleanup.enter_context(server_directory())
    cleanup.callback(stop_clusters, directory)
    os.environ["SANDBOX_DIR"] = str(directory)

    emulator = cleanup.enter_context(running_emulator(directory))
    cluster = Cluster.create(directory / "main", postgres)
    postgres.install_extension(cluster.tree)
    cluster.start()

    no_proxy = ",".join(filter(None, [HOST, "localhost", os.environ.get("no_proxy")]))
    variables = emulator | {
        "PGHOST": HOST,
        "PGPORT": str(cluster.port),
        "PGUSER": SUPERUSER,
        "PGDATABASE": DATABASE,
        "PG_CONFIG": str(postgres.pg_config),
        "SANDBOX_DIR": str(directory),
        "PATH": f"{postgres.bindir}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "no_proxy": no_proxy,
    }
    os.environ.update(variables)
    with Database.open(dbname="postgres") as db:
        db.execute(f"CREATE DATABASE {DATABASE}")
    with Database.open() as db:
        db.create_extension()
    return variables


def keep_servers(channel: socket.socket) -> None:
    """The keeper: start the servers, announce them, and wait for the channel to close."""
    os.setsid()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as cleanup, suppress(ConnectionError):
        channel.sendall(json.dumps(start_servers(cleanup)).encode() + b"\n")
        channel.recv(1)


def run_command(command: list[str], variables: dict[str, str]) -> int:
    """Run the command and return its status as a shell would."""
    try:
        child = subprocess.Popen(command, env=os.environ | variables)
    except OSError as error:
        print(f"sandbox: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    # The terminal sends Ctrl-C to the command too, and psql answers it without ending.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: child.send_signal(received))
    status = child.wait()
    return status if status >= 0 else 128 - status


def main() -> int:
    for name in [name for name in os.environ if name.startswith(HIDDEN_PREFIXES)]:
        del os.environ[name]
    channel, keepers_end = socket.socketpair()
    keeper = os.fork()
    if keeper == 0:
        channel.close()
        try:
            keep_servers(keepers_end)
        except (CommandError, psycopg.Error) as error:
            print(f"sandbox: {error}", file=sys.stderr)
        return 0

    keepers_end.close()
    try:
        with channel, channel.makefile() as announcements:
            variables = announcements.readline()
            return run_command(sys.argv[1:] or ["psql"], json.loads(variables)) if variables else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        os.waitpid(keeper, 0)


if __name__ == "__main__":
    sys.exit(main())
