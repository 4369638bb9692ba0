"""Routes about a project as a whole: its properties, schemas, tunnel address and interactive quotas."""

from emulator.catalog import Project
from emulator.errors import ServiceError
from emulator.messages import OWNER, Call, Reply, element, http_date, json_reply, leaves, xml_reply
from emulator.tunnel import check_quota

CONNECTION_HEADER = "x-odps-mcqa-conn"
CONNECTION_PREFIX = "connection-to-"
_CREATED = http_date(1767225600)
_OWNERSHIP = {"x-odps-owner": OWNER, "x-odps-creation-time": _CREATED, "Last-Modified": _CREATED}


def _project(call: Call) -> Project:
    return call.state.catalog.project(call.names["project"])


def get(call: Call) -> Reply:
    """Describe the project."""
    project = _project(call)
    properties = (element("Property", leaves(Name=name, Value=value)) for name, value in project.properties.items())
    facts = leaves(Name=project.name, Type="managed", Comment="", State="AVAILABLE", TenantId="1", Property="{}")
    region = leaves(Region=call.state.settings["region"] or None)
    return xml_reply(element("Project", facts, region, element("Properties", properties)), _OWNERSHIP)


def tenant(_call: Call) -> Reply:
    """Describe a tenant whose SQL does not use schema syntax by default."""
    parameters = {"odps.namespace.schema": "false"}
    return json_reply({"Tenant": {"Name": "emulator", "TenantId": "1", "OwnerId": "1", "Parameters": parameters}})


def route_tunnel(call: Call) -> Reply:
    """Name the tunnel's host and port."""
    _project(call)
    check_quota(call)
    address = call.state.settings["routed_address"] or call.tunnel_address
    return Reply(address.encode(), {"Content-Type": "text/plain"})


def _with_schemas(call: Call) -> Project:
    project = _project(call)
    if not project.has_schemas:
        raise ServiceError("InvalidParameter", f"ODPS-0420061: Project {project.name} has no schemas.")
    return project


def _schema(name: str) -> str:
    return element("Schema", leaves(Name=name, Owner=OWNER, Type="managed", CreateTime=_CREATED, ModifyTime=_CREATED))


def list_schemas(call: Call) -> Reply:
    """Give a page of schemas."""
    prefix = call.query.get("name", "").lower()
    page, marker = call.page(sorted(name for name in _with_schemas(call).schemas if name.startswith(prefix)))
    return xml_reply(element("Schemas", marker, map(_schema, page)))


def get_schema(call: Call) -> Reply:
    """Describe one schema."""
    _with_schemas(call).tables(call.names["schema"])
    return xml_reply(_schema(call.names["schema"].lower()), _OWNERSHIP)


def connect_maxqa(call: Call) -> Reply:
    """Give the connection string of an interactive quota, in the forms that PyODPS and the Java SDK read."""
    quota = call.names.get("quota") or call.query.get("quota", "")
    if quota not in call.state.settings["maxqa_quotas"]:
        raise ServiceError("InvalidParameter", f"ODPS-0420061: Cannot find MCQA quota {quota}")
    connection = CONNECTION_PREFIX + quota
    if "quota" not in call.names:
        return json_reply({"connInfo": connection, "quotaNickName": quota, "quotaType": "FUXI_VW"})
    facts = leaves(Nickname=quota, Name=quota, ResourceSystemType="FUXI_VW")
    return xml_reply(element("Quota", facts), {CONNECTION_HEADER: connection})
