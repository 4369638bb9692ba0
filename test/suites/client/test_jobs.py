"""Submitting SQL, and learning how it ended."""

import base64

import pytest

from support.errors import raises

CREATE = "CREATE TABLE made (id bigint)"


def execute(db, sql=CREATE, server="odps"):
    return db.value("SELECT odps_execute(%s, %s)", [server, sql])


def query(db, server="odps"):
    return db.value("SELECT * FROM odps_query(%s, 'SELECT 41L + 1L') AS t(n bigint)", [server])


def finished(status, result=""):
    task = f"<Task><Name>odps_fdw</Name><Status>{status}</Status>{result}</Task>"
    return f"<Instance><Status>Terminated</Status><Tasks>{task}</Tasks></Instance>".encode()


def test_a_job_takes_three_requests_and_never_fetches_its_inline_result(db, emulator):
    assert execute(db) == emulator.jobs()[0].id
    assert [r.op for r in emulator.requests("job.*")] == ["job.submit", "job.status", "job.tasks"]


def test_a_failed_job_gives_the_message_and_the_instance(db, emulator):
    with raises("42P01", "job failed: ODPS-0130131.*nowhere") as caught:
        execute(db, "INSERT INTO nowhere VALUES (1)")
    assert emulator.jobs()[0].id in caught.value.diag.message_detail
    assert emulator.requests("job.stop") == []


def test_a_syntax_error_is_one(db):
    with raises("42601", "ODPS-0130161"):
        execute(db, "CREATE TABEL (")


def test_a_job_that_failed_at_once_needs_no_polling(db, emulator):
    text = base64.encodebytes("ODPS-0130013: 没有权限".encode()).decode()
    result = f'<Result Transform="Base64">{text}</Result>'
    emulator.inject("reply", "job.submit", body=finished("Failed", result))
    with raises("42501", "ODPS-0130013: 没有权限"):
        execute(db)
    assert len(emulator.requests("job.*")) == 1


def test_terminated_is_not_taken_for_success(db, emulator):
    emulator.inject("reply", "job.tasks|job.result", body=finished("Cancelled"), times=0)
    with raises("HV000", "job was cancelled"):
        execute(db)


def test_a_task_that_is_not_final_yet_is_asked_again(db, emulator):
    emulator.inject("reply", "job.tasks", body=finished("Running"))
    assert query(db) == 42


def test_a_long_poll_is_no_stall(db, emulator):
    emulator.configure(job_delay=1.3)
    assert query(db, db.create_server("s", stall_timeout="1s", retry_timeout="0")) == 42


@pytest.mark.parametrize("warm", [False, True])
def test_a_write_whose_submit_was_not_answered_is_not_repeated(db, emulator, warm):
    if warm:  # libcurl by itself resends what it sent on a reused connection
        execute(db, "CREATE TABLE first (id bigint)")
        emulator.clear_log()
    emulator.inject("lost_reply", "job.submit")
    with raises("08007", "unknown whether", hint="before you run it again"):
        execute(db)
    assert len(emulator.requests("job.submit")) == 1


def test_a_reply_cut_inside_its_headers_leaves_a_write_in_doubt(db, emulator):
    emulator.inject("cut", "job.submit")
    with raises("08007", detail="closed without a reply"):
        execute(db)


@pytest.mark.parametrize("op", ["job.status", "job.tasks"])
def test_a_write_that_cannot_be_followed_to_its_end_is_in_doubt(db, emulator, op):
    emulator.inject("reset", op, times=0)
    with raises("08007", "unknown whether", hint="before you run it again") as caught:
        execute(db, server=db.create_server("s", retry_timeout="0"))
    assert emulator.jobs()[0].id in caught.value.diag.message_detail


@pytest.mark.parametrize("op", ["job.submit", "job.status", "job.tasks"])
@pytest.mark.parametrize("body", [b"<html>Log in</html>", b"<Instance/>"])
def test_a_write_whose_replies_make_no_sense_is_in_doubt(db, emulator, op, body):
    emulator.inject("reply", op, body=body, times=0)
    with raises("08007", "unknown whether", detail="no valid|no status|no outcome"):
        execute(db)


def test_a_write_that_is_refused_leaves_no_doubt(db, emulator):
    emulator.inject("error", "job.submit", code="NoPermission")
    with raises("42501"):
        execute(db)
    assert db.notices == []


def test_a_write_that_ended_either_way_leaves_no_doubt(db):
    execute(db)
    with raises("42P07"):
        execute(db)
    assert db.notices == []


def test_a_refusal_of_v4_leaves_no_write_in_doubt(db, emulator):
    emulator.inject("error", "job.submit", code="InternalServerError", message="need ak v3 support")
    emulator.inject("error", "job.submit", code="Busy", status=429, nth=2)
    assert execute(db, server=db.create_server("s", region="cn-hangzhou")) == emulator.jobs()[0].id


def test_a_failure_given_as_xml_is_unwrapped(db, emulator):
    error = "<Error><Code>NoSuchTable</Code><Message>ODPS-0130131: no such</Message></Error>"
    emulator.inject("reply", "job.submit", body=finished("Failed", f"<Result><![CDATA[{error}]]></Result>"))
    with raises("42P01", "job failed: ODPS-0130131: no such$"):
        execute(db)


def test_a_query_is_submitted_again_under_its_guid(db, emulator):
    emulator.inject("lost_reply", "job.submit")
    assert query(db) == 42
    assert (len(emulator.requests("job.submit")), len(emulator.jobs())) == (2, 1)


@pytest.mark.parametrize("status", [409, 429])
def test_a_write_that_was_turned_away_is_submitted_again(db, emulator, status):
    emulator.inject("error", "job.submit", code="Busy", status=status)
    assert execute(db) == emulator.jobs()[0].id


def test_the_compute_quota_is_a_setting(db, emulator):
    query(db, db.create_server("s", compute_quota='night "shift"'))
    assert emulator.jobs()[0].settings["odps.task.wlm.quota"] == 'night "shift"'


def test_maxqa_runs_the_job(db, emulator):
    emulator.configure(maxqa_quotas=["fast"], job_delay=0.05)
    db.create_server("s", maxqa_quota="fast")
    assert query(db, "s") == query(db, "s") == 42
    assert [job.maxqa for job in emulator.jobs()] == [True, True]
    assert len(emulator.requests("maxqa.connect")) == 1


def test_maxqa_falls_back_on_the_older_way_to_connect(db, emulator):
    emulator.configure(maxqa_quotas=["fast"])
    emulator.inject("error", "maxqa.connect", match="/connection/", code="MethodNotAllowed")
    assert query(db, db.create_server("s", maxqa_quota="fast")) == 42


def test_an_unknown_maxqa_quota_is_named(db):
    with raises(None, 'MaxQA quota "slow"'):
        query(db, db.create_server("s", maxqa_quota="slow"))


def test_sql_past_the_limit_is_refused_unsent(db, emulator):
    with raises("54000", "2 MB"):
        execute(db, f"INSERT INTO t VALUES ('{'x' * 2**21}')")
    assert emulator.requests("job.*") == []
    assert db.notices == []
