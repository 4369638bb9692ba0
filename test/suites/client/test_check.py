"""odps_check, and the same remedies in ordinary errors."""

import os
import re

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from suites.client.peers import dead_port, proxy_to
from support.errors import raises

STEPS = ["settings", "connection", "clock", "credentials", "project", "tunnel"]
REST, TUNNEL = os.environ["ODPS_ENDPOINT"], os.environ["ODPS_TUNNEL_ENDPOINT"]
REAL_LOOKING = {"id": "LTAI5tExampleId", "key": "exampleSecret"}
EXPIRED = {"id": "STS.old", "key": "oldSecret", "sts_token": "oldToken"}


def check(db, server="odps"):
    rows = db.rows("SELECT step, ok, detail, hint FROM odps_check(%s)", [server])
    assert [row[0] for row in rows] == STEPS
    return {step: (ok, detail, hint) for step, ok, detail, hint in rows}


def assert_fails_at(findings, step, hint):
    before = STEPS.index(step)
    expected = [True] * before + [False] + [None] * (len(STEPS) - before - 1)
    assert [ok for ok, _, _ in findings.values()] == expected, findings
    assert re.search(hint, findings[step][2]), findings


@pytest.mark.parametrize(
    "options",
    [{}, {"tunnel_endpoint": TUNNEL}, {"odps_endpoint": None, "tunnel_endpoint": TUNNEL}],
    ids=["routed", "both", "tunnel alone"],
)
def test_a_sound_server_passes_without_a_job_or_a_session(db, emulator, options):
    findings = check(db, db.create_server("s", **options))
    assert all(ok for ok, _, _ in findings.values()), findings
    assert emulator.jobs() == emulator.sessions() == []


SLIPS = {
    "missing /api": (
        {"odps_endpoint": REST.removesuffix("/api")}, {}, "connection", re.escape(f"'{REST}'"),
    ),
    "more after /api": (
        {"odps_endpoint": f"{REST}/projects/demo"}, {}, "credentials", re.escape(f"'{REST}'"),
    ),
    "tunnel with /api": ({"odps_endpoint": f"{TUNNEL}/api"}, {}, "connection", "holds a tunnel address"),
    "no-break space": ({"odps_endpoint": f"{REST}\u00a0"}, {}, "settings", "odps_endpoint holds a character"),
    "wide space": ({"project": "demo\u3000"}, {}, "settings", "project holds a character"),
    "unknown quota": ({"tunnel_quota": "absent"}, {}, "tunnel", "options for quotas"),
    "swapped endpoints": (
        {"odps_endpoint": TUNNEL, "tunnel_endpoint": REST}, {}, "settings", "are swapped",
    ),
    "tunnel as service": ({"odps_endpoint": TUNNEL}, {}, "connection", "holds a tunnel address"),
    "service as tunnel": (
        {"odps_endpoint": None, "tunnel_endpoint": REST}, {}, "settings", "belongs in odps_endpoint",
    ),
    "project elsewhere": ({"project": "elsewhere"}, {}, "project", "project's region"),
    "wrong region": ({"region": "cn-beijing"}, {}, "credentials", "option region"),
    "wrong key": ({}, {"key": "notTheSecret"}, "credentials", "not the secret of its id"),
    "unknown id": ({}, {"id": "nobodysId"}, "credentials", "active AccessKey ID"),
    "swapped id and key": (
        {}, {"id": REAL_LOOKING["key"], "key": REAL_LOOKING["id"]}, "credentials", "are swapped",
    ),
    "expired token": ({}, EXPIRED, "credentials", "has expired"),
    "missing token": ({}, EXPIRED | {"sts_token": None}, "credentials", "needs its sts_token"),
    "missing key": ({}, {"key": None}, "settings", "id and key"),
}  # fmt: skip


@pytest.mark.parametrize(("options", "mapping", "step", "hint"), SLIPS.values(), ids=SLIPS)
def test_a_slip_gets_its_remedy(db, table, emulator, options, mapping, step, hint):
    emulator.configure(region="cn-hangzhou")
    emulator.add_key(*REAL_LOOKING.values())
    emulator.add_key(*EXPIRED.values(), expired=True)
    name = table(mapping, **options)
    assert_fails_at(check(db, "s1"), step, hint)
    with raises(None, hint=hint):
        db.execute(f"SELECT * FROM {name}")


@pytest.mark.parametrize(("skew", "words"), [(3600, "behind"), (-3600, "ahead of")])
def test_a_skewed_clock_is_measured(db, read, emulator, skew, words):
    emulator.configure(clock_skew=skew)
    hint = rf"clock is 3[56]\d\d seconds {words} MaxCompute's"
    assert_fails_at(check(db), "clock", hint)
    with raises("28000", hint=hint):
        read()


