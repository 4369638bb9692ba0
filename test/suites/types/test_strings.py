"""Strings: bytes that are not text, lengths, input functions, and databases that are not in UTF-8."""

import random
from itertools import product

import pytest

from suites.types.bodies import string_body
from support.errors import raises

HINT = "^Declare the column as bytea, or set its option invalid_text to 'replace'.$"


@pytest.mark.parametrize(
    ("raw", "message", "byte"), [(b"a\xb2b", "invalid UTF-8", "b2"), (b"a\0b", "NUL character", "00")]
)
def test_bytes_that_are_not_text(db, emulator, raw, message, byte):
    emulator.create_tables("articles", "id bigint, title string", partitioned_by="ds string")
    emulator.insert("articles", [[1, "fine"], [2, raw]], partitions="ds=20270101")
    db.execute("DROP FOREIGN TABLE IF EXISTS strict, replaced, raw")
    for name, title in (("strict", "text"), ("replaced", "text OPTIONS (invalid_text 'replace')"), ("raw", "bytea")):
        db.foreign_table(name, f"id bigint, title {title}", table="articles", partition="ds=20270101")
    with raises(
        "22021",
        f'^{message} in column "title" of MaxCompute table demo.articles$',
        detail=f"^Row 2 of partition ds=20270101 holds the byte 0x{byte}.$",
        hint=HINT,
    ):
        db.rows("SELECT title FROM strict")
    assert db.column("SELECT id FROM strict") == [1, 2]
    assert db.column("SELECT title FROM replaced") == ["fine", "a\ufffdb"]
    assert db.column("SELECT title FROM raw") == [b"fine", raw]


def replaced(raw):
    return raw.decode(errors="replace").replace("\0", "\ufffd")


def test_the_ascii_fast_path_sees_a_bad_byte_at_every_place(read):
    values = [
        b"x" * at + bad + b"y" * after for at, after, bad in product(range(19), range(19), (b"\0", b"\x80", b"\1"))
    ]
    assert read("string", "text", values, invalid_text="replace") == [replaced(v) for v in values]
    assert read("string", "char(40)", values, invalid_text="replace") == [replaced(v).ljust(40) for v in values]


def test_replacement_follows_unicode(read):
    rng = random.Random(1)
    values = [bytes(rng.choices(b"a\x80\x90\xa0\xbf\xc0\xc3\xe0\xe4\xed\xf0\xf4\xf8", k=6)) for _ in range(3000)]
    assert read("string", "text", values, invalid_text="replace") == [replaced(v) for v in values]


def test_invalid_text_applies_inside_containers(read):
    assert read("array<string>", "text[]", [[b"\xff"]], invalid_text="replace") == ["{\ufffd}"]
    assert read("map<string,int>", "jsonb", [[[b"\xff", 1]]], invalid_text="replace") == ['{"\ufffd": 1}']
    with raises("22021", hint=HINT):
        read("struct<a:string>", "jsonb", [[b"\xff"]])


def test_raw_bytes_can_be_written_to_a_string(written):
    assert written("string", "bytea", [b"a\xb2\0"]) == [b"a\xb2\0"]


@pytest.mark.parametrize("pad_char", [False, True])
def test_the_padding_of_a_char_never_shows(read, written, emulator, pad_char):
    emulator.configure(pad_char=pad_char)
    assert read("char(4)", "char(4)", ["a", "中"]) == ["a   ", "中   "]
    assert read("char(4)", "char(2)", ["a", "中"]) == ["a ", "中 "]
    assert read("char(4)", "text", ["a", " 中"]) == ["a", " 中"]
    assert written("char(2)", "text", ["ab   "]) == ["ab"]
    assert written("string", "char(4)", ["a"]) == ["a"]


def test_lengths_count_characters(read, written):
    assert read("string", "varchar(2)", ["中文", "ab  "]) == ["中文", "ab"]
    assert written("varchar(2)", "text", ["中文"]) == ["中文"]
    with raises("22001", 'too long in column "c"', detail="3 characters, which does not fit the type character var"):
        read("string", "varchar(2)", ["中文字"])
    with raises("22001", 'too long in column "c"', detail=r"3 characters, which does not fit the type VARCHAR\(2\)"):
        written("varchar(2)", "text", ["中文字"])


@pytest.mark.parametrize(
    ("local", "text"),
    [
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("mood", "ok"),
        ("date", "2027-01-02"),
        ("int[]", "{1,2}"),
        ("numeric(5,2)", "1.50"),
        ("jsonb", '{"a": 1}'),
    ],
)
def test_a_string_as_any_type(db, read, written, local, text):
    db.execute("DROP TYPE IF EXISTS mood CASCADE; CREATE TYPE mood AS ENUM ('sad', 'ok')")
    assert read("string", local, [text]) == [text]
    assert written("string", local, [text]) == [text]
    with raises("22", context='column "c" of MaxCompute table .*, in row 2'):
        read("string", local, [text, "?"])


