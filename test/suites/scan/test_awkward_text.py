"""Awkward text in options and partitions stays data on its way to the service."""

import psycopg
import pytest

from support.errors import raises

AWKWARD = ["it's", 'a"b', "a`b", "end\\", "a;b", "${x}", "]]>", "a&amp;b=c", "../up", "a%2Cb", "1',hh='2", "two\nlines"]


def quoted(text):
    mark = next(mark for mark in "'\"`" if mark not in text)
    return mark + text + mark


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_a_partition_option_selects_nothing_else(db, emulator, pushdown):
    emulator.create_tables("t", "id bigint", partitioned_by="ds string, hh string")
    emulator.insert("t", [[1]], ["ds=1,hh=2", "ds=a,hh=2", "ds=up,hh=2"])
    # The option refuses a variable.
    for number, text in enumerate(text for text in AWKWARD if "${" not in text):
        table = db.foreign_table(
            f"p{number}", "id bigint", table="t", partition=f"ds={quoted(text)}", pushdown=pushdown
        )
        assert db.value(f"SELECT count(id) FROM {table}") == 0, text
    assert [job.scanned for job in emulator.jobs() if job.scanned] == []


@pytest.mark.parametrize("pushdown", ["never", "always"])
def test_partitions_that_sql_made_are_read_by_their_values(db, emulator, pushdown):
    values = ["it's", "a`b", "end\\", "a;b", "${x}", "]]>", "a&b", "a%2Cb", "a+b"]
    emulator.create_tables("t", "id bigint", partitioned_by="ds string")
    for number, text in enumerate(values):
        emulator.insert("t", [[number]], f"ds={text}")
    db.foreign_table("t", "id bigint, ds text", pushdown=pushdown)
    for number, text in enumerate(values):
        assert db.rows("SELECT id, ds FROM t WHERE ds = %s AND id >= 0", [text]) == [(number, text)]


def test_settings_reach_a_job_unchanged(db, emulator):
    values = [text for text in AWKWARD if "\n" not in text and not text.endswith("\\")]
    settings = {f"s{number}": text for number, text in enumerate(values)}
    marks = {name: '"' if "'" in text else "'" for name, text in settings.items()}
    items = [f"{name}={marks[name]}{text}{marks[name]}" for name, text in settings.items()]
    db.foreign_table("q", "n int", query="SELECT 1 AS n", sql_settings=";".join(items))
    assert db.value("SELECT n FROM q") == 1
    assert settings.items() <= emulator.jobs()[0].settings.items()


def test_column_names_cross_in_a_job_or_are_refused(db, emulator):
    names = [text for text in AWKWARD if text not in ("${x}", "two\nlines")]
    fields = ", ".join("`{}` int".format(name.replace("`", "``")) for name in [*names, "${x}"])
    emulator.create_tables("t", f"id int, {fields}", primary_key=["id"])
    emulator.insert("t", [[0, *range(len(names) + 1)]])
    columns = [
        f"c{number} int OPTIONS (column_name {psycopg.sql.quote(name)})" for number, name in enumerate([*names, "${x}"])
    ]
    db.foreign_table("t", ", ".join(columns))
    wanted = ", ".join(f"c{number}" for number in range(len(names)))
    assert db.row(f"SELECT {wanted} FROM t") == tuple(range(len(names)))
    with raises("42602", "cannot be written"):
        db.execute(f"SELECT c{len(names)} FROM t")