def test_a_pasted_space_does_no_harm_and_is_pointed_out(db, read):
    assert read({"id": f" {ACCESS_ID}", "key": f"{ACCESS_SECRET} \n"}) == 6
    ok, _, hint = check(db, "s1")["settings"]
    assert ok and "option id has a leading or trailing space" in hint


def test_a_missing_table_points_at_the_default_of_its_name(db):
    with raises("42P01", "demo.absent", hint="defaults to the foreign table's name"):
        db.execute("SELECT * FROM " + db.foreign_table("absent", "id bigint"))


def test_a_missing_mapping_is_a_finding(db):
    db.execute("DROP USER MAPPING FOR CURRENT_USER SERVER odps")
    assert_fails_at(check(db), "settings", "CREATE USER MAPPING")


def test_a_closed_port_is_a_finding(db):
    with dead_port(listening=False) as port:
        db.create_server("a", odps_endpoint=f"http://127.0.0.1:{port}/api")
        db.create_server("b", tunnel_endpoint=f"http://127.0.0.1:{port}")
        assert_fails_at(check(db, "a"), "connection", "host and port")
        assert_fails_at(check(db, "b"), "tunnel", "host and port")


def test_a_routed_tunnel_that_is_out_of_reach_can_be_overridden(db, read, emulator):
    with dead_port(listening=False) as port:
        emulator.configure(routed_address=f"127.0.0.1:{port}")
        assert_fails_at(check(db), "tunnel", "set the server option tunnel_endpoint")
        with raises("08001", hint="set the server option tunnel_endpoint"):
            read()


def test_failed_routing_is_a_finding_and_the_transaction_goes_on(db, emulator):
    check(db)
    emulator.inject("error", "tunnel.route", code="NoPermission", times=0)
    with db.transaction():
        assert_fails_at(check(db), "tunnel", "permission")
        assert db.value("SELECT 1") == 1


def test_what_cannot_be_known_is_neither_passed_nor_failed(db, emulator):
    emulator.add_key("reader", "readerSecret", deny=["project"])
    denied = check(db, db.create_server("a", {"id": "reader", "key": "readerSecret"}))
    nameless = check(db, db.create_server("b", project=None))
    assert [ok for ok, _, _ in denied.values()] == [True, True, True, True, None, True]
    assert [ok for ok, _, _ in nameless.values()] == [True, True, True, True, None, None]


def test_statement_timeout_is_not_taken_for_a_finding(db, emulator):
    emulator.inject("stall", "project.get")
    db.execute("SET statement_timeout = '200ms'")
    with raises("57014"):
        check(db)


@pytest.mark.parametrize("label", ["cn-hangzhou", "cn-hangzhou-vpc", "cn-hangzhou-intranet"])
def test_the_region_is_read_from_a_public_host_name(db, emulator, label):
    emulator.configure(signatures=["v4"], region="cn-hangzhou")
    endpoint = f"http://service.{label}.maxcompute.aliyun.invalid"
    with proxy_to(REST) as proxy:
        db.create_server("a", odps_endpoint=f"{endpoint}/api", project="other", proxy=proxy.url)
        db.create_server("b", odps_endpoint=f"{endpoint}/api", region="cn-beijing", proxy=proxy.url)
        db.create_server("c", odps_endpoint=endpoint, proxy=proxy.url)
        assert_fails_at(check(db, "a"), "project", r"this one is in cn-hangzhou\)")
        assert_fails_at(check(db, "b"), "credentials", 'is in region "cn-hangzhou"')
        assert_fails_at(check(db, "c"), "settings", "must end in /api")


def test_a_region_that_differs_from_the_host_name_may_be_right(db, emulator):
    emulator.configure(signatures=["v4"], region="cn-hangzhou")
    with proxy_to(REST) as proxy:
        endpoint = "http://service.my-alias.maxcompute.aliyun.invalid/api"
        db.create_server("s", odps_endpoint=endpoint, region="cn-hangzhou", proxy=proxy.url)
        assert check(db, "s")["project"][0]


def test_trouble_with_a_proxy_is_laid_at_its_door(db, emulator):
    with dead_port(listening=False) as port:
        assert_fails_at(
            check(db, db.create_server("a", proxy=f"127.0.0.1:{port}")), "connection", "in the server option proxy"
        )
    emulator.inject("html", "project.get", status=407)
    with proxy_to(REST) as proxy:
        assert_fails_at(check(db, db.create_server("b", proxy=proxy.url)), "connection", "user and password")


def test_an_answer_from_a_stranger_is_a_finding(db, emulator):
    emulator.inject("html", "project.get", status=404)
    assert_fails_at(check(db), "connection", "other than MaxCompute")
