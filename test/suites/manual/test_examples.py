"""Every sql block of the manual runs, in order, against a small project.

A block runs one statement at a time, as psql would send it.  One that ends with the comment "-- ERROR: text" must
fail with that text.  A page that does not create the extension starts with the project imported into the schema mc.
"""

import os
import re
import subprocess

import pytest

from emulator.control import ACCESS_ID, ACCESS_SECRET
from support.paths import ROOT

PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```sql" in page.read_text()]

REMOTE = """
CREATE TABLE orders (id BIGINT, customer_id BIGINT, total DECIMAL(10,2), tags ARRAY<STRING>,
    counts MAP<STRING,BIGINT>, buyer STRUCT<name:STRING, city:STRING>) PARTITIONED BY (ds STRING);
INSERT INTO orders PARTITION (ds = '20270101')
    SELECT 1, 7, 9.50BD, array('gift'), map('pens', 2L), named_struct('name', 'Li', 'city', 'Hangzhou');
CREATE TABLE scores (id BIGINT NOT NULL, score DOUBLE, PRIMARY KEY (id)) TBLPROPERTIES ('transactional' = 'true');
INSERT INTO scores VALUES (1, 0.5), (2, 0.25);
CREATE TABLE events (id BIGINT, kind STRING) PARTITIONED BY (ds STRING);
"""

LOCAL = """
CREATE TABLE customers AS SELECT 7::bigint AS id, 'Li' AS name;
CREATE TABLE local_scores AS SELECT n::bigint AS id, n / 10.0::float8 AS score FROM generate_series(1, 5) n;
CREATE TABLE local_events AS SELECT 1::bigint AS id, 'click' AS kind, date '2027-01-01' AS day;
"""

# What the pages that a user follows step by step must leave behind.
OUTCOMES = {
    "tutorial.md": {"TABLE mc.totals ORDER BY 1": [(1, 3), (2, 2)]},
    "recipes.md": {
        "SELECT id FROM served_orders": [(2,)],
        "SELECT * FROM mc.events WHERE ds > '' ORDER BY ds": [(1, "click", "20261201"), (1, "click", "20270101")],
        "SELECT id, score FROM mc.scores ORDER BY 1": [(2, 0.25), (3, 0.9)],
        "TABLE score_changes": [],
        "TABLE all_events": [(1, "click", "20261201")],
        "TABLE nightly_scores ORDER BY 1": [(1, 0.5), (2, 0.25)],
    },
}


def for_sandbox(block, instance_id):
    """No example may name an address outside the sandbox."""
    block = re.sub(r"(tunnel_endpoint\s+)'[^']*'", rf"\1'{os.environ['ODPS_TUNNEL_ENDPOINT']}'", block)
    block = re.sub(r"(odps_endpoint\s+)'[^']*'", rf"\1'{os.environ['ODPS_ENDPOINT']}'", block)
    block = re.sub(r"\b(id\s+)'\.\.\.'", rf"\1'{ACCESS_ID}'", block)
    block = re.sub(r"\b(key\s+)'\.\.\.'", rf"\1'{ACCESS_SECRET}'", block)
    block = re.sub(r"(instance_id\s+)'[^']*'", rf"\1'{instance_id}'", block)
    assert not re.search(r"://(?!127\.0\.0\.1[:/])", block)
    return block


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(db, emulator, page):
    text = page.read_text()
    emulator.sql(REMOTE)
    if page.name == "recipes.md":
        # Today's too, in case midnight passes.
        days = db.column("SELECT to_char(current_date - n, '\"ds=\"YYYYMMDD') FROM generate_series(0, 1) n")
        emulator.create_tables("orders", "id bigint", "ds string")
        emulator.insert("orders", [[2]], [*days, "ds=19990101"])
    instance_id = db.value("SELECT odps_execute('odps', 'SELECT id, score FROM scores')")
    db.execute(LOCAL)
    if "CREATE EXTENSION" in "".join(blocks := re.findall(r"^```sql\n(.*?)^```", text, re.DOTALL | re.MULTILINE)):
        db.execute("DROP EXTENSION odps_fdw CASCADE")
    else:
        db.execute("CREATE SCHEMA mc; IMPORT FOREIGN SCHEMA demo FROM SERVER odps INTO mc")

    for block in blocks:
        run = subprocess.run(
            ["psql", "-X", "-v", "ON_ERROR_STOP=1"],
            input=for_sandbox(block, instance_id),
            capture_output=True,
            text=True,
            check=False,
        )
        if expected := re.search(r"-- ERROR: +(.*)\n$", block):
            assert run.returncode != 0, block
            assert expected[1] in run.stderr, block
        else:
            assert run.returncode == 0, f"{block}\n{run.stderr}"

    for query, rows in OUTCOMES.get(page.name, {}).items():
        assert db.rows(query) == rows, query
