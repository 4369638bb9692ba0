"""Whom we are willing to talk to."""

import os
import time
from urllib.parse import urlsplit

import pytest

from suites.client.peers import proxy_to
from support.certificates import self_signed
from support.errors import raises


@pytest.fixture(scope="module")
def certificates(main_cluster):
    directory = main_cluster.scratch()
    return {host: self_signed(directory, host) for host in ("localhost", "other.invalid")}


@pytest.fixture
def secure(emulator, certificates):
    """The options of a server that reaches the emulator over TLS."""
    rest, _ = emulator.start_tls(*certificates["localhost"])
    return {"odps_endpoint": rest, "ca_file": certificates["localhost"][0]}


def test_a_trusted_certificate_is_accepted(db, read, secure):
    assert read(**secure) == 6
    details = dict(db.rows("SELECT step, detail FROM odps_check('s1') WHERE ok"))
    assert "certificate is valid" in details["connection"]
    assert details["tunnel"].startswith("https://")


def test_an_unknown_issuer_is_refused_even_after_another_server_trusted_it(read, secure, emulator):
    assert read(**secure) == 6
    emulator.clear_log()
    with raises("08001", "certificate", hint="ca_file"):
        read(**secure | {"ca_file": None})
    assert emulator.requests() == []


def test_a_wrong_host_name_is_refused(read, secure, emulator):
    with raises("08001", "subject name", hint="name in its certificate"):
        read(**secure | {"odps_endpoint": secure["odps_endpoint"].replace("localhost", "127.0.0.1")})
    assert emulator.requests() == []


def test_a_ca_file_of_another_authority_is_refused(read, secure, certificates):
    with raises("08001", "certificate"):
        read(**secure | {"ca_file": certificates["other.invalid"][0]})


def test_a_missing_ca_file_is_named(read, secure, cluster):
    with raises("08001", "absent.pem", hint="PEM file"):
        read(**secure | {"ca_file": cluster.scratch() / "absent.pem"})


@pytest.mark.parametrize("form", ["http://{}", "{}"])
def test_a_route_never_leads_from_https_to_http(read, secure, emulator, form):
    plain = urlsplit(os.environ["ODPS_TUNNEL_ENDPOINT"]).netloc
    emulator.inject("reply", "tunnel.route", body=form.format(plain).encode())
    with raises("08"):
        read(**secure, connect_timeout="200ms", retry_timeout="0")
    assert emulator.requests("download.*") == []


def test_a_redirect_is_not_followed(read, emulator):
    target = f"{os.environ['ODPS_ENDPOINT']}/projects/demo/tables/moved"
    emulator.inject("reply", "table.get", status=302, headers={"Location": target})
    with raises("HV000", "HTTP status 302", hint="Redirects are not followed"):
        read()
    assert not any("moved" in request.path for request in emulator.requests())


@pytest.mark.parametrize("option", ["odps_endpoint", "tunnel_endpoint"])
def test_only_http_and_https_are_spoken(db, cluster, option):
    with raises("HV", option):
        db.create_server("s", **{option: f"file://{cluster.scratch()}"})


@pytest.mark.parametrize("scheme", ["socks4", "SOCKS5H", "ftp"])
def test_a_proxy_speaks_http_or_https(db, scheme):
    with raises("HV024", "proxy", hint="http://"):
        db.create_server("s", proxy=f"{scheme}://proxy.invalid")


def test_a_handshake_that_an_idle_cursor_holds_up_is_no_failure(db, emulator, certificates):
    emulator.create_tables("wide", "id bigint, v string")
    emulator.insert("wide", [[i, "x" * 20000] for i in range(100)])
    _, tunnel = emulator.start_tls(*certificates["localhost"])
    with proxy_to(tunnel) as proxy:
        options = {"ca_file": certificates["localhost"][0], "connect_timeout": "2s", "retry_timeout": "0"}
        server = db.create_server("s", tunnel_endpoint=f"https://localhost:{proxy.server_address[1]}", **options)
        db.foreign_table("wide", "id bigint, v text", server=server, compression="none")
        db.execute("BEGIN; DECLARE c CURSOR FOR SELECT * FROM wide; MOVE c")
        proxy.admitting.clear()
        moved, connections = 1, len(proxy.heads)
        # The second range takes over the first one's connection, and those that start with it need new ones.
        while len(emulator.requests("download.read")) == 1:
            assert db.execute("MOVE c").rowcount == 1
            moved += 1
        time.sleep(2.1)
        proxy.admitting.set()
        assert moved + db.execute("MOVE ALL c").rowcount == 100
        assert len(proxy.heads) > connections


def test_tls_is_verified_through_a_proxy(db, emulator, secure):
    with proxy_to(secure["odps_endpoint"]) as proxy:
        db.create_server("a", **secure, proxy=proxy.url)
        db.create_server("b", **secure | {"ca_file": None}, proxy=proxy.url)
        connected = "SELECT ok FROM odps_check(%s) WHERE step = 'connection'"
        assert (db.value(connected, ["a"]), db.value(connected, ["b"])) == (True, False)
    assert proxy.heads
    assert all(head.startswith("CONNECT ") and "ODPS" not in head for head in proxy.heads)
