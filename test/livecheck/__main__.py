"""make livecheck: runs every probe against the project that the environment names."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from livecheck import access, dialect, round_trips, service, sessions, writes
from livecheck.probe import Probe
from livecheck.project import REQUIRED, Project, new_prefix
from livecheck.report import ENDPOINTS, Report, endpoint_host
from support.cluster import HOST, SUPERUSER, Cluster
from support.database import Database
from support.installation import Postgres
from support.process import server_directory

PROBES = [*round_trips.PROBES, *writes.PROBES, *sessions.PROBES, *service.PROBES, *access.PROBES, *dialect.PROBES]

NOTICE = """\
This creates about a hundred small tables and a view in the project that ODPS_PROJECT_NAME names.
Their names begin with {prefix}, and they are dropped afterwards.
It touches nothing else.  It runs a few hundred small SQL jobs, and jobs are billed.
"""


@contextmanager
def throwaway_database() -> Iterator[Database]:
    """A database that holds the real keys, so its server admits one connection and no other."""
    postgres = Postgres.find()
    with server_directory() as directory:
        cluster = Cluster.create(directory / "main", postgres)
        postgres.install_extension(cluster.tree)
        # Whatever is left out here, libpq takes from the environment, which may describe another server.
        where = {"host": HOST, "hostaddr": HOST, "sslmode": "disable", "options": ""}
        with cluster.running(), Database.open(port=cluster.port, user=SUPERUSER, dbname="postgres", **where) as db:
            (cluster.data_dir / "pg_hba.conf").write_text("host all all all reject\n")
            db.execute("SELECT pg_reload_conf(); CREATE EXTENSION odps_fdw")
            yield db


def check(project: Project, probes: list[Probe]) -> int:
    """Print the report, and return the exit status."""
    report = Report(project.environment)
    versions = "SELECT odps_fdw_version(), current_setting('server_version')"
    print("odps_fdw {} on PostgreSQL {}".format(*project.db.row(versions)))
    try:
        project.create_server()
        report.check_server(project)
        if not report.failed:
            report.run(project, probes)
    except psycopg.Error as error:
        report.add("the settings are valid", str(error))
    finally:
        left = project.drop_all()
        report.add(
            "all tables were dropped", f"{len(left)} whose names begin with {project.prefix} remain" if left else None
        )
    print(f"{report.passed} passed, {report.failed} failed, {report.skipped} skipped")
    return 1 if report.failed else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="livecheck", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the probes whose claim has one of these")
    words = parser.parse_args().words or [""]
    probes = [probe for probe in PROBES if any(word.lower() in probe.claim.lower() for word in words)]
    if not probes:
        parser.error("no claim has any of these words")
    if missing := [name for name in REQUIRED if not os.environ.get(name, "").strip()]:
        parser.error(f"set {', '.join(missing)}; there is no default")
    for name in ENDPOINTS:
        try:
            endpoint_host(os.environ, name)
        except ValueError:
            parser.error(f"{name} is not a URL")

    prefix = new_prefix()
    print(NOTICE.format(prefix=prefix), flush=True)
    if sys.stdin.isatty() and sys.stdout.isatty() and input("Go on? [y/N] ").strip().lower() != "y":
        return 2
    # Like Ctrl-C, this must unwind, so that the tables are dropped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with throwaway_database() as db:
        return check(Project(db, os.environ, prefix), probes)


if __name__ == "__main__":
    sys.exit(main())
