"""A partition is found however its value is typed or stored, or the statement says why not."""

import pytest

from support.errors import raises


@pytest.mark.parametrize(
    ("detail", "values"),
    [
        ("variables", ["${bizdate}", "'${bizdate}'"]),
        (
            "punctuation",
            ["$bizdate", "1;", "1'", "max_pt('t')", "\u20181\u2019", "1\u00a0", "1\u200b", "1\u3000", "1\uff1b"],
        ),
    ],
)
def test_a_pasted_partition_does_not_read_as_an_empty_one(db, detail, values):
    for value in values:
        with raises("HV024", "invalid partition", detail=detail):
            db.foreign_table("t", "id bigint", partition=f"ds={value}")


def test_partitions_with_such_values_can_still_be_named(db, emulator):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string")
    for number, (value, typed) in enumerate({"a(1)": " 'a(1)'", "$a": '"$a"', "a$": "a$", "杭州": "杭州"}.items()):
        emulator.insert("t", [[number]], f"ds={value}")
        table = db.foreign_table(f"p{number}", "id bigint", table="t", partition=f"ds={typed}")
        assert db.column(f"SELECT id FROM {table}") == [number]


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_an_integer_partition_is_found_however_it_is_spelled(db, emulator, pushdown):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string, hh bigint, region string")
    specs = [
        "ds=1,hh=08,region=a",
        "ds=1,hh=8,region=a",
        "ds=1,hh=08,region=b",
        "ds=1,hh=80,region=a",
        "ds=01,hh=8,region=a",
    ]
    for number, spec in enumerate(specs):
        emulator.insert("t", [[number]], spec)
    db.foreign_table("t", "id bigint, ds text, hh int, region text", pushdown=pushdown)
    db.foreign_table("p", "id bigint", table="t", partition="ds=1,hh=08,region=a", pushdown=pushdown)
    assert db.column("SELECT id FROM t WHERE ds = '1' AND hh = 8 AND id >= 0 ORDER BY 1") == [0, 1, 2]
    assert db.column("SELECT id FROM p WHERE id >= 0 ORDER BY 1") == [0, 1]
