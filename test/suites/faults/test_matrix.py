"""Every kind of fault at every request of every operation.

The result is exactly right or a clear error, and most faults must not even be noticed.
"""

import time

import psycopg
import pytest

from suites.commit.tables import outcomes
from suites.faults.operations import OPERATIONS, Stage

IN_SESSION = ("download", "result", "upload", "upsert")


def anywhere(name):
    return True


def not_held(name):
    """The service may hold a job's status for ten seconds, so a stall there takes that long to notice."""
    return name != "job.status"


def in_session(name):
    return name.startswith(IN_SESSION) and not name.endswith("create")


def routed(name):
    return name in ("upsert.flush", "upsert.commit")


def changes_something(name):
    return name.endswith(("submit", "block", "flush", "commit"))


# The rule, the requests that it can hit, and whether the operation has to succeed all the same.
FAULTS = {
    "reset": ({"kind": "reset"}, anywhere, True),
    "stall": ({"kind": "stall"}, anywhere, True),
    "stall_body": ({"kind": "stall_body"}, not_held, True),
    "cut": ({"kind": "cut"}, anywhere, True),
    "short": ({"kind": "short"}, anywhere, False),
    "flip": ({"kind": "flip"}, anywhere, False),
    "429": ({"kind": "error", "code": "QPSExceeded", "status": 429}, anywhere, True),
    "500": ({"kind": "error", "code": "InternalServerError"}, anywhere, True),
    "html": ({"kind": "html"}, anywhere, True),
    "lost_reply": ({"kind": "lost_reply"}, changes_something, True),
    "late": ({"kind": "late"}, changes_something, True),
    "expire": ({"kind": "expire"}, in_session, False),
    "reroute": ({"kind": "reroute"}, routed, True),
    "308": ({"kind": "html", "status": 308}, anywhere, False),
}

ONE_QUICK_RETRY = "SET stall_timeout '60s', SET retry_timeout '1ms'"
IMPATIENT = "SET stall_timeout '50ms', SET retry_timeout '60s'"


def assert_clear(error):
    assert error.sqlstate, "the connection was lost"
    assert not error.sqlstate.startswith("XX"), "an internal error"
    assert "MaxCompute" in error.diag.message_primary


def attempt(stage, must_succeed):
    try:
        stage.run()
    except psycopg.Error as error:
        if must_succeed:
            raise
        assert_clear(error)
        reported = outcomes(error.diag.message_detail) if error.sqlstate == "08007" else None
        stage.check(committed=False, reported=reported)
    else:
        stage.check(committed=True)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_fault_at_each_request(db, emulator, operation, record_property):
    stage = Stage(db, emulator, operation, stall_timeout="60s", retry_timeout="0")
    injected = 0
    for name, nth in stage.requests():
        for label, (rule, applies, must_succeed) in FAULTS.items():
            if not applies(name):
                continue
            db.execute(f"ALTER SERVER s OPTIONS ({IMPATIENT if label.startswith('stall') else ONE_QUICK_RETRY})")
            stage.reset()
            emulator.inject(op=name, nth=nth, **rule)
            try:
                attempt(stage, must_succeed)
            except (AssertionError, psycopg.Error) as error:
                error.add_note(f"with the fault {label} at request {nth} of {name}")
                raise
            hit = any(request.fault for request in emulator.requests(name))
            assert hit or nth > 1, f"{label} missed {name}"
            injected += hit
    record_property("faults injected", injected)
    print(f"{operation}: {injected} faults injected")


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("label", ["reset", "stall", "429"])
def test_a_fault_that_lasts_is_given_up(db, emulator, operation, label):
    """Nothing but our own timeouts ends these runs, as during COMMIT."""
    stage = Stage(db, emulator, operation, retry_timeout="1ms")
    rule = FAULTS[label][0]
    for name in filter(not_held if label == "stall" else anywhere, dict(stage.requests())):
        db.execute("ALTER SERVER s OPTIONS (ADD stall_timeout '200ms', ADD commit_timeout '300ms')")
        stage.reset()
        emulator.inject(op=name, times=0, **rule)
        started = time.monotonic()
        attempt(stage, must_succeed=False)
        assert time.monotonic() - started < 10, name  # a stall lasts a minute
        db.execute("ALTER SERVER s OPTIONS (DROP stall_timeout, DROP commit_timeout)")
    stage.reset()
    attempt(stage, must_succeed=True)
