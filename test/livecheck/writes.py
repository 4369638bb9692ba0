"""The write paths, each read back by a job."""

from functools import partial

from livecheck.probe import Probe, expect, probe_list
from livecheck.project import KEYED, Project

PROBES, probe = probe_list()

PARTIAL = "TBLPROPERTIES ('transactional'='true', 'acid.partial.fields.update.enable'='true')"
KEYED_COLUMNS = "(id BIGINT NOT NULL, a STRING, b STRING, PRIMARY KEY (id))"

# A key of each type in MaxCompute SQL, made from the integer n.
KEYS = {
    "TINYINT": "CAST(n - 10 AS TINYINT)",
    "SMALLINT": "CAST(n - 10 AS SMALLINT)",
    "INT": "CAST(n - 10 AS INT)",
    "BIGINT": "n * 1000000007L",
    "BOOLEAN": "n > 10",
    "FLOAT": "CAST((n - 10) / 4 AS FLOAT)",
    "DOUBLE": "n / 4",
    "DECIMAL(10,0)": "CAST(n - 10 AS DECIMAL(10,0))",
    "DECIMAL(10,2)": "CAST(n AS DECIMAL(10,2))",
    "DECIMAL(38,18)": "CAST(n - 10 AS DECIMAL(38,18))",
    "STRING": "CONCAT('杭州', CAST(n AS STRING))",
    "VARCHAR(8)": "CAST(CAST(n AS STRING) AS VARCHAR(8))",
    "CHAR(8)": "CAST(CAST(n AS STRING) AS CHAR(8))",
    "BINARY": "unhex(CONCAT('3DFF', CAST(n + 10 AS STRING)))",
    "DATE": "CAST(CONCAT(CAST(1960 + n AS STRING), '-01-02') AS DATE)",
    "DATETIME": "CAST(CONCAT(CAST(1960 + n AS STRING), '-01-02 03:04:05') AS DATETIME)",
    "TIMESTAMP": "CAST(CONCAT(CAST(1960 + n AS STRING), '-01-02 03:04:05.678') AS TIMESTAMP)",
    "TIMESTAMP_NTZ": "CAST(CONCAT(CAST(1960 + n AS STRING), '-01-02 03:04:05.678') AS TIMESTAMP_NTZ)",
}


def expect_rows(project: Project, table: str, columns: str, rows: list[tuple[object, ...]]) -> None:
    """The table holds these rows.  The columns are given as PostgreSQL would declare them."""
    names = ", ".join(column.split()[0] for column in columns.split(","))
    expect(sorted(project.query(f"SELECT {names} FROM {table}", columns), key=repr), rows)


@probe("an upload is invisible until COMMIT, and ROLLBACK leaves nothing")
def _(project: Project) -> None:
    table = project.create("plain", "(id BIGINT)")
    with project.db.transaction(force_rollback=True):
        project.db.execute(f"INSERT INTO {table} VALUES (1)")
    project.db.execute(f"INSERT INTO {table} VALUES (2)")
    expect_rows(project, table, "id bigint", [(2,)])


@probe("downloads, uploads and upserts take every compression")
def _(project: Project) -> None:
    plain = project.create("plain", "(id BIGINT)")
    keyed = project.create("keyed", f"(id BIGINT NOT NULL, PRIMARY KEY (id)) {KEYED}")
    for table in (plain, keyed):
        for number, compression in enumerate(("none", "lz4", "zstd", "zlib")):
            with project.options(table, compression=compression):
                project.db.execute(f"INSERT INTO {table} VALUES ({number})")
                expect(project.db.value(f"SELECT max(id) FROM {table}"), number)


@probe("a write of several megabytes arrives whole, and a result is not cut at 10,000 rows")
def _(project: Project) -> None:
    table = project.create("bulk", "(id BIGINT, v STRING)")
    rows = "SELECT n, md5(n::text) || md5((-n)::text) FROM generate_series(1, 100000) n"
    project.db.execute(f"INSERT INTO {table} {rows}")
    expect(project.query(f"SELECT SUM(id) FROM {table}", "n bigint"), [(5000050000,)])
    expect(len(project.query(f"SELECT id FROM {table} WHERE id <= 10001", "n bigint")), 10001)
    expect(project.db.rows(f"{rows} EXCEPT SELECT * FROM {table}"), [])


@probe("a transactional table without a key takes block uploads")
def _(project: Project) -> None:
    table = project.create("keyless", f"(id BIGINT) {KEYED}")
    project.db.execute(f"INSERT INTO {table} VALUES (1), (1)")
    expect(project.db.column(f"SELECT id FROM {table}"), [1, 1])


