"""The project through PyODPS, for requests that the extension sends only after a fault, which we cannot cause."""

from functools import cache
from typing import Any

from odps import ODPS
from odps.errors import ODPSError
from odps.tunnel import TableTunnel

from livecheck.project import Project


@cache
def client(project: Project) -> Any:
    """Both endpoints are given, because PyODPS has public ones as its defaults."""
    return ODPS(
        project.needed("ALIBABA_CLOUD_ACCESS_KEY_ID"),
        project.needed("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
        project.name,
        project.needed("ODPS_ENDPOINT"),
        tunnel_endpoint=project.tunnel_endpoint(),
        sts_token=project.variable("ALIBABA_CLOUD_SECURITY_TOKEN"),
        overwrite_global=False,
    )


def tunnel(project: Project) -> Any:
    return TableTunnel(client(project))


def send(project: Project, method: str, path: str, headers: dict[str, str] | None = None, **params: str) -> Any:
    """One request to the tunnel, never repeated.  The path starts below the project."""
    rest = tunnel(project).tunnel_rest
    common = {"x-odps-tunnel-version": "6", "odps-tunnel-date-transform": "v1", "Content-Length": "0"}
    url = f"{rest.endpoint}/projects/{project.name}/{path}"
    return rest.request(url, method, params=params, headers=common | (headers or {}))


def answer(project: Project, method: str, path: str, headers: dict[str, str] | None = None, **params: str) -> str:
    """The status of the session that a request describes, or the code of its refusal."""
    try:
        session = send(project, method, path, headers, **params).json()
    except ODPSError as error:
        return str(error.code)
    return str(session.get("Status") or session.get("status")).lower()


def project_property(project: Project, name: str) -> str | None:
    value: str | None = client(project).get_project().properties.get(name)
    return value
