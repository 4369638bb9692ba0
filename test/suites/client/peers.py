"""Loopback peers other than the emulator: dead ports and proxies."""

import json
import re
import select
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

ABSOLUTE_TARGET = re.compile(rb"^([A-Z]+ )http://[^/]+")


@contextmanager
def dead_port(*, listening: bool) -> Iterator[int]:
    """A port of ours that refuses connections or, if listening, never speaks."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if listening:
            holder.listen()
        yield holder.getsockname()[1]


class Proxy(socketserver.ThreadingTCPServer):
    """An HTTP proxy that takes every connection to one port, whichever host it names.  TLS it merely relays."""

    daemon_threads = True

    def __init__(self, endpoint: str) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = ("127.0.0.1", urlsplit(endpoint).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.heads: list[str] = []
        self.admitting = threading.Event()  # while it is clear, new connections wait
        self.admitting.set()


class Relay(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        client = self.request
        first = client.recv(65536)
        self.server.heads.append(first.decode("latin-1"))
        self.server.admitting.wait()
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            if first.startswith(b"CONNECT "):
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                upstream.sendall(ABSOLUTE_TARGET.sub(rb"\1", first))
            other = {client: upstream, upstream: client}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(ABSOLUTE_TARGET.sub(rb"\1", data))


@contextmanager
def proxy_to(endpoint: str) -> Iterator[Proxy]:
    with Proxy(endpoint) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.admitting.set()
            proxy.shutdown()


class Echo(socketserver.BaseRequestHandler):
    """Refuses a request, and quotes it in the refusal."""

    server: "EchoingProxy"

    def handle(self) -> None:
        quoted = self.server.quote(self.request.recv(65536).decode())
        body = json.dumps({"Code": "Blocked", "Message": quoted}).encode()
        self.request.sendall(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n" + body)


class EchoingProxy(socketserver.TCPServer):
    def __init__(self, quote: Callable[[str], str]) -> None:
        super().__init__(("127.0.0.1", 0), Echo)
        self.quote = quote


@contextmanager
def echoing_proxy(quote: Callable[[str], str]) -> Iterator[int]:
    with EchoingProxy(quote) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()
