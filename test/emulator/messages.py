"""What a route receives and returns, and the XML and JSON forms of replies."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.utils import formatdate
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from emulator.catalog import Table
from emulator.control import Request
from emulator.errors import ServiceError
from emulator.state import Key, State

OWNER = "ALIYUN$emulator"


@dataclass
class Call:
    """An authenticated request.

    `names` holds the parts of its path: project, schema, table, instance.
    """

    state: State
    request: Request
    names: dict[str, str]
    body: bytes
    key: Key
    endpoint: str
    tunnel_address: str
    record_limit: int | None = None

    @property
    def query(self) -> dict[str, str]:
        """The decoded parameters."""
        return self.request.query

    @property
    def headers(self) -> dict[str, str]:
        """The headers, by lower-case name."""
        return self.request.headers

    def integer(self, name: str, code: str = "InvalidArgument") -> int:
        """A parameter that must be a natural number."""
        text = self.query.get(name, "")
        if not text.isdecimal():
            raise ServiceError(code, f"The parameter {name} is not valid: '{text}'.")
        return int(text)

    def schema(self) -> str | None:
        """The schema that the request names. A project without schemas refuses even `default`."""
        in_tunnel = self.request.service == "tunnel"
        schema = self.names.get("schema") if in_tunnel else self.query.get("curr_schema")
        if schema and not self.state.catalog.project(self.names["project"]).has_schemas:
            raise ServiceError("InvalidParameter", f"ODPS-0420061: Project {self.names['project']} has no schemas.")
        return schema

    def table(self) -> Table:
        """The table that the request names."""
        return self.state.catalog.table(self.names["project"], self.schema(), self.names["table"])

    def xml(self) -> ElementTree.Element:
        """The body, parsed."""
        try:
            return ElementTree.fromstring(self.body)
        except ElementTree.ParseError as error:
            raise ServiceError("SchemaParseError", f"ODPS-0420031: Invalid xml in HTTP body - {error}") from None

    def page(self, names: list[str]) -> tuple[list[str], str]:
        """The page of a listing that the request asks for, and its Marker and MaxItems elements."""
        size = self.state.settings["page_size"]
        if "maxitems" in self.query:
            size = max(1, min(size, self.integer("maxitems", "InvalidParameter")))
        start = 0
        if marker := self.query.get("marker"):
            last = bytes.fromhex(marker.removesuffix("/=")).decode()
            reverse = "reverse" in self.query
            start = sum(name >= last if reverse else name <= last for name in names)
        page = names[start : start + size]
        # The suffix makes a client that forgets to escape the marker fail its signature.
        following = page[-1].encode().hex() + "/=" if start + size < len(names) else ""
        return page, leaves(Marker=following, MaxItems=size)


@dataclass
class Reply:
    """A response."""

    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200


def element(tag: str, /, *children: str | Iterable[str], **attributes: str) -> str:
    """An XML element around children that are XML already."""
    content = "".join(child if isinstance(child, str) else "".join(child) for child in children)
    written = "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())
    return f"<{tag}{written}>{content}</{tag}>"


def leaves(**values: object) -> str:
    """A run of XML elements that hold text. None leaves one out."""
    return "".join(element(name, escape(str(value))) for name, value in values.items() if value is not None)


def cdata(text: str) -> str:
    """Free text as the service sends it."""
    return "<![CDATA[" + text.replace("]]>", "]]]]><![CDATA[>") + "]]>"


def http_date(seconds: float) -> str:
    """A time in RFC 822 form."""
    return formatdate(seconds, usegmt=True)


def xml_reply(root: str, headers: dict[str, str] | None = None, status: int = 200) -> Reply:
    """A reply of the project endpoint."""
    body = '<?xml version="1.0" encoding="UTF-8"?>\n' + root
    return Reply(body.encode(), {"Content-Type": "application/xml", **(headers or {})}, status)


def json_reply(document: object, status: int = 200) -> Reply:
    """A reply of the tunnel."""
    return Reply(json.dumps(document, ensure_ascii=False).encode(), {"Content-Type": "application/json"}, status)


def html_reply(status: int) -> Reply:
    """A gateway's page."""
    page = f"<html>\r\n<head><title>{status}</title></head>\r\n<body><hr>Tengine</body></html>"
    return Reply(page.encode(), {"Content-Type": "text/html"}, status)


def error_reply(error: ServiceError, request: Request) -> Reply:
    """An error in the form of the endpoint that was asked."""
    if request.service == "tunnel":
        reply = json_reply({"Code": error.code, "Message": error.message, "RequestId": request.request_id})
    else:
        message = element("Message", cdata(error.message))
        origin = leaves(RequestId=request.request_id, HostId="odps")
        reply = xml_reply(element("Error", leaves(Code=error.code), message, origin))
    return Reply(reply.body, reply.headers | error.headers, error.status)
