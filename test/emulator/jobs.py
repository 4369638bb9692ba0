"""Submitting, running, polling and stopping SQL jobs, ordinary or through MaxQA."""

import base64
import csv
import io
import json
import logging
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from emulator import plain, sql
from emulator.catalog import Result, arrow_schema
from emulator.control import Job
from emulator.errors import ServiceError
from emulator.messages import OWNER, Call, Reply, cdata, element, http_date, leaves, xml_reply
from emulator.projects import CONNECTION_HEADER, CONNECTION_PREFIX
from emulator.state import Instance
from emulator.tunnel import spec_text

MAX_INLINE_ROWS = 10000
COOKIE_HEADER = "x-odps-mcqa-query-cookie"
_ELEMENT_ORDER = {
    "Job": ["Name", "Comment", "Priority", "Guid", "Tasks", "DAG"],
    "Job/Tasks/SQL": ["Name", "Comment", "Config", "Query"],
}


def conform(result: Result) -> Result:
    """The result with its rows in stored form."""
    if result.rows is None:
        return result
    schema = arrow_schema(result.columns)
    return replace(result, rows=result.rows.rename_columns(schema.names).cast(schema))


def _run(instance: Instance, statement: Callable[[], Result], delay: float) -> None:
    job = instance.job
    try:
        if instance.stop.wait(delay):
            job.status, job.result = "Cancelled", "ODPS-0424171: The task was cancelled."
        else:
            result = instance.result = conform(statement())
            if result.rows is not None:
                job.rows = len(result.rows)
                instance.shuffled = result.rows.take(np.random.default_rng().permutation(job.rows))
            job.scanned = [f"{table.name}/{spec_text(table, values)}".rstrip("/") for table, values in result.scanned]
            job.status, job.result = "Success", result.text
    except ServiceError as error:
        job.status, job.result = "Failed", error.message
    except Exception as error:
        logging.exception("the emulator failed on %s", job.sql)
        job.status, job.result = "Failed", f"ODPS-0010000:System internal error - {error!r}"
    instance.ended = time.time()
    instance.done.set()


def _task(root: ElementTree.Element) -> ElementTree.Element:
    for path, order in _ELEMENT_ORDER.items():
        parent = root.find(path)
        tags = [] if parent is None else [child.tag for child in parent]
        if parent is None or tags != [tag for tag in order if tag in tags]:
            raise ServiceError("SchemaParseError", f"ODPS-0420031: Invalid xml in HTTP body - {path} has {tags}")
    return root.findall("Job/Tasks/SQL")[0]


def _hints(task: ElementTree.Element) -> dict[str, str]:
    config = {entry.findtext("Name"): entry.findtext("Value") for entry in task.iterfind("Config/Property")}
    try:
        hints = json.loads(config.get("settings") or "{}")
    except ValueError:
        hints = None
    if not isinstance(hints, dict) or not all(isinstance(value, str) for value in hints.values()):
        raise ServiceError("InvalidParameter", "ODPS-0420061: settings must be a JSON object of strings")
    return hints


def _is_maxqa(call: Call) -> bool:
    if not call.names.get("maxqa"):
        return False
    quota = call.headers.get(CONNECTION_HEADER, "").removeprefix(CONNECTION_PREFIX)
    if quota not in call.state.settings["maxqa_quotas"]:
        raise ServiceError("InvalidParameter", f"ODPS-0420061: The header {CONNECTION_HEADER} is not valid.")
    return True


def _start(call: Call, root: ElementTree.Element) -> Instance:
    state, task, maxqa = call.state, _task(root), _is_maxqa(call)
    project = state.catalog.project(call.names["project"]).name
    guid = root.findtext("Job/Guid", "")
    if guid and state.settings["honour_guid"] and guid in state.instances_by_guid:
        return state.instances_by_guid[guid]
    text, hints = task.findtext("Query", ""), _hints(task)
    if not text.rstrip().endswith(";"):
        raise ServiceError("InvalidParameter", "ODPS-0420061: Invalid parameter - Query must end with ';'")
    statement = sql.prepare(state.catalog, project, text, dict(hints))

    name = time.strftime("%Y%m%d%H%M%S") + "000g" + secrets.token_hex(5) + ("_mcqa" if maxqa else "")
    job = Job(name, project, text, hints, "Running", "", 0, [], maxqa, False)
    source = ElementTree.tostring(root.findall("Job")[0], "unicode")
    instance = state.instances[name] = Instance(job, task.findtext("Name", ""), source)
    state.instances_by_guid[guid] = instance
    threading.Thread(target=_run, args=(instance, statement, state.settings["job_delay"]), daemon=True).start()
    return instance


