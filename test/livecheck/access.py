"""What the extension assumes about signatures, schemas, the submission of jobs, and MaxQA."""

import re
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from odps.errors import InvalidParameter, MethodNotAllowed, NoSuchObject

from livecheck import sdk
from livecheck.probe import Skipped, expect, probe_list, refusal
from livecheck.project import KEYED, Project

PROBES, probe = probe_list()

MAXQA_CONNECTION_SECONDS = 60

# SDKs differ in how they sign these characters, which a listing's marker or a partition's value may hold.
AWKWARD_VALUE = "a+b&c%41"


@probe("a parameter that holds + & and % is signed as it is")
def _(project: Project) -> None:
    table = project.create("signed", "(id BIGINT) PARTITIONED BY (ds STRING)")
    missing = project.by_tunnel_alone(table, partition=f"ds={AWKWARD_VALUE}")
    unknown_quota = project.through(maxqa_quota=AWKWARD_VALUE)
    for action in (partial(project.db.rows, f"TABLE {missing}"), partial(unknown_quota.execute, "SELECT 1")):
        error = refusal(action)
        if error.sqlstate == "28000" or "request id" not in str(error):
            raise error


@probe("with the option region, the tunnel takes V4 signatures or asks for V2")
def _(project: Project) -> None:
    region = project.variable("ODPS_REGION_NAME") or sdk.client(project).region_name
    if not region:
        raise Skipped("the endpoint names no region, and ODPS_REGION_NAME is not set")
    table = project.by_tunnel_alone(project.create("v4", "(id BIGINT)"), region=region)
    project.db.execute(f"INSERT INTO {table} VALUES (1)")
    expect(project.db.column(f"SELECT id FROM {table}"), [1])


def has_schemas(project: Project) -> bool:
    return (sdk.project_property(project, "odps.schema.model.enabled") or "").lower() == "true"


@probe("a project whose property denies that it has schemas has only the default one")
def _(project: Project) -> None:
    if has_schemas(project):
        raise Skipped("the project has schemas")
    rest = sdk.client(project).rest
    try:
        listing = rest.get(f"{rest.endpoint}/projects/{project.name}/schemas").text
    except (InvalidParameter, MethodNotAllowed, NoSuchObject):
        return
    expect(len(set(re.findall("<Name>(.*?)</Name>", listing)) - {"default"}), 0)


@probe("tables in a schema are imported, given partitions, written, and read by both routes")
def _(project: Project) -> None:
    if not (project.variable("ODPS_SCHEMA_NAME") or has_schemas(project)):
        raise Skipped("the project has no schemas")
    named = project.through(schema=project.variable("ODPS_SCHEMA_NAME") or "default")
    for definition in (
        "(id BIGINT) PARTITIONED BY (ds STRING)",
        f"(id BIGINT NOT NULL, PRIMARY KEY (id)) PARTITIONED BY (ds STRING) {KEYED}",
    ):
        table = named.create("schema", definition)
        named.db.execute(f"INSERT INTO {table} VALUES (1, 'a'), (2, 'b')")
        for pushdown in ("never", "always"):
            with named.options(table, pushdown=pushdown):
                expect(named.db.rows(f"SELECT * FROM {table} WHERE id = 2"), [(2, "b")])
        expect(sorted(named.query(f"SELECT id FROM {table}", "id bigint")), [(1,), (2,)])


def expect_one_job(submit: Callable[..., Any]) -> None:
    """The second submission is what follows a lost reply.  A second job would be billed, and never stopped."""
    guid = secrets.token_hex(16)
    first, second = (submit("SELECT 1;", unique_identifier_id=guid) for _ in range(2))
    for job in (first, second):
        job.wait_for_completion()
    expect(second.id, first.id)


@probe("a job submitted twice under one Guid runs once")
def _(project: Project) -> None:
    expect_one_job(sdk.client(project).run_sql)


def submit_to_maxqa(project: Project, query: str, **options: str) -> Any:
    quota = project.needed("ODPS_MAXQA_QUOTA")
    return sdk.client(project).run_sql_interactive(query, use_mcqa_v2=True, quota_name=quota, **options)


@probe("a MaxQA job submitted twice under one Guid runs once")
def _(project: Project) -> None:
    expect_one_job(partial(submit_to_maxqa, project))


@probe("a MaxQA job's status, tasks and result are served under the prefix /mcqa")
def _(project: Project) -> None:
    """A quick job is answered at its submission, so the extension itself might never poll."""
    job = submit_to_maxqa(project, "SELECT 1;")
    job.wait_for_completion()
    # This client adds the prefix and MaxQA's headers to every request about a job.
    rest = job._client
    for flag, element in (("instancestatus", "Status"), ("taskstatus", "Task"), ("result", "Result")):
        reply = rest.get(job.resource(), action=flag)
        expect(("/mcqa/" in reply.url, flag, bool(re.search(rf"<{element}\b", reply.text))), (True, flag, True))


@probe("MaxQA runs a query, reports a failure, and keeps a connection for a minute")
def _(project: Project) -> None:
    fast = project.through(maxqa_quota=project.needed("ODPS_MAXQA_QUOTA"))
    expect(fast.query("SELECT 42L", "n bigint"), [(42,)])
    project.sleep(MAXQA_CONNECTION_SECONDS - 10)
    expect(fast.query("SELECT 43L", "n bigint"), [(43,)])
    expect(refusal(partial(fast.query, f"SELECT a FROM {project.prefix}absent", "a bigint")).sqlstate, "42P01")
