"""What the extension assumes about metadata, downloads and the results of jobs."""

from contextlib import suppress
from functools import partial

import psycopg

from livecheck import sdk
from livecheck.probe import Skipped, expect, probe_list, refusal
from livecheck.project import KEYED, Project

PROBES, probe = probe_list()


@probe("a partition listing filters by leading keys, and gives sizes")
def _(project: Project) -> None:
    db = project.db
    table = project.create("listed", "(id BIGINT) PARTITIONED BY (ds STRING, hh STRING)")
    db.execute(f"INSERT INTO {table} VALUES (1, '1', 'a'), (2, '1', 'b'), (3, '10', 'a')")
    project.execute(f"ALTER TABLE {table} ADD PARTITION (ds='2', hh='a')")
    expect(db.column(f"SELECT id FROM {table} WHERE ds = '1' ORDER BY id"), [1, 2])
    expect(db.column(f"SELECT id FROM {table} WHERE ds = 'absent'"), [])
    expect(db.value("SELECT odps_max_partition(%s)", [table]), "10")


@probe("a column is described as NOT NULL only if it is")
def _(project: Project) -> None:
    table = project.create("nullable", "(a BIGINT NOT NULL, b BIGINT)")
    required = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND attnotnull"
    expect(project.db.column(required, [table]), ["a"])


def rest_of_download(project: Project, write: str) -> int:
    """How many of 50,000 rows a download still gives, if a job does this to the table after the first."""
    db = project.db
    table = project.create("snapshot", "(id BIGINT, v STRING)")
    db.execute(f"INSERT INTO {table} SELECT n, repeat('x', 200) FROM generate_series(1, 50000) n")
    with project.options(table, streams=1, compression="none"), db.transaction():
        db.execute(f"DECLARE reader CURSOR FOR SELECT id FROM {table} WHERE v <> 'new'; FETCH 1 FROM reader")
        project.execute(write.format(t=table))
        return db.execute("MOVE ALL IN reader").rowcount


@probe("a download goes on from its snapshot after the table is appended to")
def _(project: Project) -> None:
    expect(rest_of_download(project, "INSERT INTO TABLE {t} SELECT 0L, 'added'"), 49999)


@probe("a download goes on from its snapshot, or fails, after the table is overwritten")
def _(project: Project) -> None:
    try:
        expect(rest_of_download(project, "INSERT OVERWRITE TABLE {t} SELECT id, 'new' FROM {t}"), 49999)
    except psycopg.Error as error:
        if "could not read MaxCompute table" not in str(error):
            raise


@probe("the tunnel alone tells a plain table from one with a key")
def _(project: Project) -> None:
    plain = project.create("plain", "(id BIGINT)")
    keyed = project.create("keyed", f"(id BIGINT NOT NULL, PRIMARY KEY (id)) {KEYED}")
    for table, ids in ((plain, [1, 1]), (keyed, [1])):
        project.db.execute(f"INSERT INTO {project.by_tunnel_alone(table)} VALUES (1), (1)")
        expect(project.db.column(f"SELECT id FROM {table}"), ids)


@probe("the tunnel alone refuses a transactional table, or gives none of its deleted rows")
def _(project: Project) -> None:
    table = project.create("keyless", f"(id BIGINT) {KEYED}")
    project.db.execute(f"INSERT INTO {table} VALUES (1), (2)")
    project.execute(f"DELETE FROM {table} WHERE id = 1")
    alone = project.by_tunnel_alone(table)
    # A refusal shows as the lack of the option odps_endpoint, without which there is no job.
    with suppress(psycopg.errors.FdwOptionNameNotFound):
        expect(project.db.column(f"SELECT id FROM {alone}"), [2])


@probe("a result in the limited mode stops no sooner than READ_TABLE_MAX_ROW, and can be read")
def _(project: Project) -> None:
    """The extension turns to this mode only where the full download is denied."""
    if (cap := sdk.project_property(project, "READ_TABLE_MAX_ROW")) is None:
        raise Skipped("the project does not tell its cap, so the extension never uses this mode")
    table = project.create("limited", "(id BIGINT)")
    project.db.execute(f"INSERT INTO {table} SELECT generate_series(0, 10000)")
    path = f"instances/{project.execute(f'SELECT id FROM {table}')}"
    session = sdk.send(project, "POST", path, downloads="", instance_tunnel_limit_enabled="").json()
    least = min(int(cap), 10000)
    expect(min(session["RecordCount"], least), least)
    last_row = {"downloadid": session["DownloadID"], "rowrange": f"({least - 1},1)"}
    sdk.send(project, "GET", path, None, data="", instance_tunnel_limit_enabled="", **last_row)


@probe("a download returns the chosen columns in table order")
def _(project: Project) -> None:
    table = project.create("columns", "(c STRING, b STRING, a STRING)")
    project.execute(f"INSERT INTO TABLE {table} SELECT 'c', 'b', 'a'")
    expect(project.db.rows(f"SELECT a, c FROM {table}"), [("a", "c")])


@probe("a view is read in the project's own time zone")
def _(project: Project) -> None:
    wall_clock = "SELECT DATETIME'2026-01-15 08:00:00' AS t"
    view = project.create("view", f"AS {wall_clock}", kind="VIEW")
    direct = project.db.rows("SELECT * FROM odps_query(%s, %s) r(t timestamptz)", [project.server, wall_clock])
    expect(project.db.rows(f"SELECT t FROM {view}"), direct)


@probe("the project's time zone is the one in which its SQL reads a time")
def _(project: Project) -> None:
    query = "SELECT t::text FROM odps_query(%s, %s) r(t timestamp)"
    found = project.db.value(query, [project.server, "SELECT DATETIME'2026-01-15 08:00:00'"])
    expect(found, "2026-01-15 08:00:00")


@probe("a finished job's result can be downloaded by its instance id")
def _(project: Project) -> None:
    instance = project.execute("SELECT 42L AS n")
    table = project.db.foreign_table(f"{project.prefix}result", "n bigint", project.server, instance_id=instance)
    expect(project.db.column(f"SELECT n FROM {table}"), [42])


@probe("an earlier version of a keyed table can be read")
def _(project: Project) -> None:
    definition = f"(id BIGINT NOT NULL, PRIMARY KEY (id)) {KEYED}"
    table = project.create("history", definition)
    project.db.execute(f"INSERT INTO {table} VALUES (1)")
    # The service counts whole seconds.
    project.db.execute("SELECT pg_sleep(1.1)")
    ((moment,),) = project.query("SELECT GETDATE()", "t timestamptz")
    project.db.execute("SELECT pg_sleep(1.1)")
    project.db.execute(f"INSERT INTO {table} VALUES (2)")
    with project.options(table, as_of=moment.replace(microsecond=0)):
        expect(project.db.column(f"SELECT id FROM {table}"), [1])


@probe("a missing table and a syntax error are told apart")
def _(project: Project) -> None:
    for query, sqlstate in ((f"SELECT a FROM {project.prefix}absent", "42P01"), ("SELECT (", "42601")):
        expect(refusal(partial(project.execute, query)).sqlstate, sqlstate)
