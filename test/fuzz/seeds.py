"""Valid inputs from which the fuzz targets' mutations start. PyODPS encodes the records."""

import io
import zlib
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import lz4.frame
import zstandard
from odps import types
from odps.models import Record, TableSchema
from odps.tunnel.io.writer import BaseRecordWriter

from fuzz import conversations

TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE entry AS (key text, value bigint);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE DOMAIN ints AS int[];
CREATE TYPE part AS (c numeric(10,2), a positive);
CREATE TYPE whole AS (a int, b text[], c numeric(10,2));
CREATE TYPE mixed AS (a bool, b smallint, c float8, d date, e timestamptz, f bytea, g char(3));
"""


class Mapping(NamedTuple):
    remote: str
    local: str
    sample: Any
    replace: bool = False


INSTANT = datetime(2024, 11, 3, 5, 30, 0, 123000, UTC)
STRUCT = "struct<a:int,b:array<string>,c:decimal(10,2)>"
MIXED = "struct<a:boolean,b:tinyint,c:double,d:date,e:datetime,f:binary,g:char(3)>"
MIXED_VALUE = (True, -3, 1.5, date(2024, 2, 29), INSTANT, b"\0\xff", "ab")

DECLARATIONS: list[tuple[str, Any, str]] = [
    ("boolean", True, "bool; int"),
    ("tinyint", -128, "smallint; float4"),
    ("bigint", 2**40, "bigint; int; numeric; numeric(5,-2); float8"),
    ("float", 1.5, "float4; float8; numeric"),
    ("double", -1e15, "float8; float4; bigint; numeric"),
    ("decimal(10,2)", Decimal("-12.30"), "numeric(10,2); numeric; numeric(4,1); float8; int"),
    ("decimal(38,18)", Decimal("12345678901234567890.000000001"), "numeric(38,18); numeric"),
    ("decimal(18,0)", Decimal(1000000), "numeric(18,0); numeric(3,5); numeric(300,70)"),
    ("decimal(4,4)", Decimal("0.0005"), "numeric(4,4); numeric"),
    ("string", "héllo, 中文 and more  ", "text; varchar(20); char(20); bpchar; bytea"),
    ("string", "ok", "mood"),
    ("varchar(9)", "a😀", "varchar(9); bytea"),
    ("char(5)", "ab", "char(5); text"),
    ("binary", b"\0\xff", "bytea"),
    ("json", {"a": [1, None]}, "jsonb; text"),
    ("date", date(1, 1, 1), "date; text"),
    ("datetime", INSTANT, "timestamptz(3); timestamp; text"),
    ("timestamp", None, "timestamptz; timestamp(0); text"),
    ("timestamp_ntz", None, "timestamp; text"),
    ("interval_day_time", None, "interval; interval minute"),
    ("interval_year_month", types.Monthdelta(months=14), "interval"),
    ("array<int>", [1, None, -1], "int[]; positive[]; jsonb"),
    ("array<string>", ["a", None, ""], "text[]; varchar(3)[]"),
    ("array<array<int>>", [[1, 2], [3, None]], "ints[]; int[]; jsonb[]"),
    ("map<string,bigint>", {"k": 7, "n": None}, "entry[]; jsonb"),
    ("array<map<string,bigint>>", [{"k": 7}, {"n": 1}], "entry[]"),
    ("map<double,array<timestamp>>", {1.5: [None]}, "jsonb"),
    (f"map<{STRUCT},interval_day_time>", {}, "jsonb"),
    (STRUCT, (1, ["x"], Decimal("1.5")), "whole; part; jsonb"),
    (f"array<{MIXED}>", [MIXED_VALUE, None], "mixed[]; jsonb"),
]

MAPPINGS = [
    *(
        Mapping(remote, local, sample)
        for remote, sample, declarations in DECLARATIONS
        for local in declarations.split("; ")
    ),
    Mapping("string", "varchar(12)", "中文", replace=True),
    Mapping("array<string>", "jsonb", ["中文"], replace=True),
]

# In the order of OdpsCompression; the next number stands for a bare value.
FRAMINGS: list[Callable[[bytes], bytes]] = [
    bytes,
    lz4.frame.compress,
    zstandard.compress,
    zlib.compress,
]
END_RECORD = bytes.fromhex("80c0ff7f")
SECONDS_AND_NANOS = bytes.fromhex("e0e783de0caab4de75")


def schema_sql() -> list[str]:
    """Statements that create the table of mappings which record.c reads."""
    columns = ", ".join(f"c{i} {mapping.local}" for i, mapping in enumerate(MAPPINGS))
    rows = ", ".join(f"({i}, '{m.remote}', {m.replace})" for i, m in enumerate(MAPPINGS))
    return [
        *TYPES.strip().splitlines(),
        f"CREATE TABLE declarations ({columns});",
        "CREATE TABLE mappings AS SELECT m.*, atttypid AS type, atttypmod AS typmod"
        f" FROM (VALUES {rows}) m (id, remote, replace)"
        " JOIN pg_attribute ON attrelid = 'declarations'::regclass AND attnum = id + 1;",
    ]


def stream(remote: str, *values: Any) -> bytes:
    """A whole body of one column."""
    schema = TableSchema.from_lists(["c"], [remote])
    out = io.BytesIO()
    writer = BaseRecordWriter(schema, out)
    for value in values:
        writer.write(Record(schema=schema, values=[value]))
    writer.close()
    return out.getvalue()


def bare_value(mapping: Mapping) -> bytes:
    """The sample without its tag and, if it is a string, without its length."""
    if mapping.sample is None:
        return SECONDS_AND_NANOS
    value = stream(mapping.remote, mapping.sample)[1:].split(END_RECORD)[0]
    is_string = mapping.remote.startswith(("dec", "string", "varchar", "char", "binary", "json"))
    return value[1:] if is_string else value


def records() -> list[bytes]:
    seeds = []
    for i, mapping in enumerate(MAPPINGS):
        framing = i % len(FRAMINGS)
        body = stream(mapping.remote, mapping.sample, None)
        seeds.append(bytes([i, len(FRAMINGS)]) + bare_value(mapping))
        seeds.append(bytes([i, framing]) + FRAMINGS[framing](body))
    metrics = bytes.fromhex("f0ffff7f00 0a027b7d 80f0ff7f ebe1828006 f8ffff7f00")
    return [*seeds, b"\0\0" + metrics]


def type_texts() -> list[bytes]:
    odd = ["STRUCT< `a``:b` : Map<Char(3), decimal>, 名.x :void >", "vector(float,2)"]
    return [text.encode() for text in dict.fromkeys([*(m.remote for m in MAPPINGS), *odd])]


def partition_specs() -> list[bytes]:
    return [b"ds=1,hh=2", b"/ds='1'/hh=\"08\"/", b" HH = -2 , `ds` = a b ,region=cn-hz"]


def compressed_bodies() -> list[bytes]:
    """Each after its framing and the sizes of a step's two windows."""
    plain = stream("string", *["abc" * 9, "中文"] * 4)
    checked = lz4.frame.compress(plain, block_checksum=True, content_checksum=True)
    bodies = [(i, framing(plain)) for i, framing in enumerate(FRAMINGS)]
    return [bytes([i, 6, 30]) + body * frames for i, body in [*bodies, (1, checked)] for frames in (1, 2)]


def statements() -> list[bytes]:
    """A query after a zero, and settings after a one."""
    queries = [
        "\ufeffset odps.sql.type.system.odps2 = 'true'; -- why\r\nSELECT /*+ MAPJOIN(t) */ t.update FROM t;;",
        "(WITH `insert` AS (SELECT 'a\\';', \"$\", R'(\\)', 1.5) /* drop */ SELECT insert(名) FROM `insert`)",
    ]
    return [*(b"\0" + query.encode() for query in queries), b"\1set a.b = 'x;y'; c=1\r\n-- d\nodps.e=\"f\""]


SEEDS: dict[str, Callable[[], list[bytes]]] = {
    "record": records,
    "reply": lambda: conversations.reads(stream("bigint", 1, 2)),
    "write": conversations.writes,
    "compression": compressed_bodies,
    "statement": statements,
    "type": type_texts,
    "partition": partition_specs,
}
