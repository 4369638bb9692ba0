"""Runs the 22 TPC-H queries with and without pushdown. As a program it prints the table in docs/pushdown.md:

test/sandbox python -m suites.pushdown.tpch_proof [SCALE]
"""

import sys

from emulator.control import Control
from suites.pushdown import three_ways
from support import tpch
from support.pyodps import sandbox_client

# At 0.01, Q17 finds no row to sum.
SCALE = 0.015

# Only to keep the correlated subqueries quick on the local tables.
INDEXES = ("lineitem (l_partkey, l_suppkey)", "lineitem (l_orderkey)", "orders (o_custkey)", "partsupp (ps_partkey)")


def load_remote(scale):
    Control().configure(initiating_polls=0)
    odps = sandbox_client()
    for table in tpch.TABLES:
        tpch.load(odps, table, scale)


def open_database(collation, scale):
    db = three_ways.open_database(collation)
    for table in tpch.TABLES:
        # PostgreSQL knows each of these types by MaxCompute's name, but for one.
        three_ways.declare(db, table, tpch.columns(tpch.read(table, scale)).replace(" string", " text"))
        three_ways.download(db, table)
    for index in INDEXES:
        db.execute(f"CREATE INDEX ON local.{index}")
    return db


def run(db, schema, number):
    return three_ways.observe(db, schema, tpch.query_text(number))


def print_table(scale):
    load_remote(scale)
    print("| Query | Jobs | Rows downloaded | With `never` | Jobs, linguistic | Rows, linguistic |")
    print("|---|--:|--:|--:|--:|--:|")
    with open_database("c", scale) as plain, open_database("linguistic", scale) as linguistic:
        for number in tpch.QUERIES:
            runs = (run(plain, "always", number), run(plain, "never", number), run(linguistic, "always", number))
            sent, kept, collated = runs
            assert sent.rows == kept.rows == run(plain, "local", number).rows
            figures = (len(sent.jobs), sent.downloaded, kept.downloaded, len(collated.jobs), collated.downloaded)
            print(f"| Q{number} | " + " | ".join(f"{figure:,}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    print_table(float(sys.argv[1]) if sys.argv[1:] else SCALE)
