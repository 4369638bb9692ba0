"""Keys from a file or from the server's environment."""

import json
import os

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from suites.client.peers import proxy_to
from support.background import running
from support.errors import raises

CONSOLE = f"""\
###################################### Required fields ####################################
project_name=demo
access_id={ACCESS_ID}
access_key={ACCESS_SECRET}
#access_key=anOlderSecret
# this endpoint is for office environment
end_point=https://service.example.invalid/api
https_check=true
"""
STS = {"AccessKeyId": "STS.first", "AccessKeySecret": "firstSecret", "SecurityToken": "first/Token="}
NEXT = {"AccessKeyId": "STS.next", "AccessKeySecret": "nextSecret", "SecurityToken": "next/Token="}

SAVED = {
    "console": CONSOLE,
    "windows": "\ufeff" + CONSOLE.replace("\n", "\r\n"),
    "mark before a key": f"\ufeffaccess_id={ACCESS_ID}\naccess_key={ACCESS_SECRET}",
    "spaces": f"  access_id = {ACCESS_ID} \n\n\taccess_key : {ACCESS_SECRET}\t\n",
    "section, case and quotes": f"[odps]\nAccess_ID=\"{ACCESS_ID}\"\nACCESS_KEY='{ACCESS_SECRET}'\n",
    "blank template above": f"access_id=\naccess_key=\n{CONSOLE}",
    "sts": json.dumps(STS | {"Expiration": "2099-01-01T00:00:00Z", "Code": "Success"}, indent=2),
    "pyodps": json.dumps({key[0].lower() + key[1:]: value for key, value in STS.items()}),
    "assume role": "\ufeff\r\n" + json.dumps({"RequestId": "1", "Credentials": STS}),
}
UNUSABLE = {
    "empty": (b"", "has no id"),
    "no key": (b"access_id=fileSecretOne\n", "has no key"),
    "two keys": (CONSOLE.encode() + b"access_key=fileSecretTwo\n", "two different values"),
    "cut json": (b'{"AccessKeyId": "fileSecretOne", "AccessKeySec', "not valid JSON"),
    "commented json": (b'// mine\n{"AccessKeyId": "fileSecretOne"}', "not valid JSON"),
    "utf-16": (CONSOLE.encode("utf-16"), "UTF-16"),
    "other file": (b"root:fileSecretOne:0:0\n", "has no id"),
    "line break": (json.dumps(STS | {"SecurityToken": "fileSecretOne\nX: y"}).encode(), "line break"),
    "huge": (b"#" * 70000, "at most 64 kB"),
}


def lent(path):
    return {"id": None, "key": None, "credentials_file": path}


@pytest.fixture
def path(cluster, emulator):
    emulator.add_key(*STS.values())
    emulator.add_key(*NEXT.values())
    return cluster.scratch() / "credentials"


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_works_as_it_is_really_saved(read, path, text):
    path.write_bytes(text.encode())
    assert read(lent(path)) == 6


@pytest.mark.parametrize(("content", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_file_is_named_and_never_quoted(read, path, cluster, content, cause):
    path.write_bytes(content)
    os.utime(path, (0, 0))
    with raises("28000", cause) as caught:
        read(lent(path))
    assert str(path) in str(caught.value)
    assert "fileSecret" not in str(caught.value) + cluster.log()


def test_what_is_no_file_is_refused_without_waiting(read, path):
    os.utime(path.parent, (0, 0))
    with raises("28000", "No such file", hint="on the database server"):
        read(lent(path))
    os.mkfifo(path)
    os.utime(path, (0, 0))
    with raises("28000", "not a regular file"):
        read(lent(path))


def test_a_token_that_rotates_in_mid_scan_is_picked_up(db, table, path, emulator):
    path.write_text(json.dumps(STS))
    emulator.inject("stall", "download.create")
    with running(db, f"SELECT sum(id) FROM {table(lent(path))}") as outcome:
        emulator.wait_for("download.create")
        path.write_text(json.dumps(NEXT))
        emulator.add_key(*STS.values(), expired=True)
        emulator.release()
        assert outcome.result().fetchone() == (6,)
    assert {request.access_id for request in emulator.requests("download.read")} == {"STS.next"}


@pytest.mark.parametrize("removed", [False, True], ids=["half written", "removed"])
def test_a_file_that_is_being_replaced_is_read_again(db, connect, table, path, removed):
    name, worker = table(lent(path)), connect()
    path.write_text(json.dumps(STS)[:20])
    if removed:
        path.unlink()
    with running(worker, f"SELECT sum(id) FROM {name}") as outcome:
        db.execute("SELECT pg_sleep(0.1)")
        path.write_text(json.dumps(STS))
        assert outcome.result().fetchone() == (6,)


def test_the_environment_lends_its_keys_and_no_proxy(db, table, cluster, emulator):
    name = table({"id": None, "key": None, "use_environment": True})
    emulator.add_key(*STS.values())
    names = ("ACCESS_KEY_ID", "ACCESS_KEY_SECRET", "SECURITY_TOKEN")
    variables = {f"ALIBABA_CLOUD_{n}": value for n, value in zip(names, STS.values(), strict=True)}
    with cluster.standby() as standby, proxy_to(os.environ["ODPS_ENDPOINT"]) as proxy:
        proxies = {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        standby.restart(env=variables | proxies, mode="immediate")
        with type(db).open(port=standby.port) as other:
            assert other.value(f"SELECT sum(id) FROM {name}") == 6
    assert {request.access_id for request in emulator.requests()} == {"STS.first"}
    assert proxy.heads == []
