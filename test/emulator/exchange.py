"""One request from arrival to reply: logging, faults, shaping, authentication and the route."""

import logging
import secrets
import time
from dataclasses import dataclass, replace
from hashlib import md5
from urllib.parse import parse_qsl, unquote, unquote_plus

from emulator import faults, routes
from emulator.auth import authenticate
from emulator.control import Fault, Request
from emulator.errors import ServiceError
from emulator.messages import Call, Reply, error_reply, html_reply, http_date
from emulator.sessions import UpsertSession
from emulator.state import State
from emulator.transport import Connection, Head, reply_head
from emulator.tunnel import session_id

MOUNT_POINTS = {"rest": "/api", "tunnel": ""}
_CODE_BY_STATUS = {429: "FlowExceeded", 503: "ServiceUnavailable"}
_SMALL_BODY = 1 << 16
_UPLOADS = ("upload.block", "upsert.flush")


@dataclass(frozen=True)
class Site:
    """Where a request arrived: the service, its own endpoint, and the address that tunnel routing gives there."""

    service: str
    endpoint: str
    tunnel_address: str


def _injected_error(fault: Fault) -> ServiceError:
    code = fault.code or _CODE_BY_STATUS.get(fault.status, "InternalServerError")
    return ServiceError(code, fault.message, fault.status, fault.headers)


class Exchange:
    """Creating one logs the request.

    `run` raises OSError when the connection is not to be used again.
    """

    def __init__(self, state: State, site: Site, connection: Connection, number: int, head: Head) -> None:
        self.state, self.site, self.connection, self.head = state, site, connection, head
        path, _, query_text = head.target.partition("?")
        query = dict(parse_qsl(query_text, keep_blank_values=True))
        self.mounted = path.startswith(MOUNT_POINTS[site.service] + "/")
        resource = path.removeprefix(MOUNT_POINTS[site.service]) if self.mounted else ""
        self.resource = unquote(resource)
        self.route, self.names = routes.find(site.service, head.method, resource, query)
        self.request = Request(
            op=self.route.op,
            method=head.method,
            path=unquote(path),
            query=query,
            headers=head.headers,
            service=site.service,
            connection=number,
            request_id=secrets.token_hex(12).upper(),
            started=time.time(),
        )
        self.fault = state.faults.pick(self.route.op, unquote_plus(head.target))
        self.request.fault = self.fault.kind if self.fault else ""
        with state.logged:
            state.log.append(self.request)
            state.logged.notify_all()

    def run(self) -> None:
        """Read the body, act, and answer."""
        settings = self.state.settings
        try:
            with self.state.limits.slot(self.route.op) as free:
                body = self.connection.read_body(self.head, settings["speed"])
                self.request.bytes_in = len(body)
                if settings["latency"]:
                    time.sleep(settings["latency"])
                if not free:
                    reply = self._refusal(ServiceError("SlotExceeded", "Your slot quota is exceeded."))
                else:
                    reply = self._spoil(self.fault, body) if self.fault else self._act(body)
                last_byte = self._send_most(reply)
            # The slot is free, and the log complete, before the client can see the end of the
            # reply.
            self.request.finished = time.time()
            self.connection.send(last_byte)
        finally:
            self.request.finished = self.request.finished or time.time()

    def _refusal(self, error: ServiceError) -> Reply:
        self.request.code = error.code
        return error_reply(error, self.request)

    def _act(self, body: bytes, record_limit: int | None = None) -> Reply:
        if not self.mounted:
            return html_reply(404)
        try:
            key = authenticate(self.state, self.request, self.resource)
            digest = self.head.headers.get("content-md5")
            if digest and digest != md5(body).hexdigest():
                raise ServiceError("InvalidDigest", "The Content-MD5 you specified is not valid.")
            if self.route.permission:
                key.require(self.route.permission, self.resource.lstrip("/"))
            site = self.site
            return self.route.handler(
                Call(self.state, self.request, self.names, body, key, site.endpoint, site.tunnel_address, record_limit)
            )
        except ServiceError as error:
            return self._refusal(error)
        except Exception as error:
            logging.exception("the emulator failed on %s %s", self.head.method, self.head.target)
            return self._refusal(ServiceError("EmulatorFailure", repr(error)))

    def _drop(self) -> ConnectionError:
        self.connection.reset_on_close()
        return ConnectionError("dropped by a fault rule")

    def _spoil(self, fault: Fault, body: bytes) -> Reply:
        """Act, or do not, as the fault says.

        Faults in the sending of the body are left to `_send_most`.
        """
        name = session_id(self.request.query)
        session = self.state.sessions.get(name)
        match fault.kind:
            case "reset":
                raise self._drop()
            case "late":
                self.state.faults.postpone(name, lambda: self._act(body))
                raise self._drop()
            case "error":
                return self._refusal(_injected_error(fault))
            case "html":
                return html_reply(fault.status or 502)
            case "reply":
                return Reply(fault.body, fault.headers, fault.status or 200)
            case "stall":
                self.state.faults.stall(fault.seconds, self.connection.abandoned)
            case "expire" if session:
                session.expire()
            case "reroute" if isinstance(session, UpsertSession):
                session.moves += 1
            case "flip" if self.route.op in _UPLOADS:
                body = faults.flip_bit(fault, body)

        reply = self._act(body, fault.records if fault.kind == "short" else None)
        if fault.kind == "lost_reply":
            if not fault.status:
                raise self._drop()
            reply = self._refusal(_injected_error(fault))
        elif fault.kind == "short" and fault.records is None:
            reply = replace(reply, body=reply.body[: faults.offset(fault, len(reply.body))])
        return reply

    def _send_most(self, reply: Reply) -> bytes:
        """Send all of the reply but its end, which is returned."""
        request, fault, body, speed = (self.request, self.fault, reply.body, self.state.settings["speed"])
        headers = {
            "Date": http_date(self.state.now()),
            "x-odps-request-id": request.request_id,
            "Content-Length": str(len(body)),
        }
        if body and request.service == "rest":
            headers["Content-MD5"] = md5(body).hexdigest()
        head = reply_head(reply.status, headers | reply.headers)
        request.status, request.bytes_out = reply.status, len(body)
        if fault and fault.kind == "flip" and request.op not in _UPLOADS:
            body = faults.flip_bit(fault, body)
        if fault and fault.kind in ("cut", "stall_body"):
            sent = request.bytes_out = faults.offset(fault, len(body))
            self.connection.send(head + body[:sent] if body else head[:-2], speed)
            if fault.kind == "cut":
                raise ConnectionError("cut by a fault rule")
            self.state.faults.stall(fault.seconds, self.connection.abandoned)
            request.bytes_out = len(body)
            return body[sent:] if body else head[-2:]
        if not body or (len(body) < _SMALL_BODY and not speed):
            return head + body
        self.connection.send(head)
        self.connection.send(memoryview(body)[:-1], speed)
        return body[-1:]
