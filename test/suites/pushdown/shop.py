"""A few small tables, and a way to see what a query over them sends."""

from emulator.control import Control
from suites.pushdown import three_ways

REMOTE = r"""
CREATE TABLE items (id BIGINT, x INT, name STRING, code CHAR(3), price DECIMAL(10,2), weight FLOAT, score DOUBLE,
    day DATE, seen DATETIME, exact TIMESTAMP, sold BOOLEAN, tags ARRAY<STRING>, size STRUCT<w:INT,unit:STRING>,
    wall TIMESTAMP_NTZ);
INSERT INTO items VALUES
    (1, 1, 'a', 'ab', 1.50BD, CAST(0.1 AS FLOAT), 0.5, DATE'2026-01-01', DATETIME'2026-01-01 00:00:00',
        TIMESTAMP'2026-01-01 08:00:00.123456789', TRUE, array('red', 'big'), named_struct('w', 1, 'unit', 'cm'),
        TIMESTAMP_NTZ'1970-01-01 23:00:00'),
    (2, 2, 'B', 'abc', 2.25BD, CAST(1.5 AS FLOAT), 1.5, DATE'2026-02-01', DATETIME'2026-01-01 08:00:00',
        TIMESTAMP'2026-01-01 08:00:00.123457', FALSE, array('red'), named_struct('w', 2, 'unit', 'in'),
        TIMESTAMP_NTZ'1969-12-31 23:59:59.999999999'),
    (3, 3, 'c\né', 'x', -0.75BD, CAST(2.5 AS FLOAT), 2.5, DATE'2027-01-31', DATETIME'2026-06-01 00:00:00',
        TIMESTAMP'2026-01-02 00:00:00', TRUE, array('blue'), named_struct('w', 3, 'unit', 'cm'), NULL),
    (4, NULL, 'it\'s', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE sales (item BIGINT, n INT, paid DECIMAL(10,2)) PARTITIONED BY (ds STRING);
INSERT INTO sales PARTITION (ds='1') VALUES (1, 1, 1.50BD), (1, 2, 3.00BD), (2, 1, 2.25BD);
INSERT INTO sales PARTITION (ds='2') VALUES (1, 4, 6.00BD), (9, 1, 0.10BD);
INSERT INTO sales PARTITION (ds='3') VALUES (3, 7, 5.00BD), (NULL, 1, NULL);
CREATE TABLE stock (id BIGINT NOT NULL, n INT, PRIMARY KEY (id)) TBLPROPERTIES ('transactional'='true');
INSERT INTO stock VALUES (1, 10), (2, 0), (3, 5);
CREATE VIEW recent AS SELECT id, x, name, seen, price FROM items WHERE id > 1;
"""

LOCAL = {
    "items": "id bigint, x int, name text, code char(3), price numeric(10,2), weight real, score float8, day date,"
    " seen timestamptz(3), exact timestamptz, sold boolean, tags text[], size public.size, wall timestamp",
    "sales": "item bigint, n int, paid numeric(10,2), ds text",
    "stock": "id bigint, n int",
    "recent": "id bigint, x int, name text, seen timestamptz(3), price numeric(10,2)",
}


def open_database(emulator, collation="c"):
    emulator.reset()
    emulator.sql(REMOTE)
    db = three_ways.open_database(collation)
    db.execute("CREATE TYPE public.size AS (w int, unit text); SET timezone = 'UTC'")
    for table, columns in LOCAL.items():
        three_ways.declare(db, table, columns)
        three_ways.download(db, table)
    return db


def run(db, query, ordered=False):
    """Runs a query with pushdown 'always', having checked that local tables give the same rows."""
    expected = three_ways.answer(db, "local", query)
    Control().configure(initiating_polls=0)
    sent = three_ways.observe(db, "always", query)
    assert sent.rows == expected if ordered else sorted(sent.rows, key=repr) == sorted(expected, key=repr)
    return sent


def ids(sent):
    return sorted(int(row[0]) for row in sent.rows)
