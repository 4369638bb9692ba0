"""Each way in which a MaxCompute expression differs from DuckDB's, or from PostgreSQL's."""

import pytest

from suites.emulator.sql_project import SqlProject

NAN = "(1e308 * 10 - 1e308 * 10)"
NEW_YEAR = 1767196800  # 2026-01-01 00:00 in Shanghai
BIG = "9" * 37

LITERALS = [
    ("'it''s'", "its", "string"),
    ('"x"', "x", "string"),
    (r"'it\'s \\ \; a\ab'", r"it's \ ; aab", "string"),
    (r"'\n\r\t\b\0-\001\177'", "\n\r\t\b\0-\x01\x7f", "string"),
    ("'a$' '{x};--'", "a${x};--", "string"),
    ("'中\U0010f790'", "中\U0010f790", "string"),
    ("-128Y", -128, "tinyint"),
    ("1S", 1, "smallint"),
    ("-2147483648", -(2**31), "int"),
    ("2147483648", 2**31, "bigint"),
    ("1L", 1, "bigint"),
    ("9223372036854775808", 2.0**63, "double"),
    ("3.5", 3.5, "double"),
    ("1.0E10D", 1e10, "double"),
    ("3.50BD", "3.50", "decimal(3,2)"),
    ("-0.05BD", "-0.05", "decimal(2,2)"),
    ("1--1\n", 1, "int"),
    ("X'616'", b"\x06\x16", "binary"),
    ("NULL", None, "void"),
    ("DATE'0001-01-01'", -719162, "date"),
    ("DATETIME'2026-01-01 00:00:00'", NEW_YEAR * 1000, "datetime"),
    ("TIMESTAMP'2026-01-01 00:00:00.123456789'", NEW_YEAR * 10**9 + 123456789, "timestamp"),
    ("TIMESTAMP_NTZ'9999-12-31 23:59:59.999999999'", 253402300800 * 10**9 - 1, "timestamp_ntz"),
    ("INTERVAL '-1 00:00:01.5' DAY TO SECOND", -86401_500_000_000, "interval_day_time"),
    ("INTERVAL '1-2' YEAR TO MONTH", 14, "interval_year_month"),
    ("map('k', array(1, NULL, 2L))", [["k", [1, None, 2]]], "map<string,array<bigint>>"),
    ("named_struct('A b', 1)", [1], "struct<`a b`:int>"),
]
ARITHMETIC = [
    ("7 / 2", 3.5, "double"),
    ("-7 DIV 2", -4, "bigint"),
    ("7 DIV 2", 3, "bigint"),
    ("-7 % 2", 1, "int"),
    ("1 / 0", None, "double"),
    ("1 DIV 0", None, "bigint"),
    ("1 % 0", None, "int"),
    ("1BD / 0", None, "decimal(12,11)"),
    ("1Y + 1S", 2, "smallint"),
    ("'1' + 1", 2.0, "double"),
    ("1.5BD + 1.5", 3.0, "double"),
    ("1.5BD * 2.25BD", "3.375", "decimal(6,3)"),
    ("99.5BD + 0.75BD", "100.25", "decimal(5,2)"),
    ("1BD / 3BD", "0.333333", "decimal(7,6)"),
    ("0.0000000001BD * 0.0000000001BD", "0.000000000000000000", "decimal(19,18)"),
    ("CAST(1 AS DECIMAL(38,0)) + 0.12345678BD", "1.123457", "decimal(38,6)"),
    ("floor(-1.5BD)", -2, "bigint"),
    ("ceil(1.5)", 2, "bigint"),
    ("greatest(1, NULL)", None, "int"),
    ("DATE'2024-01-31' + INTERVAL 1 MONTH", 19782, "date"),
]
TESTS = [
    ("0.1 + 0.2 = 0.3", True),
    ("0.1 + 0.2 > 0.3", False),
    ("0.1 + 0.2 <= 0.3", True),
    ("1e-16 <> 0", False),
    ("1e-16 IN (0, 5)", True),
    ("1e-14 > 0", True),
    (f"{NAN} = {NAN}", False),
    (f"{NAN} > 1", False),
    (f"{NAN} <> {NAN}", True),
    (f"{NAN} = NULL", None),
    (f"isnan({NAN})", True),
    ("1e308 * 10 = 1e308 * 10", True),
    ("'9007199254740993' = 9007199254740992L", True),
    ("CAST(0.01BD AS DECIMAL(38,2)) = CAST(0 AS DECIMAL(38,0))", True),
    ("1 IN (2, NULL)", False),
    ("1 NOT IN (2, NULL)", True),
    ("CAST(NULL AS INT) IN (1, NULL)", None),
    ("NULL <=> NULL", True),
    ("1.0 IS DISTINCT FROM NULL", True),
    ("'a' = 'A'", False),
    ("'B' < 'a' AND 'z' < 'é'", True),
    ("CAST('a ' AS CHAR(3)) = CAST('a' AS CHAR(2))", True),
    ("CAST('a ' AS CHAR(3)) = 'a '", False),
    ("DATE'2026-01-01' = DATETIME'2026-01-01 00:00:00'", True),
    ("TIMESTAMP'2026-01-01 00:00:00.000000001' > DATETIME'2026-01-01 00:00:00'", True),
    (r"'a%' LIKE 'a\\%'", True),
    (r"'ab' LIKE 'a\\%'", False),
    (r"'ab' LIKE 'a\%'", True),
    (r"'a\\' LIKE 'a\\\\'", True),
    ("'a.c' LIKE 'a!_c' ESCAPE '!'", False),
    (r"'a\nb' LIKE 'a%'", False),
    (r"'a\nb' NOT LIKE 'a_b'", True),
    ("'é' LIKE '_'", False),
    ("'éa' LIKE '__a%'", True),
    (r"'a\nb' RLIKE '(?s)^a.*b$'", True),
]
CASTS = [
    ("CAST(1.6 AS INT)", 1, "int"),
    ("CAST(-1.6BD AS BIGINT)", -1, "bigint"),
    ("CAST('NaN' AS DOUBLE)", None, "double"),
    ("CAST(1.50BD AS STRING)", "1.5", "string"),
    ("CAST(-0.50BD AS STRING)", "-0.5", "string"),
    ("CAST(100BD AS STRING)", "100", "string"),
    ("CAST(1 AS DECIMAL)", "1." + "0" * 18, "decimal(38,18)"),
    ("CAST('abc' AS VARCHAR(2))", "ab", "varchar(2)"),
    ("CAST(X'61b2' AS STRING)", b"a\xb2", "string"),
    ("CAST(CAST(X'61b2' AS STRING) AS BINARY)", b"a\xb2", "binary"),
    ("CAST('{}' AS JSON)", '"{}"', "json"),
    ("json_parse('{}')", "{}", "json"),
    ("CAST(DATETIME'2026-01-01 00:00:00' AS DATE)", 20454, "date"),
    ("CAST(TIMESTAMP'1969-01-01 08:00:00.0019' AS DATETIME)", -31535999999, "datetime"),
    ("CAST(TIMESTAMP'1960-01-01 00:00:00.1234567' AS STRING)", "1960-01-01 00:00:00.1234567", "string"),
    ("CAST(TIMESTAMP'1970-01-01 00:00:00.000000001' AS TIMESTAMP_NTZ)", 1, "timestamp_ntz"),
    ("CAST(array(struct(1.6), NULL) AS ARRAY<STRUCT<a:INT>>)", [[1], None], "array<struct<a:int>>"),
]
FUNCTIONS = [
    ("'a' || NULL", None, "string"),
    ("concat('a', NULL)", None, "string"),
    ("concat_ws('-', 'a', NULL)", None, "string"),
    ("substr('abc', 0)", None, "string"),
    ("substr('中文字', 2, 1)", "文", "string"),
    ("substr('abc', 2, -1)", "", "string"),
    ("length('中文')", 2, "bigint"),
    ("instr('abcb', 'b', 3)", 4, "bigint"),
    ("instr('abcb', 'a', 3)", 0, "bigint"),
    ("upper('é a')", "é A", "string"),
    ("array(7, 8)[0]", 7, "int"),
    ("size(CAST(NULL AS ARRAY<INT>))", -1, "int"),
    ("array_contains(array(1, NULL), 2L)", False, "boolean"),
    ("year(DATETIME'2026-01-01 00:00:00')", 2026, "int"),
    ("weekday(DATE'2027-01-04')", 0, "int"),
    ("datepart(DATETIME'2026-02-03 04:05:06', 'mm')", 2, "bigint"),
    ("datepart(DATETIME'2026-02-03 04:05:06', 'mi')", 5, "bigint"),
    ("datetrunc(DATETIME'2026-01-01 07:00:00', 'dd')", NEW_YEAR * 1000, "datetime"),
    ("to_char(from_unixtime(0), 'yyyy-mm-dd hh:mi')", "1970-01-01 08:00", "string"),
    ("trunc_time(DATETIME'2026-01-01 00:00:00', 'hour')", "2025-12-31 16:00:00", "string"),
]