@probe("partitions are created for a write, with integer keys and with dashes, spaces and colons")
def _(project: Project) -> None:
    table = project.create("parts", "(id BIGINT) PARTITIONED BY (ds STRING, n BIGINT)")
    rows: list[tuple[object, ...]] = [(1, "2026-01-15 08:00:00", 2), (2, "a_b.c@d", -10)]
    project.db.execute(f"INSERT INTO {table} VALUES {', '.join(map(repr, rows))}")
    expect_rows(project, table, "id bigint, ds text, n bigint", rows)
    for row in rows:
        expect(project.db.rows(f"SELECT * FROM {table} WHERE ds = %s AND n = %s", row[1:]), [row])


@probe("an overwrite replaces one partition, and with no rows empties it")
def _(project: Project) -> None:
    db = project.db
    table = project.create("reload", "(id BIGINT) PARTITIONED BY (ds STRING)")
    db.execute(f"INSERT INTO {table} VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    db.execute(f"DELETE FROM {table} WHERE ds IN ('a', 'b'); INSERT INTO {table} VALUES (4, 'a')")
    expect_rows(project, table, "id bigint, ds text", [(3, "c"), (4, "a")])


@probe("upserts and deletes of one key apply in order")
def _(project: Project) -> None:
    table = project.create("keyed", f"{KEYED_COLUMNS} {KEYED}")
    project.db.execute(f"""
        INSERT INTO {table} VALUES (1, 'old', 'x'), (1, 'new', NULL), (2, 'gone', ''), (3, '', '');
        DELETE FROM {table} WHERE id IN (2, 3);
        INSERT INTO {table} VALUES (3, 'back', 'x')""")
    expect_rows(project, table, "id bigint, a text, b text", [(1, "new", None), (3, "back", "x")])
    project.db.execute(f"UPDATE {table} SET b = 'y' WHERE id = 1; DELETE FROM {table} WHERE id = 3")
    expect_rows(project, table, "id bigint, a text, b text", [(1, "new", "y")])


@probe("a partial update keeps the columns left out, can set NULL, and inserts a missing key")
def _(project: Project) -> None:
    table = project.create("partial", f"{KEYED_COLUMNS} {PARTIAL}")
    project.db.execute(f"INSERT INTO {table} VALUES (1, 'a', 'b'), (2, 'a', 'b')")
    project.db.execute(f"INSERT INTO {table} (id, b) VALUES (1, 'new'), (2, NULL), (3, 'only')")
    rows: list[tuple[object, ...]] = [(1, "a", "new"), (2, "a", None), (3, None, "only")]
    expect_rows(project, table, "id bigint, a text, b text", rows)


@probe("partial updates and deletes of one key in one commit apply in order")
def _(project: Project) -> None:
    table = project.create("partial", f"{KEYED_COLUMNS} {PARTIAL}")
    project.db.execute(f"INSERT INTO {table} VALUES (1, 'a', 'b'), (2, 'a', 'b')")
    project.db.execute(f"""
        INSERT INTO {table} (id, a) VALUES (1, 'A'); INSERT INTO {table} (id, b) VALUES (1, 'B');
        DELETE FROM {table} WHERE id = 2; INSERT INTO {table} (id, b) VALUES (2, 'B')""")
    expect_rows(project, table, "id bigint, a text, b text", [(1, "A", "B"), (2, None, "B")])


@probe("after a column is added, old rows read as NULL there, and writes reach it")
def _(project: Project) -> None:
    for definition in ("(id BIGINT, a STRING, b STRING)", f"{KEYED_COLUMNS} {PARTIAL}"):
        table = project.create("grown", definition)
        project.db.execute(f"INSERT INTO {table} VALUES (1, 'a', 'b')")
        project.execute(f"ALTER TABLE {table} ADD COLUMNS (c STRING)")
        project.import_table(table)
        project.db.execute(f"INSERT INTO {table} (id, c) VALUES (2, 'c')")
        expect(project.db.rows(f"TABLE {table} ORDER BY id"), [(1, "a", "b", None), (2, None, None, "c")])


@probe("deleting a key that is not there does no harm")
def _(project: Project) -> None:
    table = project.create("feed", f"{KEYED_COLUMNS} {KEYED}")
    project.db.execute(f"ALTER FOREIGN TABLE {table} ADD gone boolean OPTIONS (delete_flag 'true')")
    project.db.execute(f"INSERT INTO {table} VALUES (1, 'a', 'b', true), (2, 'a', 'b', false)")
    expect_rows(project, table, "id bigint", [(2,)])


@probe("a primary key is unique only within its partition")
def _(project: Project) -> None:
    definition = f"(id BIGINT NOT NULL, PRIMARY KEY (id)) PARTITIONED BY (ds STRING) {KEYED}"
    table = project.create("keyed", definition)
    project.db.execute(f"INSERT INTO {table} VALUES (1, 'a'), (1, 'b')")
    expect_rows(project, table, "id bigint, ds text", [(1, "a"), (1, "b")])


@probe("the two zeros are two keys, and NaN is one, even in one bucket")
def _(project: Project) -> None:
    properties = "TBLPROPERTIES ('transactional'='true', 'write.bucket.num'='1')"
    table = project.create("zeros", f"(k DOUBLE NOT NULL, PRIMARY KEY (k)) {properties}", optional=True)
    project.db.execute(f"INSERT INTO {table} VALUES ('0'), ('-0'), ('NaN'), ('NaN')")
    expect(sorted(project.db.column(f"SELECT k::text FROM {table}")), ["-0", "0", "NaN"])


@probe("an update leaves the nanoseconds of another column alone")
def _(project: Project) -> None:
    definition = f"(id BIGINT NOT NULL, n BIGINT, t TIMESTAMP, PRIMARY KEY (id)) {KEYED}"
    table, moment = project.create("nanos", definition), "TIMESTAMP'2026-01-01 00:00:00.123456789'"
    project.execute(f"INSERT INTO TABLE {table} SELECT 1L, 1L, {moment}")
    project.db.execute(f"UPDATE {table} SET n = 2")
    expect(project.query(f"SELECT n FROM {table} WHERE t = {moment}", "n bigint"), [(2,)])


@probe("an automatic partition key is truncated in UTC, with one value for NULL and one before 1960")
def _(project: Project) -> None:
    table = project.create("auto", "(n BIGINT, t TIMESTAMP) AUTO PARTITIONED BY (trunc_time(t, 'day') AS ds)")
    late, old = "2026-01-15 23:00:00", "1950-06-01 00:00:00"
    project.db.execute(f"INSERT INTO {table} (n, t) VALUES (1, '{late}+00'), (2, '{old}+00'), (3, NULL)")
    rows = f"(1L, TIMESTAMP'{late}'), (2L, TIMESTAMP'{old}'), (3L, CAST(NULL AS TIMESTAMP))"
    project.execute(f"INSERT INTO TABLE {table} VALUES {rows}")
    expect_rows(
        project, table, "n bigint, ds text", sorted([(1, "2026-01-15"), (2, "1959-12-31"), (3, "__NULL__")] * 2)
    )


def expect_same_buckets(project: Project, type: str, keys: str, count: int) -> None:
    """A row that we send to another bucket than a job did would stand beside its old self."""
    table = project.create("hash", f"(k {type} NOT NULL, v BIGINT, PRIMARY KEY (k)) {KEYED}", optional=True)
    project.execute(f"INSERT INTO TABLE {table} {keys}")
    expect(project.db.execute(f"UPDATE {table} SET v = 1").rowcount, count)
    expect(project.query(f"SELECT v FROM {table}", "v bigint"), [(1,)] * count)


def hashes_alike(type: str, key: str, project: Project) -> None:
    numbers = range(10, 12) if type == "BOOLEAN" else range(20)
    values = ", ".join(f"({n}L)" for n in numbers)
    expect_same_buckets(project, type, f"SELECT {key}, 0L FROM (VALUES {values}) t(n)", len(numbers))


def odd_floats_hash_alike(type: str, project: Project) -> None:
    """MaxCompute SQL has no literals for these, so its job copies them from a table."""
    source = project.create("floats", f"(k {type})")
    project.db.execute(f"INSERT INTO {source} VALUES ('NaN'), ('Infinity'), ('-Infinity'), ('-0')")
    expect_same_buckets(project, type, f"SELECT k, 0L FROM {source}", 4)


PROBES += [
    Probe(f"a key of type {type} hashes to the service's bucket", partial(hashes_alike, type, key))
    for type, key in KEYS.items()
]
PROBES += [
    Probe(f"{type} keys of NaN, infinity and -0 hash to the service's buckets", partial(odd_floats_hash_alike, type))
    for type in ("FLOAT", "DOUBLE")
]
