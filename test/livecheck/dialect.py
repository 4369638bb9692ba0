"""What pushdown assumes about MaxCompute SQL.

Each query runs on a local table and, with pushdown forced, on its remote twin.  The remote SQL must hold the
construct in question, or the two would agree for the wrong reason.
"""

import re
from functools import cache, partial

from livecheck.probe import Mismatch, Probe, expect, refusal
from livecheck.project import Project

COLUMNS = """(id BIGINT, i INT, big BIGINT, d DECIMAL(10,2), wide DECIMAL(38,18), f DOUBLE, s STRING, c CHAR(4),
    day DATE, ms DATETIME, t TIMESTAMP, tags ARRAY<BIGINT>, pair STRUCT<a:BIGINT,b:STRING>, wall TIMESTAMP_NTZ)"""

ROWS = r"""
(1, -7, 9223372036854775807, 1.50, 1e-18, 'NaN', 'a', 'a', '1583-01-01', '1986-05-04 02:30+00',
    '1969-12-31 23:59:59.5+00', '{1,NULL}', '(1,x)'),
(2, 7, 9223372036854775806, -0.01, 99999999999999999999.999999999999999999, 0.1, 'A', 'a b', '2024-02-29',
    '2026-01-01 00:00:00.001+00', '2026-01-01 00:00:00.000001+00', '{}', '(,y)'),
(3, 0, -1, 99999999.99, 0, 0.10000000000000002, 'a ', 'A', '1969-12-31', '2026-01-01+00', '2026-01-01+00', '{2}', NULL),
(4, 2147483647, 0, 0, -1, '-0', '杭州😀', '', NULL, NULL, NULL, NULL, NULL),
(5, NULL, NULL, NULL, NULL, 'Infinity', E'it''s\n\\ ${x};\x01', NULL, NULL, NULL, NULL, NULL, NULL),
(6, -8, 1, 1.50, 1, NULL, '～', 'a', NULL, NULL, NULL, NULL, NULL),
(7, 1, 1, 1, 1, 1, '😀', 'b', NULL, NULL, NULL, NULL, NULL),
(8, 1, 1, 1, 1, 1, '', 'b', NULL, NULL, NULL, NULL, NULL),
(9, 1, 1, 1, 1, 1, NULL, 'b', NULL, NULL, NULL, NULL, NULL),
(10, 1, 1, 1, 1, 1, E'z\n', E'b\t', NULL, '1900-06-01+00', '1900-06-01+00', NULL, NULL)
"""

