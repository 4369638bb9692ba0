"""make livecheck passes on the emulator, fails on one that misbehaves, and tells no secrets."""

import json
import os
import re
import subprocess
import time

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from livecheck.__main__ import PROBES, check
from livecheck.project import Project, new_prefix
from support.paths import ROOT

OPTIONAL = {"ODPS_REGION_NAME": "cn-hangzhou", "ODPS_MAXQA_QUOTA": "fast"}


def livecheck(words="", **changes):
    environment = {name: value for name, value in (os.environ | changes).items() if value}
    command = ["make", "-s", "-C", ROOT, "livecheck", f"ARGS={words}"]
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def report_on(db, capsys, words, **variables):
    """Run the probes whose claim matches, waiting a hundredth as long as they would."""
    probes = [probe for probe in PROBES if re.search(words, probe.claim)]
    assert probes
    project = Project(db, os.environ | variables, new_prefix(), sleep=lambda seconds: time.sleep(seconds / 100))
    return check(project, probes), capsys.readouterr().out


def skipped(report):
    return re.findall(r"^skipped .*\n +(.*)", report, re.MULTILINE)


def test_the_emulator_passes_and_only_our_tables_are_touched(db, emulator, odps, capsys):
    emulator.create_tables("precious", "id bigint")
    emulator.configure(maxqa_quotas=["fast"], region="cn-hangzhou", rate_limits=True)
    status, report = report_on(db, capsys, "", **OPTIONAL)
    assert status == 0, report
    assert skipped(report) == [
        "the service refused nothing, and no allowance is used up to make it",
        "the project has no schemas",
    ]
    assert report.count("\nok ") > len(PROBES)
    assert [table.name for table in odps.list_tables()] == ["precious"]
    assert not any("precious" in job.sql for job in emulator.jobs())
    requests = emulator.requests()
    assert not any("precious" in request.path or request.status == 429 for request in requests)
    assert any("aliyun_v4" in request.headers["authorization"] for request in requests if request.op == "upload.block")


def test_the_command_warns_and_skips_what_is_not_configured(emulator):
    done = livecheck("MaxQA region BOOLEAN", PGOPTIONS="-c default_transaction_read_only=on")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "jobs are billed" in done.stdout
    assert "ok      BOOLEAN crosses" in done.stdout
    assert done.stdout.endswith("0 failed, 4 skipped\n")
    assert all(reason.endswith(("REGION_NAME is not set", "QUOTA is not set")) for reason in skipped(done.stdout))


@pytest.mark.parametrize("schema", ["", "sales"])
def test_a_project_with_schemas_passes(db, emulator, odps, capsys, schema):
    emulator.project(schemas=["sales"])
    status, report = report_on(db, capsys, "schema|Guid runs|aborting|sent twice", ODPS_SCHEMA_NAME=schema)
    assert status == 0 and "ok      tables in a schema" in report, report
    assert any(f"/schemas/{schema or 'default'}/" in request.path for request in emulator.requests("upsert.flush"))
    assert [*odps.list_tables(schema="sales"), *odps.list_tables(schema="default")] == []


def test_a_busy_service_passes_the_probe_of_its_codes(db, emulator, capsys):
    emulator.inject("error", "download.create", code="FlowExceeded")
    status, report = report_on(db, capsys, "refused for load")
    assert status == 0 and "ok      a session that is refused for load" in report


def test_a_key_type_that_the_service_lacks_is_skipped(db, emulator, capsys):
    emulator.inject("error", "job.submit", code="ParseError", message="ODPS-0130161: no such key")
    status, report = report_on(db, capsys, "key of type DOUBLE")
    assert status == 0 and "no such key" in skipped(report)[0]


def session(**members):
    return {"body": json.dumps(members).encode()}