def test_what_is_written_does_not_depend_on_the_session(db, written):
    db.execute("SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -10")
    assert written("string", "date", ["2027-01-02"]) == ["2027-01-02"]
    assert written("string", "interval", ["1 day"]) == ["1 day"]
    assert written("string", "float8", ["0.30000000000000004"]) == ["0.30000000000000004"]
    assert db.value("SELECT date '2027-01-02'::text") == "02/01/2027"
    db.execute("SET TimeZone = 'Asia/Tokyo'")
    assert written("string", "timestamptz", ["2027-01-02 09:00"]) == ["2027-01-02 00:00:00+00"]
    assert db.value("SELECT extract(timezone_hour FROM now())") == 9


def test_json_keeps_its_null_apart_from_sql_null(db, column, read, written):
    assert db.column(f"SELECT c::text FROM {column('json', 'jsonb', ['null', None])}") == ["null", None]
    assert read("json", "text", ['{"b":1,"a":2}']) == read("json", "json", ['{"b":1,"a":2}']) == ['{"b":1,"a":2}']
    with raises("22P02", "json", context='column "c"'):
        written("json", "text", ["{oops"])


def test_toasted_values_are_written_whole(db, emulator, column):
    db.execute("CREATE TABLE big AS SELECT repeat('ab', 9000) packed, string_agg(md5(i::text), '') apart"
               " FROM generate_series(1, 999) i")  # fmt: skip
    expected = list(db.row("SELECT * FROM big"))
    scalars, arrays = column("string", "text"), column("array<string>", "text[]")
    db.execute("CREATE TABLE big_array AS SELECT ARRAY[packed, apart] FROM big")
    db.execute(f"INSERT INTO {scalars} SELECT packed FROM big UNION ALL SELECT apart FROM big")
    db.execute(f"INSERT INTO {arrays} SELECT * FROM big_array")
    assert emulator.rows(scalars) == [[value] for value in expected]
    assert emulator.rows(arrays) == [[expected]]


@pytest.fixture
def database_in(db, connect):
    def create(encoding):
        db.execute(f"CREATE DATABASE \"{encoding}\" TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
        other = connect(dbname=encoding, client_encoding="UTF8")
        other.create_extension()
        return other

    return create


@pytest.mark.parametrize(("encoding", "text"), [("LATIN1", "héllo"), ("EUC_CN", "中文")])
def test_a_database_in_another_encoding(database_in, read, written, encoding, text):
    other = database_in(encoding)
    values = [text, "ascii", text * 3000]
    assert read("string", "text", values, on=other) == written("string", "text", values, on=other) == values
    assert read("char(6)", "char(6)", [text], on=other) == [text.ljust(6)]
    assert written(f"varchar({len(text)})", "text", [text], on=other) == [text]
    document = f'{{"{text}": ["{text}"]}}'
    assert read(f"struct<`{text}`:array<string>>", "jsonb", [[[text]]], on=other) == [document]
    assert written(f"struct<`{text}`:array<string>>", "jsonb", [document], on=other) == [[[text]]]
    with raises("22P05", 'untranslatable character in column "c"', detail=f"U\\+1F600.*{encoding}", hint=HINT):
        read("string", "text", ["a😀"], on=other)
    assert read("string", "text", [f"a😀{text}", b"\xff"], on=other, invalid_text="replace") == [f"a?{text}", "?"]


def test_a_member_name_that_the_database_s_encoding_lacks(database_in, read, written):
    other, remote = database_in("LATIN2"), "struct<`城`:int>"
    other.execute(r'CREATE TYPE place AS ("\u57ce" int)')
    assert read(remote, "place", [[1]], on=other) == ["(1)"]
    assert written(remote, "place", ["(1)"], on=other) == [[1]]


def test_a_value_longer_than_its_own_type_is_never_cut(served):
    with raises("22001", 'value too long in column "c"'):
        served("varchar(2)", "varchar(2)", string_body(b"ab  "))


def test_a_database_with_no_encoding_passes_only_utf8(database_in, column, read):
    other = database_in("SQL_ASCII")
    assert read("string", "text", ["中文"], on=other) == ["中文"]
    with raises("22021", "0xb2", context='column "c"'):
        other.execute(f"INSERT INTO {column('string', 'text', on=other)} VALUES (E'\\xb2')")
