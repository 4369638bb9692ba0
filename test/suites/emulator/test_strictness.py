"""The emulator takes the harsher reading of the tunnel's protocol, and obeys fault rules."""

import time

import pytest
import requests

from suites.emulator.signed import Upserts, body, code, tunnel


@pytest.fixture
def tables(emulator):
    emulator.create_tables("plain", "id bigint, v string")
    emulator.insert("plain", [[number, "text"] for number in range(100)])
    properties = {"write.bucket.num": "1", "acid.partial.fields.update.enable": "true"}
    emulator.create_tables("keyed", "id bigint, v string", "", ["id"], properties)
    return emulator


@pytest.fixture
def read(tables):
    session = tunnel("POST", "plain", downloads="").json()["DownloadID"]
    defaults = {"downloadid": session, "rowrange": "(0,100)"}
    return lambda **options: tunnel("GET", "plain?data", **defaults | options)


def test_only_plain_tables_can_be_downloaded(tables):
    tables.create_tables("view", "id bigint", kind="VIRTUAL_VIEW")
    tables.create_tables("acid", "id bigint", properties={"transactional": "true"})
    tables.override("plain", masked=["v"])
    for table in ("view", "acid", "keyed", "plain"):
        assert code(tunnel("POST", table, downloads="")) == "MethodNotAllowed"


def test_a_download_initiates_first(tables):
    created = tunnel("POST", "plain", downloads="", asyncmode="true").json()
    assert (created["Status"], created["RecordCount"]) == ("initiating", 0)
    reloaded = tunnel("GET", "plain", downloadid=created["DownloadID"]).json()
    assert (reloaded["Status"], reloaded["RecordCount"]) == ("normal", 100)


def test_reads_are_checked(tables, read):
    assert code(read(rowrange="(1,100)")) == "InvalidRowRange"
    assert code(read(columns="v,id")) == "InvalidColumnSpec"
    assert read(raw_size=25).content == body([0], [b"text"])
    before = read().content
    tables.insert("plain", [[100, "new"]])
    assert code(read()) == "TableModified"
    assert read(disable_modified_check="true").content == before
    assert tables.requests("download.read")[-1].replayed


def test_a_block_replaces_its_namesake_and_a_session_commits_once(tables):
    session = tunnel("POST", "plain", uploads="", overwrite="true").json()["UploadID"]
    for text in (b"first", b"second"):
        assert tunnel("PUT", "plain", body([1], [text]), uploadid=session, blockid=0).ok
    assert code(tunnel("PUT", "plain", uploadid=session, blockid=20000)) == "InvalidBlockID"
    assert code(tunnel("PUT", "plain", uploadid=session, blockid=1)) == "MalformedDataStream"
    assert tunnel("POST", "plain", uploadid=session).json()["Status"] == "closed"
    assert code(tunnel("POST", "plain", uploadid=session)) == "StatusConflict"
    assert tables.rows("plain") == [[1, "second"]]


def test_a_record_in_the_wrong_bucket_is_refused(tables):
    tables.create_tables("wide", "id bigint, v string", primary_key=["id"])
    session = Upserts("wide")
    assert "bucket 4" in session.flush(("U", 1, b"a", []), bucket=4).json()["Message"]
    assert session.flush(("U", 1, b"a", []), bucket=3).ok


def test_partial_updates_keep_what_they_do_not_list(tables):
    tables.insert("keyed", [[1, "kept"], [2, "deleted"], [3, "cleared"]])
    session = Upserts("keyed")
    assert session.flush(("U", 1, b"x", [0]), ("D", 2, None, []), ("U", 2, b"x", [0])).ok
    assert session.flush(("U", 3, None, [0, 1]), ("U", 4, b"new", []), ("U", 4, None, [0])).ok
    assert not session.flush(("U", 1, b"x", [1])).ok
    assert session.commit() == ["committing", "committed"]
    assert sorted(tables.rows("keyed")) == [[1, "kept"], [2, None], [3, None], [4, "new"]]


def test_a_late_flush_lands_after_its_successor(tables):
    session = Upserts("keyed")
    tables.inject("late", "upsert.flush")
    with pytest.raises(requests.ConnectionError):
        session.flush(("U", 1, b"stale", []))
    session.flush(("U", 1, b"fresh", []))
    session.commit()
    assert tables.rows("keyed") == [[1, "stale"]]
    assert [record.values[1] for record in tables.flushed(session.id)] == ["fresh", "stale"]


def test_a_reset_forgets_late_requests(tables):
    tables.inject("late", "upload.create")
    with pytest.raises(requests.ConnectionError):
        tunnel("POST", "plain", uploads="")
    tables.reset(keep_data=True)
    tables.release()
    assert tables.sessions() == []


def test_rerouting_and_expiry(tables):
    session = Upserts("keyed")
    tables.inject("reroute", "upsert.flush")
    tables.inject("expire", "upsert.commit")
    moved = session.flush(("U", 1, b"a", []))
    assert moved.status_code == 308
    session.address = moved.headers["odps-tunnel-routed-server"]
    assert session.flush(("U", 1, b"a", [])).ok
    assert session.commit() == ["expired", "expired"]
    assert tables.rows("keyed") == []


@pytest.mark.parametrize(("kind", "status"), [("reset", "normal"), ("lost_reply", "closed")])
def test_only_a_lost_reply_has_acted(tables, kind, status):
    session = tunnel("POST", "plain", uploads="").json()["UploadID"]
    tables.inject(kind, "upload.commit")
    with pytest.raises(requests.ConnectionError):
        tunnel("POST", "plain", uploadid=session)
    assert tables.sessions("upload")[0].status == status


def test_spoiled_bodies(tables, read):
    whole = read().content
    tables.inject("short", records=1)
    tables.inject("flip", nth=2, at=-1)
    tables.inject("cut", nth=3)
    assert read().content == whole[: whole.index(b"\x08\x02")]
    assert read().content == whole[:-1] + bytes([whole[-1] ^ 1])
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        read()
    assert read().content == whole


@pytest.mark.parametrize("kind", ["stall", "stall_body"])
def test_stalls(tables, read, kind):
    tables.inject(kind)
    with pytest.raises(requests.RequestException, match="timed out"):
        read(timeout=0.1)


def test_rules_fire_by_count_or_by_seeded_chance(tables, read):
    tables.inject("error", "download.read", nth=2, times=2, code="SlotExceeded")
    assert [read().status_code for _ in range(4)] == [200, 429, 429, 200]
    outcomes = []
    for _ in range(2):
        tables.clear_faults()
        tables.inject("html", probability=0.5, seed=1)
        outcomes.append([read().status_code for _ in range(8)])
    assert outcomes[0] == outcomes[1]
    assert set(outcomes[0]) == {200, 502}


def test_rate_limits_pass_with_the_clock(tables):
    tables.configure(rate_limits=True)
    statuses = [tunnel("POST", "plain", downloads="").status_code for _ in range(201)]
    assert statuses == [201] * 200 + [429]
    tables.configure(clock_speed=1e9)
    assert tunnel("POST", "plain", downloads="").ok


def test_shaping_is_a_lower_bound_on_time(tables, read):
    size = len(read().content)
    tables.configure(latency=0.05, speed=size * 10)
    started = time.monotonic()
    read()
    assert time.monotonic() - started > 0.14
