"""No key, token or signature in anything that we show."""

import base64
from urllib.parse import quote

import psycopg
import pytest

from suites.client.peers import echoing_proxy
from support.errors import raises

MAPPING = {"id": "STS.hiddenId", "key": "hiddenSecretKey", "sts_token": "hiddenSecurityToken"}


def everything_said(db, cluster, *more):
    return "\n".join(map(str, [*db.notices, cluster.log(), *more]))


def test_nothing_shows_at_the_most_talkative_log_level(db, table, emulator, cluster):
    emulator.add_key(*MAPPING.values())
    name = table(MAPPING)
    db.execute("SET log_min_messages = debug5; SET client_min_messages = debug5")
    db.execute("SET debug_print_plan = on; SET log_error_verbosity = verbose")
    emulator.inject("html", "*", nth=2)
    shown = [
        db.explain(f"INSERT INTO {name} SELECT * FROM {name}", "ANALYZE, VERBOSE"),
        db.rows("SELECT * FROM odps_check('s1')"),
        db.rows("SELECT * FROM odps_query('s1', 'SELECT 1L') AS t(n bigint)"),
        db.rows("SELECT * FROM pg_backend_memory_contexts"),
    ]
    signatures = [r.headers["authorization"].rsplit(":", 1)[1] for r in emulator.requests()]
    said = everything_said(db, cluster, *shown)
    assert len(signatures) > 10
    assert [secret for secret in [*MAPPING.values(), *signatures] if secret in said] == []


def test_each_request_has_a_debug_line_with_its_id_and_time(db, table, emulator):
    name = table()
    db.execute("SET client_min_messages = debug1")
    db.execute(f"SELECT * FROM {name}")
    for request in emulator.requests():
        (line,) = [notice for notice in db.notices if request.request_id in notice.message]
        assert line.severity == "DEBUG" and line.message.endswith(" ms")
        assert all(part in line.message for part in [request.method, request.path, *request.query])


def test_secrets_that_the_service_echoes_are_hidden(db, read, emulator, cluster):
    emulator.add_key(*MAPPING.values())
    echo = "refused " + " and ".join(MAPPING.values())
    emulator.inject("error", "table.get", code="NoPermission", message=echo)
    with raises("42501", r"refused \*\*\* and \*\*\* and \*\*\*$"):
        read(MAPPING)
    assert "hidden" not in everything_said(db, cluster)


def test_hiding_does_not_tell_a_right_guess_from_a_wrong_one(read, emulator):
    emulator.add_key(*MAPPING.values())
    emulator.inject("error", "table.get", code="NoPermission", message="hiddenSecurityT hiddenSecurityX")
    with raises("42501", r": \*\*\* \*\*\*$"):
        read(MAPPING)


def test_a_key_typed_as_the_id_is_not_echoed(db, read, cluster):
    with raises("28000") as caught:
        read({"id": "hiddenSecretKey", "key": "LTAI5tExampleId"})
    findings = db.rows("SELECT * FROM odps_check('s1')")
    assert "hidden" not in everything_said(db, cluster, caught.value, findings)


@pytest.mark.parametrize(
    "mapping",
    [
        {"key": None, "access_key": "hiddenSecretKey"},
        {"key": "hidden\nSecretKey"},
        {"key": "hiddenSecretKey", "use_environment": True},
        {"id": None, "key": None, "use_environment": "hiddenSecretKey"},
    ],
)
def test_a_refused_mapping_stays_out_of_the_log(db, cluster, mapping):
    with pytest.raises(psycopg.Error) as caught:
        db.create_server("s", mapping)
    assert "hidden" not in everything_said(db, cluster, caught.value)


@pytest.mark.parametrize("body", ["{}", "EXECUTE $sql$ {} $sql$"])
def test_a_mapping_refused_inside_a_function_stays_out_of_the_log(db, cluster, body):
    statement = "CREATE USER MAPPING FOR PUBLIC SERVER odps OPTIONS (access_key 'hiddenSecretKey')"
    with raises("HV00D") as caught:
        db.execute(f"DO $$ BEGIN {body.format(statement)}; END $$")
    assert "hidden" not in everything_said(db, cluster, caught.value)


@pytest.mark.parametrize(
    "proxy",
    [
        "http://user:hiddenPässword@127.0.0.1:notaport",
        f"http://user:hidden@{'x' * 300}@127.0.0.1:1",
        "http://127.0.0.1:1#hidden@127.0.0.1:1",
        "user:hidden@ftp.invalid:1",
    ],
    ids=["port", "at sign", "hash sign", "guessed scheme"],
)
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(db, cluster, proxy):
    with raises("HV024", "proxy", hint="percent-encode") as caught:
        db.create_server("s", proxy=proxy)
    assert "hidden" not in everything_said(db, cluster, caught.value)


@pytest.mark.parametrize(
    "echo",
    [lambda head: f"{head} wrong password hidden@Password", quote, lambda head: head[: head.index("End")]],
    ids=["plain", "percent-encoded", "cut"],
)
def test_a_request_that_the_proxy_echoes_shows_no_secret(db, table, cluster, echo):
    mapping = MAPPING | {"sts_token": "CAIS+hidden/Token+hiddenEnd=="}
    with echoing_proxy(echo) as port:
        name = table(mapping, proxy=f"http://user:hidden%40Password@127.0.0.1:{port}")
        db.execute("SET log_min_messages = debug5; SET client_min_messages = debug5")
        with raises("42501", r"ODPS( |%20)\*\*\*(:|%3A)\*\*\*(\r|%0D)") as caught:
            db.execute(f"SELECT * FROM {name}")
    said = everything_said(db, cluster, caught.value)
    in_header = base64.b64encode(b"user:hidden@Password").decode()
    assert "hidden" not in said and in_header[:16] not in said


def test_a_failed_job_hides_secrets_and_is_cut(db, emulator, cluster):
    emulator.add_key(*MAPPING.values())
    printed = f"bad location oss://{MAPPING['id']}:{MAPPING['key']}@bucket " + "x" * 100000
    task = f"<Task><Status>Failed</Status><Result>{printed}</Result></Task>"
    emulator.inject("reply", "job.submit", body=f"<Instance><Tasks>{task}</Tasks></Instance>".encode())
    with raises("HV000", r"oss://\*\*\*:\*\*\*@bucket x{3000,4000}$"):
        db.execute("SELECT odps_execute(%s, 'DROP TABLE t')", [db.create_server("s", MAPPING)])
    assert "hidden" not in everything_said(db, cluster)
