"""What COMMIT reports when something fails, and what is true afterwards."""

import pytest

from suites.commit.tables import both_kinds, ids, make_table, op, outcomes
from support.errors import raises

WRITE = "INSERT INTO audit VALUES (1); INSERT INTO t VALUES (1, 'a')"
WRITE_THREE = "INSERT INTO audit VALUES (1); INSERT INTO t SELECT i, 'a', i FROM generate_series(1, 3) i"


@pytest.fixture(autouse=True)
def audit(db):
    db.execute("CREATE TABLE audit (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")


def committed_locally(db):
    return db.value("SELECT count(*) FROM audit") == 1


@both_kinds
@pytest.mark.parametrize("step", ["create", "send", "commit"])
def test_a_refusal_rolls_back_both_halves(db, emulator, keyed, step):
    make_table(db, emulator, keyed=keyed)
    emulator.inject("error", op(keyed, step), code="NoPermission")
    with raises("42501", "demo.t", detail="request id"):
        db.execute(WRITE)
    assert ids(emulator) == []
    assert not committed_locally(db)
    assert db.notices == []

    db.execute(WRITE)
    assert ids(emulator) == [1]


def test_a_failed_upload_aborts_the_other_sessions(db, emulator):
    make_table(db, emulator, keyed=True)
    make_table(db, emulator, "u")
    emulator.inject("stall", "upload.block", seconds=0.3)
    emulator.inject("error", "upload.reload", code="NoPermission")
    with raises("42501", "demo.u"):
        db.execute(f"{WRITE}; INSERT INTO u VALUES (1, 'a')")
    assert emulator.requests("*.commit") == []
    assert [session.status for session in emulator.sessions("upsert")] == ["aborted"]


def test_a_deferred_constraint_publishes_nothing(db, emulator):
    make_table(db, emulator)
    with raises("23505"):
        db.execute(f"INSERT INTO audit VALUES (1); {WRITE}")
    assert emulator.sessions() == []


def test_a_deferred_trigger_can_still_write(db, emulator):
    make_table(db, emulator)
    db.execute("""
        CREATE FUNCTION forward() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN INSERT INTO t VALUES (NEW.n, 'a'); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER forward AFTER INSERT ON audit INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION forward()""")
    db.execute("INSERT INTO audit VALUES (7)")
    assert ids(emulator) == [7]


def test_each_commit_of_a_procedure_publishes(db, emulator):
    make_table(db, emulator)
    with raises("22012"):
        db.execute("""DO $$ BEGIN
            INSERT INTO t VALUES (1, 'a'); COMMIT;
            INSERT INTO t VALUES (2, 'a'); ROLLBACK;
            INSERT INTO t VALUES (3, 'a'); COMMIT;
            INSERT INTO t VALUES (4, 'a'); PERFORM 1 / 0;
        END $$""")
    assert ids(emulator) == [1, 3]


def test_prepare_is_refused_after_a_write(db, emulator):
    make_table(db, emulator)
    db.execute(f"BEGIN; {WRITE}")
    with raises("0A000", "PREPARE.*demo.t", hint="COMMIT"):
        db.execute("PREPARE TRANSACTION 'p'")
    assert emulator.sessions() == []

    db.execute(f"BEGIN; SAVEPOINT s; {WRITE}; ROLLBACK TO s")
    db.execute("PREPARE TRANSACTION 'p'")
    db.execute("COMMIT PREPARED 'p'")
    assert ids(emulator) == []


@both_kinds
@pytest.mark.parametrize(
    ("fault", "rule"),
    [("lost_reply", {}), ("lost_reply", {"status": 504}), ("reset", {}), ("reply", {"body": b"<html>"})],
    ids=["lost", "gateway", "reset", "garbled"],
)
def test_a_commit_without_an_answer_is_settled_by_the_session(db, emulator, keyed, fault, rule):
    make_table(db, emulator, keyed=keyed)
    emulator.inject(fault, op(keyed, "commit"), **rule)
    db.execute(WRITE)
    assert ids(emulator) == [1]
    assert len(emulator.sessions()) == 1
    assert committed_locally(db)


@both_kinds
def test_an_expired_session_is_a_plain_failure(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed)
    emulator.inject("expire", op(keyed, "commit"))
    with raises("08006", 'could not commit to MaxCompute table demo.t.*"expired"', detail="No row was published"):
        db.execute(WRITE)
    assert ids(emulator) == []


@both_kinds
def test_a_silent_service_leaves_the_outcome_unknown(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed, server=db.create_server("s", commit_timeout="300ms"))
    emulator.inject("stall", op(keyed, "commit"))
    with raises("08007", "commit_timeout", hint="Check") as caught:
        db.execute(WRITE)
    (session,) = emulator.sessions()
    assert f"Table demo.t, session {session.id}: unknown" in caught.value.diag.message_detail
    assert not committed_locally(db)
    assert emulator.requests("upsert.abort") == []


