"""No key, token or signature in anything that we show."""

import psycopg
import pytest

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


def test_a_proxy_password_is_not_shown(db, read, cluster):
    with pytest.raises(psycopg.Error) as caught:
        read(proxy="http://user:hiddenPassword@127.0.0.1:notaport")
    assert "hidden" not in everything_said(db, cluster, caught.value)


def test_a_failed_job_hides_secrets_and_is_cut(db, emulator, cluster):
    emulator.add_key(*MAPPING.values())
    printed = f"bad location oss://{MAPPING['id']}:{MAPPING['key']}@bucket " + "x" * 100000
    task = f"<Task><Status>Failed</Status><Result>{printed}</Result></Task>"
    emulator.inject("reply", "job.submit", body=f"<Instance><Tasks>{task}</Tasks></Instance>".encode())
    with raises("HV000", r"oss://\*\*\*:\*\*\*@bucket x{3000,4000}$"):
        db.execute("SELECT odps_execute(%s, 'DROP TABLE t')", [db.create_server("s", MAPPING)])
    assert "hidden" not in everything_said(db, cluster)