@pytest.mark.parametrize("expression, value, of", LITERALS + ARITHMETIC + CASTS + FUNCTIONS)
def test_value_and_type(expression, value, of):
    assert SqlProject().evaluate(expression) == (value, of)


@pytest.mark.parametrize("expression, value", TESTS)
def test_condition(expression, value):
    assert SqlProject().evaluate(expression) == (value, "boolean")


@pytest.mark.parametrize(
    "expression, message",
    [
        ("1::int", "Parse exception"),
        ("'a' ILIKE 'A'", "Parse exception"),
        ("j ->> 'a'", "Parse exception"),
        ("?", "Parse exception"),
        ("@a", "Parse exception"),
        ("'open", "Parse exception"),
        pytest.param("(" * 2000 + "1" + ")" * 2000, "nested too deeply", id="brackets"),
        ("1 = ANY(array(1))", "'any' cannot be resolved"),
        ("1 IN ()", "not empty"),
        ("1 AND TRUE", "BOOLEAN expression is expected"),
        ("2147483647 + 1", "Data overflow"),
        ("127Y + 1Y", "Data overflow"),
        ("128Y", "invalid integer"),
        (f"{BIG}BD * 100BD", "Data overflow"),
        ("CAST(100 AS DECIMAL(2,0))", "Illegal type cast"),
        ("CAST('x' AS INT)", "Illegal type cast"),
        ("CAST(1 AS DECIMAL(38,19))", "invalid type"),
        ("CAST(1 AS TEXT)", "invalid type"),
        ("DATE'2026-02-30'", "invalid date literal"),
        ("DATETIME'2026-01-01 00:00:00.5'", "invalid datetime literal"),
        ("TIMESTAMP'2026-01-01 00:00:00+08'", "invalid timestamp literal"),
        ("TRUE = 1", "no type in common"),
        ("max(TRUE)", "not defined for boolean"),
    ],
)
def test_refusal(expression, message):
    SqlProject().refuses(f"SELECT {expression}", message)