def _await_undelayed(call: Call, instance: Instance) -> bool:
    """Wait for a job that no test has slowed down.

    The SDKs would otherwise sleep a second between polls.
    """
    settings = call.state.settings
    return instance.done.wait(0 if settings["job_delay"] else settings["long_poll"])


def submit(call: Call) -> Reply:
    """Start a job. Through MaxQA, a quick one is answered with its result."""
    # A submission that is sent again can arrive while the first is still being parsed.
    with call.state.submitting:
        instance = _start(call, call.xml())
    job = instance.job
    headers = {"Location": f"{call.endpoint}/projects/{job.project}/instances/{job.id}"} | _headers(instance)
    if job.maxqa and _await_undelayed(call, instance):
        return xml_reply(element("Instance", leaves(Status="Terminated"), _results(instance)), headers)
    return Reply(headers=headers, status=201)


def find_instance(call: Call) -> Instance:
    """The request's job."""
    name = call.names["instance"]
    instance = call.state.instances.get(name)
    if instance is None or instance.job.project != call.names["project"].lower():
        raise ServiceError("NoSuchObject", f"ODPS-0424111: Instance not found - '{name}'.")
    if _is_maxqa(call) and call.headers.get(COOKIE_HEADER) != _headers(instance).get(COOKIE_HEADER):
        raise ServiceError("InvalidParameter", f"ODPS-0420061: The header {COOKIE_HEADER} is not valid.")
    return instance


def _headers(instance: Instance) -> dict[str, str]:
    headers = {"x-odps-owner": OWNER, "x-odps-start-time": http_date(instance.started)}
    if instance.done.is_set():
        headers["x-odps-end-time"] = http_date(instance.ended)
    if instance.job.maxqa:
        headers[COOKIE_HEADER] = "cookie-" + instance.job.id
    return headers


def _inline_csv(result: Result) -> str:
    output = io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(column.name for column in result.columns)
    for row in plain.from_stored(result.rows.slice(0, MAX_INLINE_ROWS), result.columns) if result.rows else []:
        writer.writerow("\\N" if value is None else value for value in row)
    return output.getvalue()


def _results(instance: Instance) -> str:
    job, result = instance.job, instance.result
    is_query = result.rows is not None
    if is_query:
        encoded = base64.b64encode(_inline_csv(result).encode()).decode()
        content = element("Result", encoded, Format="csv", Transform="Base64")
    else:
        content = element("Result", cdata(job.result), Format="text")
    if job.maxqa:
        columns = [{"Name": column.name, "Type": str(column.type)} for column in result.columns]
        inline = "NO" if not is_query else "FULL" if job.rows <= MAX_INLINE_ROWS else "TRUNCATED"
        descriptor = {"IsSelect": is_query, "SelectResultStatus": inline, "Schema": {"Columns": columns}}
        content += leaves(ResultDescriptor=json.dumps(descriptor))
    return element("Tasks", element("Task", leaves(Name=instance.task, Status=job.status), content, Type="SQL"))


def _instance_reply(instance: Instance, *children: str) -> Reply:
    status = leaves(Status="Terminated" if instance.done.is_set() else "Running")
    return xml_reply(element("Instance", status, *children), _headers(instance))


def status(call: Call) -> Reply:
    """Say whether the job has ended, whatever its outcome. `instancestatus` is a long poll."""
    instance = find_instance(call)
    if "instancestatus" in call.query:
        done = instance.done.wait(call.state.settings["long_poll"])
    else:
        done = _await_undelayed(call, instance)
    return _instance_reply(instance, _results(instance) if done and instance.job.maxqa else "")


def tasks(call: Call) -> Reply:
    """Give the task's status."""
    instance = find_instance(call)
    ended = http_date(instance.ended) if instance.done.is_set() else None
    facts = leaves(Name=instance.task, StartTime=http_date(instance.started), EndTime=ended, Status=instance.job.status)
    return _instance_reply(instance, element("Tasks", element("Task", facts, Type="SQL")))


def result(call: Call) -> Reply:
    """Give the task's status and its text: an error, or CSV that is cut without a sign."""
    instance = find_instance(call)
    return _instance_reply(instance, _results(instance))


def source(call: Call) -> Reply:
    """Give back the submitted job."""
    return xml_reply(find_instance(call).source)


def progress(call: Call) -> Reply:
    """Report no stages."""
    find_instance(call)
    return xml_reply(element("Progress"))


def stop(call: Call) -> Reply:
    """Ask a job to stop. One that has begun to act still succeeds."""
    instance = find_instance(call)
    if call.xml().findtext("Status") != "Terminated":
        raise ServiceError("InvalidParameter", "ODPS-0420061: Status must be Terminated.")
    instance.job.stop_requested = True
    if instance.done.is_set():
        raise ServiceError("InvalidStateSetting", "ODPS-0424161: The instance has terminated.")
    instance.stop.set()
    return Reply(status=202)