# The claim, a pattern for the remote SQL, and the query.
QUERIES = [
    ("strings compare by their bytes", "= 'a'", "SELECT id FROM {t} WHERE s = 'a'"),
    ("strings group by their bytes", "GROUP BY", "SELECT s, count(*) FROM {t} GROUP BY s"),
    ("strings sort by their UTF-8 bytes", r"MAX\(", 'SELECT max(s COLLATE "C") FROM {t}'),
    ("the empty string is not NULL", "IS NULL", "SELECT id FROM {t} WHERE s IS NULL"),
    ("escapes in a literal keep its text", r"\\001", r"SELECT id FROM {t} WHERE s = E'it''s\n\\ ${{x}};\x01'"),
    ("CHAR ignores its padding", "GROUP BY", "SELECT c, count(*) FROM {t} WHERE c <> 'b' GROUP BY c"),
    ("LENGTH counts characters", "LENGTH", "SELECT id FROM {t} WHERE length(s) IN (1, 3)"),
    ("SUBSTR counts characters", "SUBSTR", "SELECT id FROM {t} WHERE substr(s, 2, 2) = '州😀'"),
    ("SUBSTR past the end is empty", "SUBSTR", "SELECT id FROM {t} WHERE substr(s, 3) = ''"),
    ("RLIKE spans lines", "RLIKE", "SELECT id FROM {t} WHERE s LIKE 'it%x%'"),
    ("RLIKE counts characters", "RLIKE", "SELECT id FROM {t} WHERE s LIKE '_'"),
    ("RLIKE anchors at the very end", "RLIKE", "SELECT id FROM {t} WHERE s LIKE '%z'"),
    ("RTRIM removes only spaces", "RTRIM", "SELECT id FROM {t} WHERE c = 'b'"),
    ("CONCAT with NULL is NULL", "CONCAT", "SELECT id FROM {t} WHERE s || 'x' IS NULL"),
    ("DIV of positive numbers truncates", "DIV", "SELECT id FROM {t} WHERE i / 2 IN (-3, 3) AND i % 4 <> 0"),
    ("large integers compare exactly", "9223372036854775806", "SELECT id FROM {t} WHERE big > 9223372036854775806"),
    ("a sum of BIGINT fits a DECIMAL", "SUM", "SELECT sum(big), avg(big) FROM {t}"),
    ("DECIMAL compares exactly", "BD", "SELECT id FROM {t} WHERE wide > 0 AND wide <> 1"),
    ("DECIMALs of different scales compare exactly", "WHERE", "SELECT id FROM {t} WHERE wide > d"),
    ("DECIMAL arithmetic loses no digit", r"SUM.*\*", "SELECT sum(d * (1 - d)), sum(d + 0.005) FROM {t}"),
    ("a filter on DOUBLE lets NaN through", "WHERE", "SELECT id FROM {t} WHERE f > 0.1"),
    ("a sum of DOUBLE carries NaN", "SUM", "SELECT id < 3, sum(f) FROM {t} GROUP BY 1"),
    ("negative zero equals zero", "WHERE", "SELECT id FROM {t} WHERE f = 0"),
    ("dates from 1583 on are Gregorian", "DATE", "SELECT id FROM {t} WHERE day IN ('1583-01-01', '1969-12-31')"),
    ("YEAR and DAY of a DATE ignore zones", "YEAR", "SELECT id FROM {t} WHERE extract(year FROM day) = 1969"),
    ("DATETIME compares to the millisecond", "DATETIME", "SELECT id FROM {t} WHERE ms = '2026-01-01 00:00:00.001+00'"),
    ("a time literal is read in UTC", "TIMESTAMP", "SELECT id FROM {t} WHERE t < '2026-01-01 00:00:00.000001+00'"),
    (
        "a time before 1928 is the tunnel's instant",
        r"= \$1",
        "SELECT id FROM {t} WHERE ms = (SELECT timestamptz '1900-06-01+00')",
    ),
    (
        "a computed group key can be repeated",
        "HAVING",
        "SELECT id % 3, count(*) FROM {t} GROUP BY 1 HAVING id % 3 + count(*) > 4",
    ),
    ("NOT IN with a NULL selects nothing", "NOT.* IN ", "SELECT id FROM {t} WHERE id NOT IN (SELECT big FROM {t})"),
    (
        "NOT IN an empty subquery keeps NULL",
        "NOT.* IN ",
        "SELECT id FROM {t} WHERE big NOT IN (SELECT id FROM {t} WHERE id < 0)",
    ),
    ("DATEDIFF counts the days between dates", "DATEDIFF", "SELECT id FROM {t} WHERE day - date '1970-01-01' = -1"),
    (
        "the fields of a TIMESTAMP_NTZ ignore zones",
        "HOUR|'hh'",
        "SELECT id FROM {t} WHERE extract(hour FROM wall) = 23 AND wall::date = '1969-12-31'",
    ),
    ("SIZE counts NULL elements", "SIZE", "SELECT id FROM {t} WHERE cardinality(tags) IN (0, 2)"),
    ("ARRAY_CONTAINS finds an element", "ARRAY_CONTAINS", "SELECT id FROM {t} WHERE 1 = ANY(tags)"),
    ("a field of a NULL struct is NULL", "IS NULL", "SELECT id FROM {t} WHERE (pair).a IS NULL"),
    ("NULLS FIRST and LAST are obeyed", "NULLS", "SELECT i FROM {t} ORDER BY i DESC LIMIT 2"),
    (
        "a LIMIT can be nearly 2^31",
        "LIMIT 2147483646",
        "SELECT id FROM {t} ORDER BY id LIMIT 1073741823 OFFSET 1073741823",
    ),
    ("aggregates over no rows give one row", "SUM", "SELECT count(*), sum(i), max(d) FROM {t} WHERE id < 0"),
    ("NULL keys join to nothing", "JOIN", "SELECT a.id, b.id FROM {t} a FULL JOIN {t} b ON a.s = b.s"),
    (
        "an anti join keeps NULL keys",
        "ANTI|NOT EXISTS",
        "SELECT id FROM {t} a WHERE NOT EXISTS (SELECT FROM {t} b WHERE b.id = a.i)",
    ),
]

# The claim, and a query that must fail rather than give a wrong number.
OVERFLOWS = [
    ("INT overflow is an error", "SELECT max(i + i) FROM {t}"),
    ("BIGINT overflow is an error", "SELECT max(big + big) FROM {t}"),
]

# The flags that the extension sends with the casts that narrow a decimal.
NARROWING = """SET odps.sql.udf.strict.mode=true; SET odps.sql.hive.compatible=false;
    SELECT CAST(wide AS DECIMAL(20,18)) FROM {t}"""


@cache
def twins(project: Project) -> str:
    """The foreign table, whose rows are also in the local table twin."""
    table = project.create("dialect", COLUMNS)
    project.db.execute(f"""
        CREATE TEMP TABLE twin (LIKE {table});
        INSERT INTO twin VALUES {ROWS};
        UPDATE twin SET wall = t AT TIME ZONE 'UTC';
        INSERT INTO {table} TABLE twin;
        ALTER FOREIGN TABLE {table} OPTIONS (pushdown 'always')""")
    return table


def answers_alike(construct: str, query: str, project: Project) -> None:
    remote, local = query.format(t=twins(project)), query.format(t="twin")
    plan = project.db.explain(remote, "VERBOSE")
    if not re.search(f"Remote SQL: .*({construct})", plan):
        raise Mismatch(f"the remote SQL lacks {construct}:\n{plan}")
    expect(sorted(map(repr, project.db.rows(remote))), sorted(map(repr, project.db.rows(local))))


def fails_remotely(query: str, project: Project) -> None:
    statement = query.format(t=twins(project))
    error = refusal(lambda: project.query(statement, "n numeric") if query == NARROWING else project.db.rows(statement))
    if "MaxCompute job failed" not in str(error):
        raise error


PROBES = [
    *(Probe(claim, partial(answers_alike, construct, query)) for claim, construct, query in QUERIES),
    *(Probe(claim, partial(fails_remotely, query)) for claim, query in OVERFLOWS),
    Probe("a cast to a narrower DECIMAL raises rather than change a value", partial(fails_remotely, NARROWING)),
]
