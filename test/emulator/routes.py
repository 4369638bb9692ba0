"""Which operation a request is, and the permission that it needs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from emulator import download, jobs, projects, tables, upload, upsert
from emulator.control import Permission
from emulator.errors import ServiceError
from emulator.messages import Call, Reply


@dataclass(frozen=True)
class Route:
    """It matches a request with this method and path that has the parameter `flag`.

    The first match wins.
    """

    op: str
    method: str
    path: str
    flag: str
    handler: Callable[[Call], Reply]
    permission: Permission | None = None


def _unknown(call: Call) -> Reply:
    if call.request.service == "tunnel":
        raise ServiceError("InvalidURI", f"Couldn't parse the specified URI: {call.request.path}")
    raise ServiceError("NoSuchObject", f"ODPS-0420111: No such resource - {call.request.path}")


_PROJECT = "/projects/(?P<project>[^/]+)"
_SCHEMA = "/schemas/(?P<schema>[^/]+)"
_TABLE = _PROJECT + "/tables/(?P<table>[^/]+)"
_JOBS = "(?P<maxqa>/mcqa)?" + _PROJECT + "/instances"
_JOB = _JOBS + "/(?P<instance>[^/]+)"
_DATA = f"{_PROJECT}(?:{_SCHEMA})?/tables/(?P<table>[^/]+)"
_RESULT = _PROJECT + "/instances/(?P<instance>[^/]+)"
_UPSERTS = _DATA + "/upserts"

UNKNOWN = Route("unknown", "", "", "", _unknown)
ROUTES = {
    "rest": [
        Route("partition.list", "GET", _TABLE, "partitions", tables.list_partitions, "describe"),
        Route("partition.get", "GET", _TABLE, "partition", tables.get_partition, "describe"),
        Route("table.extended", "GET", _TABLE, "extended", tables.get, "describe"),
        Route("table.get", "GET", _TABLE, "", tables.get, "describe"),
        Route("table.list", "GET", _PROJECT + "/tables", "", tables.list_tables, "describe"),
        Route("table.batch", "POST", _PROJECT + "/tables", "query", tables.batch, "describe"),
        Route("job.submit", "POST", _JOBS, "", jobs.submit, "job"),
        Route("job.tasks", "GET", _JOB, "taskstatus", jobs.tasks),
        Route("job.result", "GET", _JOB, "result", jobs.result),
        Route("job.source", "GET", _JOB, "source", jobs.source),
        Route("job.progress", "GET", _JOB, "instanceprogress", jobs.progress),
        Route("job.status", "GET", _JOB, "", jobs.status),
        Route("job.stop", "PUT", _JOB, "", jobs.stop),
        Route("project.get", "GET", _PROJECT, "", projects.get, "project"),
        Route("tunnel.route", "GET", _PROJECT + "/tunnel", "service", projects.route_tunnel),
        Route("schema.list", "GET", _PROJECT + "/schemas", "", projects.list_schemas, "describe"),
        Route("schema.get", "GET", _PROJECT + _SCHEMA, "", projects.get_schema, "describe"),
        Route("tenant.get", "GET", "/tenants", "", projects.tenant),
        Route("maxqa.connect", "GET", "/connection/mcqa", "project", projects.connect_maxqa),
        Route("maxqa.connect", "GET", "/quotas/(?P<quota>[^/]+)", "project", projects.connect_maxqa),
    ],
    "tunnel": [
        Route("download.create", "POST", _DATA, "downloads", download.create, "download"),
        Route("download.read", "GET", _DATA, "data", download.read, "download"),
        Route("download.reload", "GET", _DATA, "downloadid", download.reload, "download"),
        Route("result.create", "POST", _RESULT, "downloads", download.create_result),
        Route("result.read", "GET", _RESULT, "data", download.read),
        Route("result.reload", "GET", _RESULT, "downloadid", download.reload),
        Route("upload.create", "POST", _DATA, "uploads", upload.create, "write"),
        Route("upload.block", "PUT", _DATA, "uploadid", upload.write_block, "write"),
        Route("upload.reload", "GET", _DATA, "uploadid", upload.reload, "write"),
        Route("upload.commit", "POST", _DATA, "uploadid", upload.commit, "write"),
        Route("upsert.flush", "PUT", _UPSERTS, "upsertid", upsert.flush, "write"),
        Route("upsert.reload", "GET", _UPSERTS, "upsertid", upsert.reload, "write"),
        Route("upsert.commit", "POST", _UPSERTS, "upsertid", upsert.commit, "write"),
        Route("upsert.abort", "DELETE", _UPSERTS, "upsertid", upsert.abort, "write"),
        Route("upsert.create", "POST", _UPSERTS, "", upsert.create, "write"),
    ],
}


def find(service: str, method: str, path: str, query: dict[str, str]) -> tuple[Route, dict[str, str]]:
    """The route for a path that is still percent-encoded, and the decoded names in it."""
    for route in ROUTES[service]:
        flagged = not route.flag or route.flag in query
        if route.method == method and flagged and (match := re.fullmatch(route.path, path)):
            return route, {part: unquote(name) for part, name in match.groupdict().items() if name}
    return UNKNOWN, {}
