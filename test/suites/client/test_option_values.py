"""Values as users type them work, or are refused by the option's name."""

import os

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from support.errors import raises


@pytest.mark.parametrize("zone", ["8", "utc8", "UTC/8", "08:00", "UTC/GMT+08:00", "GMT+8", "CST8CDT", "Etc/GMT8"])
def test_an_offset_is_no_zone(db, zone):
    with raises("HV024", "timezone", hint="Asia/Shanghai"):
        db.create_server("s", timezone=zone)


@pytest.mark.parametrize("zone", ["UTC", "asia/shanghai", "Etc/GMT-8", "PST8PDT", "America/Port-au-Prince"])
def test_a_named_zone_is_taken(read, zone):
    assert read(timezone=zone) == 6


def test_streams_are_a_whole_decimal_number(read):
    assert read(streams="08") == 6
    for value in ("8.5", "0x8", ""):
        with raises("HV024", "streams"):
            read(streams=value)


def test_an_error_of_postgresqls_parser_names_the_option(db):
    with raises("22", context='option "max_scan_size"'):
        db.create_server("s", max_scan_size="unlimited")


def test_a_region_has_no_case(read, emulator):
    emulator.configure(region="cn-hangzhou", signatures=["v4"])
    assert read(region="CN-Hangzhou") == 6


def test_keys_pasted_with_their_quotes_work(read):
    assert read({"id": f'"{ACCESS_ID}"', "key": f"'{ACCESS_SECRET}'"}) == 6


def test_a_tunnel_with_a_path_is_not_taken_for_a_wrong_key(read):
    with raises("28000", hint="tunnel_endpoint has a path"):
        read(tunnel_endpoint=os.environ["ODPS_TUNNEL_ENDPOINT"] + "/projects")