@pytest.mark.parametrize(
    "expression, flags, value, of",
    [
        ("DATETIME'1970-01-01 00:00:00'", {"timezone": "UTC"}, 0, "datetime"),
        ("1", {"type_system_odps2": "false"}, 1, "bigint"),
        ("CAST('x' AS INT)", {"udf_strict_mode": "false"}, None, "int"),
        ("2147483647 + 1", {"hive_compatible": "true"}, -(2**31), "int"),
        ("CAST(100 AS DECIMAL(2,0))", {"hive_compatible": "true"}, None, "decimal(2,0)"),
        ("0.1 + 0.2 = 0.3", {"hive_compatible": "true"}, False, "boolean"),
        (f"{BIG[1:]}BD - 0.5BD", {"decimal_odps2": "false"}, f"{BIG[2:]}8.5{'0' * 17}", "decimal"),
        ("10BD > 9BD AND -0.5BD < -0.25BD", {"decimal_odps2": "false"}, True, "boolean"),
        (
            "0.0000000001BD * 0.0000000001BD",
            {"decimal2_extended_scale_enable": "true"},
            "0.00000000000000000001",
            "decimal(21,20)",
        ),
    ],
)
def test_flag(expression, flags, value, of):
    assert SqlProject().evaluate(expression, **flags) == (value, of)


def test_flags_that_refuse():
    project = SqlProject()
    project.refuses("SELECT CAST(1 AS INT)", "not enabled", type_system_odps2="false")
    project.refuses("SELECT CAST(1 AS DECIMAL(5,2))", "not enabled", decimal_odps2="false")
    project.refuses("SELECT year(getdate())", "invalid time zone", timezone="GMT+9")
