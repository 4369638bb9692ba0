"""The same tables three times over, in the schemas `always`, `never` and `local`, so that answers can be compared."""

from dataclasses import dataclass

from emulator.control import Control, Job
from support.database import Database

LOCALES = {"c": "LOCALE 'C'", "linguistic": "LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"}
LOCALES_WITHOUT_ICU = LOCALES | {"linguistic": "LOCALE 'en_US.UTF-8'"}


def open_database(collation):
    """A connection to a new database that has the extension, and one of LOCALES as its default."""
    name = f"three_ways_{collation}"
    with Database.open() as db:
        icu = db.value("SELECT bool_or(collname = 'en-x-icu') FROM pg_collation")
        locale = (LOCALES if icu else LOCALES_WITHOUT_ICU)[collation]
        db.execute(f"DROP DATABASE IF EXISTS {name}")
        db.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING UTF8 {locale}")
    db = Database.open(dbname=name)
    db.create_extension()
    english = "provider = icu, locale = 'en'" if icu else "locale = 'en_US.UTF-8'"
    db.execute(f"CREATE COLLATION public.english ({english})")
    # Compiling takes far longer than running these queries.
    db.execute("SET jit = off")
    db.execute("CREATE SCHEMA always; CREATE SCHEMA never; CREATE SCHEMA local")
    return db


def declare(db, table, columns):
    """Declare a remote table in each schema."""
    for pushdown in ("always", "never"):
        db.foreign_table(f"{pushdown}.{table}", columns, pushdown=pushdown, allow_full_scan=True)
    db.execute(f"CREATE TABLE local.{table} ({columns})")


def download(db, table):
    """Give the local table the remote one's rows."""
    db.execute(f"TRUNCATE local.{table}; INSERT INTO local.{table} SELECT * FROM never.{table}; ANALYZE local.{table}")


def answer(db, schema, query):
    """A query's rows as the server prints them, so that 1.50 is not 1.5. Whatever it changes is rolled back."""
    with db.transaction(force_rollback=True):
        cursor = db.execute(f"SET LOCAL search_path = {schema}, public; {query}")
        while cursor.nextset():
            pass
        result = cursor.pgresult
    return [tuple(result.get_value(row, n) for n in range(result.nfields)) for row in range(result.ntuples)]


@dataclass
class Sent:
    rows: list[tuple]
    jobs: list[Job]
    downloaded: int


def observe(db, schema, query):
    """A query's answer, with the jobs that it started and the number of rows that it downloaded."""
    emulator = Control()
    emulator.clear_log()
    earlier = len(emulator.jobs())
    rows = answer(db, schema, query)
    reads = emulator.requests("download.read|result.read")
    return Sent(rows, emulator.jobs()[earlier:], sum(read.rows for read in reads))


def assert_parsed(java, jobs):
    """Fail if the vendor's own grammar refuses a job's statement."""
    complaints = [f"{job.sql}\n    {errors[0][:200]}" for job in jobs if (errors := java.syntax_errors(job.sql))]
    if complaints:
        raise AssertionError("\n".join(complaints))