# The words of one claim, what makes it false as settings or as a fault rule, and how the report shows it.
MISBEHAVIOURS = [
    ("an overwrite replaces", {"honour_overwrite": False}, "did not agree to an overwrite"),
    ("^a job submitted twice", {"honour_guid": False}, "Mismatch: expected '20"),
    ("MaxQA job submitted twice", {"honour_guid": False}, "Mismatch: expected '20"),
    ("V4", {"region": "cn-beijing"}, "SignatureNotMatch"),
    ("keep-alive", {"upsert_idle": 0.3}, "expired"),
    ("/mcqa", ("error", "job.result", {"match": "/mcqa/", "code": "NoSuchObject"}), "NoSuchObject"),
    ("for a minute", ("error", "job.submit", {"nth": 2, "code": "InvalidParameter"}), "InvalidParameter"),
    ("signed as it is", ("error", "download.create", {"code": "SignatureNotMatch"}), "SignatureNotMatch"),
    ("signed as it is", ("error", "maxqa.connect", {"code": "SignatureNotMatch"}), "SignatureNotMatch"),
    ("denies", ("reply", "schema.list", {"body": b"<Schemas><Schema><Name>a</Name></Schema></Schemas>"}), "found 1"),
    ("missing partition", ("error", "upsert.create", {"code": "NoSuchObject"}), "found 'NoSuchObject'"),
    ("committed upload", ("reply", "upload.commit", session(Status="normal") | {"nth": 2}), "found 'normal'"),
    ("committed upsert", ("reply", "upsert.reload", session(status="expired")), "found 'expired'"),
    ("committed upsert", ("error", "upsert.commit", {"code": "UpsertSessionNotFound"}), "expected 'committed', found"),
    ("last flush", ("reply", "upsert.flush", {"nth": 3, "times": 2}), "found [(1, 'z')]"),
    ("disturbs no other", ("expire", "upsert.commit", {}), "found 'expired'"),
    ("both land", ("reply", "upsert.flush", {}), "found [(2, 'later')]"),
    ("refused for load", ("error", "download.create", {"code": "TooBusy"}), "TooBusy"),
    ("refused for load", ("error", "download.create", {"code": "SlotExceeded"}), "SlotExceeded"),
    ("limited mode", ("reply", "result.create", session(RecordCount=5000)), "expected 10000, found 5000"),
    ("DOUBLE keys of NaN", ("reply", "upsert.flush", {}), "(0,)"),
]


@pytest.mark.parametrize(("words", "misbehaviour", "shown"), MISBEHAVIOURS, ids=[row[0] for row in MISBEHAVIOURS])
def test_a_service_that_behaves_otherwise_fails(db, emulator, capsys, words, misbehaviour, shown):
    emulator.configure(maxqa_quotas=["fast"])
    if isinstance(misbehaviour, dict):
        emulator.configure(**misbehaviour)
    else:
        kind, op, rule = misbehaviour
        emulator.inject(kind, op, **rule)
    status, report = report_on(db, capsys, words, **OPTIONAL)
    assert status == 1 and report.count("FAILED") == 1 and shown in report, report
    assert "ok      all tables were dropped" in report


def test_there_is_no_default_endpoint(emulator):
    done = livecheck(ODPS_ENDPOINT="")
    assert done.returncode == 2 and "set ODPS_ENDPOINT" in done.stderr
    assert emulator.requests() == []


def test_a_wrong_answer_fails(db, emulator, capsys):
    emulator.project(properties={"odps.sql.timezone": "Asia/Tokyo"})
    properties = "<Property><Name>odps.sql.timezone</Name><Value>UTC</Value></Property>"
    body = f"<Project><Properties>{properties}</Properties></Project>".encode()
    emulator.inject("reply", "project.get", body=body, times=0)
    status, report = report_on(db, capsys, "project's time zone")
    assert status == 1 and "expected '2026-01-15 08:00:00', found '2026-01-14 23:00:00'" in report


@pytest.mark.parametrize("op", ["project.get", "job.submit"])
def test_the_report_is_safe_to_paste(db, emulator, capsys, op):
    private = [ACCESS_ID, ACCESS_SECRET, "RAM$acme:jane", "jane@example.com", "203.0.113.7", "demo"]
    emulator.inject("error", op, code="InvalidParameter", message=" ".join(private), times=0)
    status, report = report_on(db, capsys, "BOOLEAN crosses")
    assert status == 1 and "request id" in report
    assert [text for text in [*private, "127.0.0.1"] if text in report] == []


def test_an_error_of_the_sdk_is_redacted_too(db, emulator, capsys):
    emulator.inject("error", "upsert.create", code="InvalidArgument", message=f"{ACCESS_ID} of demo")
    status, report = report_on(db, capsys, "last flush")
    assert status == 1 and "<id> of <project>" in report and "127.0.0.1" not in report