@both_kinds
def test_an_open_session_does_not_clear_a_commit_in_doubt(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed)
    emulator.inject("reset", op(keyed, "commit"))
    emulator.inject("error", op(keyed, "*"), code="NoPermission", nth=5 if keyed else 6, times=0)
    with raises("08007", detail="unknown.*NoPermission"):
        db.execute(WRITE)


def test_a_commit_that_never_ends_times_out(db, emulator):
    make_table(db, emulator, keyed=True, server=db.create_server("s", commit_timeout="1s"))
    emulator.configure(committing_polls=1000)
    with raises("08007", "commit_timeout", detail="unknown"):
        db.execute(WRITE)


def test_a_session_forgotten_after_its_commit_began_is_published(db, emulator):
    make_table(db, emulator, keyed=True)
    emulator.inject("lost_reply", "upsert.commit", nth=2, status=404, code="UpsertSessionNotFound")
    db.execute(WRITE)
    assert ids(emulator) == [1]


@pytest.mark.parametrize("code", ["UpsertSessionNotFound", "StreamSessionNotFound"])
def test_so_is_one_that_the_whole_service_has_forgotten(db, emulator, code):
    make_table(db, emulator, keyed=True)
    emulator.inject("lost_reply", "upsert.commit|upsert.reload", nth=2, times=0, status=404, code=code)
    db.execute(WRITE)
    assert ids(emulator) == [1]
    assert committed_locally(db)


def test_a_worker_that_forgets_a_failed_commit_is_not_believed(db, emulator):
    make_table(db, emulator, keyed=True)
    emulator.inject("error", "upsert.commit", nth=2, status=404, code="UpsertSessionNotFound")
    emulator.inject("reply", "upsert.reload", body=b'{"status": "critical"}')
    with raises("08007", detail="unknown.*critical"):
        db.execute(WRITE)
    assert ids(emulator) == []
    assert not committed_locally(db)


@pytest.mark.parametrize("moved", [False, True], ids=["never accepted", "accepted by another worker"])
def test_a_forgotten_session_proves_nothing_by_itself(db, emulator, moved):
    make_table(db, emulator, keyed=True)
    emulator.inject("reroute" if moved else "reset", "upsert.commit", nth=1 + moved)
    gone = {"status": 404, "code": "UpsertSessionNotFound", "times": 0}
    emulator.inject("error", "upsert.commit|upsert.reload", nth=2 + moved, **gone)
    with raises("08007", detail="unknown.*UpsertSessionNotFound"):
        db.execute(WRITE)
    assert ids(emulator) == []


@pytest.mark.parametrize(
    "answer",
    [{"kind": "reply", "body": b'{"Status": "closing"}'}, {"kind": "error", "code": "NoPermission"}],
    ids=["in progress", "no answer"],
)
def test_a_commit_that_a_proxy_sent_twice_is_not_taken_for_a_failure(db, emulator, answer):
    make_table(db, emulator, server=db.create_server("s", commit_timeout="300ms"))
    emulator.inject("lost_reply", "upload.commit", status=409, code="StatusConflict")
    emulator.inject(op="upload.reload", nth=2, times=0, **answer)
    with raises("08007", detail="unknown"):
        db.execute(WRITE)
    assert ids(emulator) == [1]


def test_commit_timeout_excludes_pacing(db, emulator):
    make_table(db, emulator, server=db.create_server("s", commit_timeout="1s"))
    emulator.inject("error", "upload.commit", code="QPSExceeded", headers={"Retry-After": "2"})
    db.execute(WRITE)
    assert ids(emulator) == [1]


@both_kinds
def test_a_partial_commit_names_each_session(db, emulator, keyed):
    make_table(db, emulator, keyed=keyed, partitioned=True, streams=1)
    emulator.inject("error", op(keyed, "commit"), match="ds=2", code="NoPermission")
    with raises("08007", "partial") as caught:
        db.execute(WRITE_THREE)

    detail = caught.value.diag.message_detail
    assert outcomes(detail) == {
        "t, partition ds=1": "published",
        "t, partition ds=2": "not published",
        "t, partition ds=3": "not published",
    }
    assert all(session.id in detail for session in emulator.sessions())
    assert ids(emulator) == [1]
    assert not committed_locally(db)


def test_a_local_commit_that_still_fails_warns(db, emulator):
    make_table(db, emulator)
    # PostgreSQL finds this mistake only after the wrappers have committed.
    with raises("0A000", "ON COMMIT"):
        db.execute(f"""
            CREATE TEMP TABLE parent (id int PRIMARY KEY) ON COMMIT DELETE ROWS;
            CREATE TEMP TABLE child (id int REFERENCES parent);
            {WRITE}""")
    (warning,) = db.notices
    assert (warning.severity, warning.sqlstate) == ("WARNING", "08007")
    assert outcomes(warning.detail) == {"t": "published"}
    assert ids(emulator) == [1]

    with raises("57014"):
        db.execute("SET statement_timeout = 50; SELECT pg_sleep(30)")
