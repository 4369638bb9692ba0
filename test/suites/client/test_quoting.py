"""Awkward text stays data in SQL, XML, URLs and headers."""

import psycopg
import pytest

from support.errors import raises

AWKWARD = [
    "it's", 'say "x"', "back`tick", "back\\slash", "end\\", "a;b", "${x}", "]]>", "<a>&amp;",
    "../up", "two\nlines", "cr\rlf", "bell\x07", "a+b c%41", "x&y=1", "q?#", "表",
]  # fmt: skip


def test_values_reach_a_job_unchanged(db, emulator):
    emulator.create_tables("v", "s string")
    emulator.insert("v", [[text] for text in [*AWKWARD, "its", "other"]])
    db.foreign_table("v", "s text", pushdown="always")
    assert sorted(db.column("SELECT s FROM v WHERE s = ANY(%s)", [AWKWARD])) == sorted(AWKWARD)
    (job,) = emulator.jobs()
    assert job.rows == len(AWKWARD) and "${" not in job.sql


def test_a_users_sql_crosses_xml_unchanged(db, emulator):
    sql = "SELECT ']]> <b> &amp; \r\n\t表' AS s"
    db.execute("SELECT * FROM odps_query('odps', %s) AS t(s text)", [sql])
    assert sql in emulator.jobs()[0].sql


def test_what_xml_cannot_carry_is_refused(db, emulator):
    with raises("22P05", hint="octal"):
        db.execute("SELECT odps_execute('odps', %s)", ["SELECT 'bell\x07'"])
    assert emulator.requests("job.*") == []


@pytest.mark.parametrize("option", ["table", "project", "schema", "instance_id"])
def test_a_name_stays_one_part_of_the_url(db, table, emulator, option):
    names = [*AWKWARD, "..", ".", "t?partitions", "t/../t"]
    for number, name in enumerate(names):
        options = ({} if option == "instance_id" else {"table": "t"}) | {option: name}
        with pytest.raises(psycopg.Error) as caught:
            db.execute("SELECT * FROM " + db.foreign_table(f"f{number}", "id bigint", **options))
        assert not caught.value.sqlstate.startswith(("XX", "08")), name

    # Judged at the end, because the second request of a look-up can arrive after the first has failed.
    requests = emulator.requests("table.*|job.*|unknown")
    assert requests
    for request in requests:
        assert {*request.path.split("/"), request.query.get("curr_schema")} & set(names), request


def test_a_partition_filter_is_never_read_as_a_spec(db, emulator):
    emulator.create_tables("p", "id bigint", partitioned_by="ds string, hh string")
    emulator.insert("p", [[1]], "ds=1,hh=2")
    db.foreign_table("p", "id bigint, ds text, hh text")
    for text in [*AWKWARD, "1',hh='2", "1/hh=2", "'1'", " 1", ""]:
        assert db.rows("SELECT * FROM p WHERE ds = %s", [text]) == [], text


def test_a_partition_value_with_punctuation_round_trips(db, emulator):
    value = "a b:c$d#e.f!g@h"
    emulator.create_tables("p", "id bigint", partitioned_by="ds string", primary_key=["id"])
    db.foreign_table("p", "id bigint, ds text")
    db.execute("INSERT INTO p VALUES (1, %s)", [value])
    assert db.rows("SELECT * FROM p WHERE ds = %s", [value]) == [(1, value)]


def test_a_remote_header_value_cannot_add_a_header(db, emulator):
    body = b'{"connInfo": "c\\r\\nx-odps-added: 1"}'
    emulator.inject("reply", "maxqa.connect", body=body)
    db.create_server("s", maxqa_quota="fast")
    with raises("08P01", "control character"):
        db.execute("SELECT odps_execute('s', 'DROP TABLE t')")
    assert emulator.requests("job.*") == []
