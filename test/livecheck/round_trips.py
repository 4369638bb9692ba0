"""Each type crosses both ways.  MaxCompute's own SQL is the referee, not our codec."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from livecheck.probe import Probe, expect
from livecheck.project import SQL_SETTINGS, Project


@dataclass(frozen=True)
class Sample:
    """Values of one type: each as MaxCompute SQL, and as the input text of the imported type."""

    type: str
    values: dict[str, str]
    shown: str = "{0}"  # turns a value into one that MaxCompute's = takes
    optional: bool = False  # the service need not have the type


def casts(type: str, *texts: str) -> Sample:
    return Sample(type, {f"CAST('{text}' AS {type})": text for text in texts})


def literals(type: str, *texts: str, zone: str = "") -> Sample:
    return Sample(type, {f"{type}'{text}'": text + zone for text in texts})


SAMPLES = [
    Sample("BOOLEAN", {"TRUE": "t", "FALSE": "f"}),
    casts("TINYINT", "-128", "127"),
    casts("SMALLINT", "-32768", "32767"),
    casts("INT", "-2147483648", "2147483647"),
    casts("BIGINT", "-9223372036854775807", "0", "9223372036854775807"),
    casts("FLOAT", "-1.5", "16777216"),
    casts("DOUBLE", "-0.1", "1e308"),
    casts("DECIMAL(10,2)", "-0.50", "99999999.99"),
    casts("DECIMAL(38,18)", "0", "0.000000000000000001", f"-{'9' * 20}.{'9' * 18}"),
    Sample("STRING", {"''": "", r"'it\'s \\ \n'": "it's \\ \n", "'杭州😀'": "杭州😀"}),
    casts("VARCHAR(4)", "a ", "杭州西湖"),
    casts("CHAR(4)", "a", "abcd"),
    Sample("BINARY", {"unhex('00FF80')": r"\x00ff80"}),
    literals("DATE", "1583-01-01", "1969-12-31", "9999-12-31"),
    literals("DATETIME", "1969-12-31 23:59:59", "9999-12-30 00:00:00", zone="+00"),
    literals("TIMESTAMP", "1969-12-31 23:59:59.999999", "2026-01-01 00:00:00.123456", zone="+00"),
    literals("TIMESTAMP_NTZ", "1969-12-31 23:59:59.999999", "2026-01-01 00:00:00.123456"),
    Sample(
        "JSON", {"""JSON_PARSE('{"a":[1,null]}')""": '{"a": [1, null]}'}, "GET_JSON_OBJECT(JSON_FORMAT({0}), '$.a[0]')"
    ),
    Sample("ARRAY<BIGINT>", {"ARRAY(1L, NULL)": "{1,NULL}"}, "{0}[0] * SIZE({0})"),
    Sample("MAP<STRING,BIGINT>", {"MAP('k', 1L)": '{"(k,1)"}'}, "{0}['k']"),
    Sample(
        "STRUCT<a:BIGINT,b:ARRAY<STRING>>",
        {"NAMED_STRUCT('a', 1L, 'b', ARRAY('x'))": "(1,{x})"},
        "CONCAT(CAST({0}.a AS STRING), {0}.b[0])",
    ),
    Sample("STRUCT<`a b`:BIGINT>", {"NAMED_STRUCT('a b', 1L)": "(1)"}, "{0}.`a b`", optional=True),
]

LEGACY_DECIMAL = casts("DECIMAL", "-0.5", "0.000000000000000001", f"{'9' * 36}.{'9' * 18}")


def round_trip(sample: Sample, project: Project) -> None:
    """Rows 1 to n are written by a job, and -1 to -n by the extension; row 0 is NULL."""
    db = project.db
    table = project.create("type", f"(n BIGINT, v {sample.type})", optional=sample.optional)
    selects = [f"SELECT {n}L, {value}" for n, value in enumerate(sample.values, 1)]
    project.execute(f"INSERT INTO TABLE {table} {' UNION ALL '.join(selects)}")

    db.execute(f"DROP TABLE IF EXISTS wanted; CREATE TEMP TABLE wanted (LIKE {table})")
    with db.cursor().copy("COPY wanted FROM STDIN") as copy:
        for row in [(0, None), *enumerate(sample.values.values(), 1)]:
            copy.write_row(row)
    db.execute(f"INSERT INTO {table} SELECT -n, v FROM wanted")

    wanted = db.rows("SELECT n, v::text FROM wanted ORDER BY n")
    expect(db.rows(f"SELECT n, v::text FROM {table} WHERE n >= 0 ORDER BY n"), wanted)
    with project.options(table, pushdown="always"):
        expect(db.rows(f"SELECT n, v::text FROM {table} WHERE n >= 0 ORDER BY n"), wanted)

    same = f"{sample.shown.format('a.v')} = {sample.shown.format('b.v')}"
    matches = f"SELECT a.n FROM {table} a JOIN {table} b ON a.n = -b.n WHERE a.n > 0 AND {same}"
    expect(sorted(project.query(matches, "n bigint")), [(n,) for n, _ in wanted[1:]])


def legacy_decimal(project: Project) -> None:
    """Only without this flag does a bare DECIMAL mean the old type."""
    round_trip(LEGACY_DECIMAL, replace(project, settings=SQL_SETTINGS | {"odps.sql.decimal.odps2": "false"}))


def extremes_return(project: Project) -> None:
    """MaxCompute SQL has no sure way to write these, so only the tunnel is asked."""
    table = project.create("extremes", "(f DOUBLE, d DATE, t DATETIME, w TIMESTAMP_NTZ)")
    rows = """VALUES
        ('NaN'::float8, date '0001-01-01',
         timestamptz '0001-01-01+00', timestamp '0001-01-01'),
        ('-Infinity', '9999-12-31', '9999-12-31 23:59:59.999+00', '9999-12-31 23:59:59.999999')"""
    project.db.execute(f"INSERT INTO {table} {rows}")
    expect(project.db.rows(f"SELECT r::text FROM ({rows} EXCEPT TABLE {table}) r"), [])


def negative_interval(project: Project) -> None:
    query = "SELECT TIMESTAMP'2026-01-01 00:00:00' - TIMESTAMP'2026-01-01 00:00:01.25'"
    expect(project.query(query, "i interval"), [(timedelta(seconds=-1.25),)])


PROBES = [
    *(Probe(f"{sample.type} crosses both ways", partial(round_trip, sample)) for sample in SAMPLES),
    Probe("the legacy DECIMAL crosses both ways, with 54 digits and 18 places", legacy_decimal),
    Probe("NaN, infinity and the years 1 and 9999 are stored", extremes_return),
    Probe("a negative interval keeps its fraction", negative_interval),
]
