"""Replies that are paged, odd, garbled or oversized."""

import pytest

from support.errors import raises

IMPORT = "IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO public"
SCHEMA = '{"columns": [{"name": "id", "type": "bigint"}], "partitionKeys": []}'


def table_xml(schema=SCHEMA, prologue=""):
    return f"{prologue}<Table><Schema>{schema}</Schema></Table>".encode()


def test_every_page_of_a_listing_is_read(db, emulator):
    emulator.create_tables([f"t{i}" for i in range(5)], "id bigint", partitioned_by="ds string")
    emulator.insert("t4", [[1]], [f"ds={day}" for day in range(5)])
    emulator.configure(page_size=2)
    db.execute(IMPORT)
    assert db.value("SELECT count(*) FROM pg_foreign_table") == 5
    assert db.value("SELECT count(*) FROM t4 WHERE ds >= '0'") == 5


def test_tables_are_loaded_in_batches(db, emulator):
    emulator.create_tables([f"t{i}" for i in range(120)], "id bigint")
    db.execute(IMPORT)
    assert db.value("SELECT count(*) FROM pg_foreign_table") == 120
    assert len(emulator.requests("table.*")) <= 4


def test_a_listing_that_never_ends_is_an_error(db, emulator):
    emulator.inject("reply", "table.list", body=b"<Tables><Marker>m</Marker></Tables>", times=0)
    with raises("08P01", "marker"):
        db.execute(IMPORT)


def test_a_project_that_may_not_be_read_does_not_block_its_tables(read, emulator):
    emulator.add_key("reader", "readerSecret", deny=["project"])
    assert read({"id": "reader", "key": "readerSecret"}) == 6


@pytest.mark.parametrize(
    ("op", "body"),
    [
        ("table.get", b""),
        ("table.get", b"<html><body>Please log in</body></html>"),
        ("table.get", b"<Table>\xff\xfe</Table>"),
        ("table.get", b"<Table/>"),
        ("table.get", table_xml("{")),
        ("table.get", table_xml('{"columns": [{"name": "id"}]}')),
        ("table.get", table_xml('{"columns": [7]}')),
        ("table.get", table_xml("[" * 100000)),
        ("table.get", b"<Table>" * 100000),
        ("table.extended", table_xml('{"Reserved": "{garbled"}')),
        ("table.extended", table_xml('{"Reserved": "{\\"PrimaryKey\\": [\\"absent\\"]}"}')),
        ("tunnel.route", b""),
        ("tunnel.route", b"<html>Please log in</html>"),
        ("download.create", b"null"),
    ],
    ids=lambda value: value if isinstance(value, str) else repr(value[:30]),
)
def test_a_garbled_reply_is_a_protocol_violation(read, emulator, op, body):
    emulator.inject("reply", op, body=body)
    with raises("08P01", "the reply has no valid", detail="request id", hint="other than MaxCompute"):
        read()


def test_entities_are_not_expanded(read, emulator, cluster):
    file = cluster.scratch() / "schema.json"
    file.write_text(SCHEMA)
    prologue = f'<!DOCTYPE Table [<!ENTITY schema SYSTEM "file://{file}">]>'
    emulator.inject("reply", "table.get", body=table_xml("&schema;", prologue))
    with raises("08P01", "XML"):
        read()


def test_keys_are_read_in_any_case_and_numbers_may_be_quoted(db, table, emulator):
    schema = '{"Columns": [{"NAME": "ID", "Type": "BIGINT"}], "recordNum": "12345", "size": "99"}'
    emulator.inject("reply", "table.get", body=table_xml(schema))
    assert "rows=12345" in db.explain(f"SELECT * FROM {table()}", "COSTS")


def test_a_reply_past_the_limit_is_refused(read, emulator):
    emulator.inject("reply", "table.get", body=b" " * (32 * 2**20 + 1))
    with raises("54000", "larger than the limit"):
        read()


def attributes(count):
    return "<a " + " ".join(f"a{i} = ''" for i in range(count)) + "/>"


@pytest.mark.parametrize(
    ("op", "make"),
    [
        ("table.get", lambda: f"<Table>{attributes(10_001)}</Table>"),
        ("table.get", lambda: f"<Table>{attributes(5_000) * 5}</Table>"),
        ("table.get", lambda: f"<Table>{'<a/>' * 1_000_000}</Table>"),
        ("table.get", lambda: "<?a <b ?><!DOCTYPE Table []><Table/>"),
        ("download.create", lambda: f"[{'[],' * 500_000}[]]"),
    ],
    ids=["attributes", "tags of attributes", "tags", "hidden DTD", "values"],
)
def test_a_document_that_would_cost_too_much_is_not_parsed(read, emulator, op, make):
    emulator.inject("reply", op, body=make().encode())
    with raises("08P01", "within the limit"):
        read()


def test_text_that_mentions_a_dtd_is_read(read, emulator):
    schema = f'<![CDATA[{SCHEMA[:-1]}, "comment": "pages from <!DOCTYPE html> on"}}]]>'
    emulator.inject("reply", "table.get", body=table_xml(schema, '<?xml version="1.0"?>\n'))
    assert read() == 6


def test_a_long_message_is_cut_between_characters(read, emulator):
    emulator.inject("error", "table.get", code="InvalidParameter", message="错" * 100000)
    with raises("HV000", "错{1000}$") as caught:
        read()
    assert len(caught.value.diag.message_primary) < 2000


def test_a_code_that_is_half_the_message_is_joined_to_it(read, emulator):
    code = "ODPS-0420411: Invalid argument - "
    emulator.inject("error", "download.create", code=code, message="bad range", status=400)
    with raises("HV000", "ODPS-0420411: Invalid argument - bad range"):
        read()


@pytest.mark.parametrize("code", ["ODPS-0010000: System internal error - ", "ServiceUnavailable: busy"])
def test_such_a_code_is_judged_by_its_start(read, emulator, code):
    emulator.inject("error", "download.create", code=code, status=400)
    assert read() == 6


def test_a_message_that_the_database_cannot_hold_is_escaped(db, connect, emulator):
    db.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    latin = connect(dbname="latin")
    latin.create_extension()
    latin.foreign_table("t", "id bigint")
    emulator.inject("error", "table.get", code="NoPermission", message="café 表")
    with raises("42501", r"café \\u8868"):
        latin.execute("SELECT * FROM t")
