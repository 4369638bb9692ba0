"""EXPLAIN tells the route and the work; ANALYZE samples."""

import re
from xml.etree import ElementTree

import pytest


def scan_node(db, query, options):
    return db.value(f"EXPLAIN ({options}, FORMAT JSON) {query}")[0]["Plan"]


def test_plain_explain_starts_nothing(db, emulator, numbers, days):
    numbers(3, primary_key=["id"])
    db.foreign_table("q", "n int", query="SELECT 1 AS n")
    keyed = scan_node(db, "SELECT id FROM t", "VERBOSE")
    assert (keyed["Route"], keyed["Remote SQL"]) == ("SQL job, billed", "SELECT r.`id` FROM `demo`.`t` r")
    assert scan_node(db, "SELECT * FROM q", "VERBOSE")["Remote SQL"] == "SELECT 1 AS n"
    pruned = scan_node(db, "SELECT * FROM days WHERE hh = 2", "VERBOSE")
    assert (pruned["Route"].split(",")[0], pruned["Partitions Read"]) == ("table download", 3)
    assert emulator.requests("job.*|download.*") == []


def test_explain_analyze_counts(db, emulator, days):
    emulator.inject("error", "download.read", code="InternalServerError")
    node = scan_node(db, "SELECT * FROM days WHERE ds = '20270101'", "ANALYZE")
    counts = [node[label] for label in ("Partitions Read", "Partitions Pruned", "Sessions", "Retries")]
    assert counts == [2, 4, 2, 1]
    tunnel = emulator.requests("download.*")
    assert node["Requests"] >= len(tunnel)
    assert node["Bytes Received"] >= sum(request.bytes_out for request in tunnel)
    assert node["Wait Time"] > 0


LABELS = [
    "Partitions Read", "Partitions Pruned", "Sessions", "Requests", "Retries",
    "Bytes Sent", "Bytes Received", "Wait Time", "Instance ID",
]  # fmt: skip


def figures(db, query, form):
    """The scan's figures as text, read back from a plan in that format."""
    plan = db.column(f"EXPLAIN (ANALYZE, FORMAT {form}) {query}")
    if form == "JSON":
        found = plan[0][0]["Plan"]
    elif form == "XML":
        found = {node.tag.split("}")[1].replace("-", " "): node.text for node in ElementTree.XML(plan[0]).iter()}
    else:
        found = dict(re.findall(r'^ +([\w ]+): "?([^"\s]+)', "\n".join(plan), re.MULTILINE))
    return {label: str(found[label]) for label in LABELS}


@pytest.mark.parametrize("form", ["TEXT", "JSON", "XML", "YAML"])
def test_every_figure_in_every_format(db, emulator, days, form):
    db.execute("ALTER FOREIGN TABLE days OPTIONS (pushdown 'always')")
    emulator.inject("error", "result.read", code="InternalServerError")
    shown = figures(db, "SELECT count(id) FROM days WHERE hh = 2 AND ds < '20270103'", form)
    assert shown.pop("Instance ID") == emulator.jobs()[0].id
    numbers = {label: float(text) for label, text in shown.items()}
    assert [numbers[label] for label in ("Partitions Read", "Partitions Pruned", "Sessions", "Retries")] == [2, 4, 1, 1]
    own, every = emulator.requests("job.*|result.*"), emulator.requests()
    assert len(own) <= numbers["Requests"] <= len(every)
    assert sum(r.bytes_out for r in own) <= numbers["Bytes Received"] <= sum(r.bytes_out for r in every)
    assert numbers["Bytes Sent"] == sum(r.bytes_in for r in own) > 0
    assert numbers["Wait Time"] > 0


def test_analyze_samples_ranges(db, emulator, numbers):
    numbers(40000)
    db.execute("SET default_statistics_target = 10; ANALYZE t")
    assert sum(read.rows for read in emulator.requests("download.read")) == 3000
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 't'") == 40000
    bounds = db.value("SELECT histogram_bounds::text::int[] FROM pg_stats WHERE tablename = 't' AND attname = 'id'")
    assert bounds[0] < 1000 < 18000 < bounds[5] < 22000 < 39000 < bounds[10]


def test_analyze_covers_partition_keys_and_needs_no_full_scan_permission(db, days):
    db.execute("ANALYZE days")
    stats = db.rows("SELECT attname, abs(n_distinct) > 0 FROM pg_stats WHERE tablename = 'days' ORDER BY 1")
    assert stats == [("ds", True), ("hh", True), ("id", True)]
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 'days'") == 12


def test_analyze_starts_no_job(db, emulator, numbers):
    numbers(77, primary_key=["id"])
    emulator.override("t", recordNum=77)
    db.execute("ANALYZE t")
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 't'") == 77
    assert emulator.requests("job.*|download.*") == []
