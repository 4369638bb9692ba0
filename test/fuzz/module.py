"""Builds the module that holds the fuzz targets, and declares it to a database."""

import shutil
from pathlib import Path

from fuzz.seeds import schema_sql
from support.cluster import Cluster
from support.paths import ROOT


def build(cluster: Cluster, library: str, libfuzzer: bool) -> Path:
    """Make one of fuzz.mk's libraries, and put it where the server can read it."""
    arguments = ["-f", str(ROOT / "test/fuzz/fuzz.mk"), library, f"LIBFUZZER={'1' if libfuzzer else ''}"]
    directory = cluster.postgres.make(*arguments, variant="fuzz" if libfuzzer else "")
    return Path(shutil.copy(directory / library, cluster.scratch()))


def install(cluster: Cluster, libfuzzer: bool = False) -> list[str]:
    """The statements that set the module up, each on one line."""
    module = build(cluster, "odps_fuzz.so", libfuzzer)
    routines = [
        "FUNCTION fuzz_input(target text, input bytea) RETURNS text",
        "FUNCTION key_hash(hasher text, types text[], key record) RETURNS bigint",
        "FUNCTION library_bytes() RETURNS bigint",
        *(["PROCEDURE fuzz_forever(target text, arguments text[])"] if libfuzzer else []),
    ]
    return [*schema_sql(), *(f"CREATE {routine} LANGUAGE c AS '{module}';" for routine in routines)]
