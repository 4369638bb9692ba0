"""The listening sockets, and a thread for each connection."""

import gc
import itertools
import socket
import ssl
import sys
import threading
import traceback
from contextlib import closing, suppress

from emulator.control import CONTROL_PATH, dumps, loads
from emulator.errors import ServiceError
from emulator.exchange import MOUNT_POINTS, Exchange, Site
from emulator.state import State
from emulator.steering import Steering
from emulator.transport import Connection, Head, reply_head

# Small requests should not queue for long behind a thread that is decoding a block.
SWITCH_INTERVAL_SECONDS = 0.001


class Service:
    """One state behind any number of endpoints."""

    def __init__(self) -> None:
        self._state = State()
        self._steering = Steering(self._state, self._start_tls)
        self._numbers = itertools.count(1)

    def listen(self, rest: socket.socket, tunnel: socket.socket, host: str, tls: ssl.SSLContext | None) -> list[str]:
        """Serve a pair of sockets in the background, and return their endpoints."""
        endpoints = []
        for service, listener in (("rest", rest), ("tunnel", tunnel)):
            endpoint = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}{MOUNT_POINTS[service]}"
            site = Site(service, endpoint, f"{host}:{tunnel.getsockname()[1]}")
            threading.Thread(target=self._accept, args=(listener, site, tls), daemon=True).start()
            endpoints.append(endpoint)
        return endpoints

    def _start_tls(self, certificate_file: str, key_file: str, host: str) -> list[str]:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate_file, key_file)
        return self.listen(socket.create_server(("127.0.0.1", 0)), socket.create_server(("127.0.0.1", 0)), host, tls)

    def _accept(self, listener: socket.socket, site: Site, tls: ssl.SSLContext | None) -> None:
        while True:
            with suppress(ConnectionError):
                peer, _ = listener.accept()
                threading.Thread(target=self._converse, args=(peer, site, tls), daemon=True).start()

    def _converse(self, peer: socket.socket, site: Site, tls: ssl.SSLContext | None) -> None:
        number = next(self._numbers)
        with (
            peer,
            suppress(OSError, ValueError),
            closing(Connection(tls.wrap_socket(peer, server_side=True) if tls else peer)) as connection,
        ):
            while True:
                head = connection.read_head()
                if head.target.startswith(CONTROL_PATH):
                    self._steer(connection, head)
                else:
                    Exchange(self._state, site, connection, number, head).run()
                if head.headers.get("connection", "").lower() == "close":
                    return

    def _steer(self, connection: Connection, head: Head) -> None:
        arguments = loads(connection.read_body(head))
        try:
            method = getattr(self._steering, head.target.removeprefix(CONTROL_PATH).lstrip("_"))
            status, body = 200, dumps(method(**arguments))
        except ServiceError as error:
            status, body = 400, error.message.encode()
        except Exception:
            status, body = 500, traceback.format_exc().encode()
        connection.send(reply_head(status, {"Content-Length": str(len(body))}) + body)


def serve(rest: socket.socket, tunnel: socket.socket) -> None:
    """Serve until the process is ended."""
    # The libraries' objects would otherwise be walked by every full collection.
    gc.freeze()
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    Service().listen(rest, tunnel, "127.0.0.1", None)
    threading.Event().wait()
