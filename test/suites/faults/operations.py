"""The operations that faults are aimed at, each with the state that it must leave."""

from collections.abc import Callable
from dataclasses import dataclass, field

ROWS = [[i, f"row {i}"] for i in range(1, 301)]
ANSWER = [tuple(row) for row in ROWS]
OLD = [[1, "old"], [2, "old"]]
COLUMNS = "id bigint, v string"
BOTH = ["ds=1", "ds=2"]


@dataclass
class Operation:
    """A write turns each partition of "target" from OLD (or from nothing) into its entry in "after".

    A read is right if "probe", or else its own statement, gives "answer".
    """

    statement: str
    answer: list | None = None
    probe: str = ""
    undo: str = ""
    create_target: Callable | None = None
    after: dict[str, list] = field(default_factory=dict)


def create_plain(emulator):
    emulator.create_tables("target", COLUMNS, partitioned_by="ds string")
    emulator.insert("target", OLD, partitions=BOTH)


def create_keyed(emulator):
    properties = {"write.bucket.num": "2"}
    emulator.create_tables("target", COLUMNS, partitioned_by="ds string", primary_key=["id"], properties=properties)
    emulator.insert("target", OLD, partitions=BOTH)


OPERATIONS = {
    "scan": Operation("SELECT id, v FROM source WHERE ds >= '2' ORDER BY id", ANSWER),
    "job": Operation("SELECT id, v FROM keyed_source ORDER BY id", ANSWER),
    "import": Operation(
        "IMPORT FOREIGN SCHEMA demo LIMIT TO (source) FROM SERVER s INTO imported",
        [("id", "bigint"), ("v", "text"), ("ds", "text")],
        probe="SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute"
        " WHERE attrelid = 'imported.source'::regclass AND attnum > 0 ORDER BY attnum",
        undo="DROP FOREIGN TABLE IF EXISTS imported.source",
    ),
    "analyze": Operation(
        "ANALYZE source",
        [(302, "{row 1,row 2}")],
        probe="SELECT reltuples, replace(most_common_vals::text, '\"', '') FROM pg_class, pg_stats"
        " WHERE oid = 'source'::regclass AND tablename = 'source' AND attname = 'v'",
        undo="DELETE FROM pg_statistic WHERE starelid = 'source'::regclass",
    ),
    "append": Operation(
        "INSERT INTO target VALUES (3, 'new', '1'), (4, 'new', '3')",
        create_target=create_plain,
        after={"ds=1": [*OLD, [3, "new"]], "ds=2": OLD, "ds=3": [[4, "new"]]},
    ),
    "upsert": Operation(
        "INSERT INTO target VALUES (1, 'new', '1', false), (2, NULL, '1', true),"
        " (3, 'new', '1', false), (2, 'new', '2', false)",
        create_target=create_keyed,
        after={"ds=1": [[1, "new"], [3, "new"]], "ds=2": [[1, "old"], [2, "new"]]},
    ),
    "overwrite": Operation(
        "DELETE FROM target WHERE ds = '1'; INSERT INTO target VALUES (3, 'new', '1')",
        create_target=create_plain,
        after={"ds=1": [[3, "new"]], "ds=2": OLD},
    ),
}


class Stage:
    """Sets up one operation's tables, runs it, and tells what became of them."""

    def __init__(self, db, emulator, name, **server_options):
        self.db, self.emulator, self.operation = db, emulator, OPERATIONS[name]
        self.statement = f"{self.operation.statement}; INSERT INTO audit VALUES (1)"
        emulator.create_tables("source", COLUMNS, partitioned_by="ds string")
        emulator.insert("source", ROWS[:2], partitions="ds=1")
        emulator.insert("source", ROWS[:200], partitions="ds=2")
        emulator.insert("source", ROWS[200:], partitions="ds=3")
        emulator.create_tables("keyed_source", COLUMNS, primary_key=["id"])
        emulator.insert("keyed_source", ROWS)

        db.create_server("s", **server_options)
        db.execute("CREATE SCHEMA imported; CREATE TABLE audit (n int)")
        db.foreign_table("source", "id bigint, v text, ds text", server="s", pushdown="never")
        db.foreign_table("keyed_source", "id bigint, v text", server="s")
        flag = ", gone boolean OPTIONS (delete_flag 'true')" if name == "upsert" else ""
        db.foreign_table("target", f"id bigint, v text, ds text{flag}", server="s")

    def reset(self):
        """Back to the start, with nothing cached, so that the operation makes every request."""
        self.emulator.clear_faults()
        if self.operation.create_target:
            self.operation.create_target(self.emulator)
        self.db.execute(f"DELETE FROM audit; ALTER SERVER s VERSION '1'; {self.operation.undo}")
        self.emulator.clear_log()

    def run(self, db=None):
        """Run the operation beside a local write, and check what it read."""
        db, operation = db or self.db, self.operation
        cursor = db.execute(self.statement)
        if operation.answer:
            rows = db.rows(operation.probe) if operation.probe else cursor.fetchall()
            assert rows == operation.answer

    def requests(self):
        """Each request of an undisturbed run, as its name and its number among those of that name."""
        self.reset()
        self.run()
        self.check(committed=True)
        names = [request.op for request in self.emulator.requests()]
        return [(name, names[: i + 1].count(name)) for i, name in enumerate(names)]

    def check(self, committed, reported=None):
        """Each partition is wholly new or wholly old, as COMMIT or an 08007 report said."""
        assert self.db.value("SELECT count(*) FROM audit") == committed
        if not self.operation.after:
            return
        self.emulator.release()
        rows = self.emulator.rows("target")
        for partition, new in self.operation.after.items():
            old = OLD if partition in BOTH else []
            outcome = (reported or {}).get(f"target, partition {partition}", "not published")
            allowed = {"published": [new], "not published": [old], "unknown": [old, new]}
            actual = sorted(row[:2] for row in rows if f"ds={row[2]}" == partition)
            assert actual in allowed["published" if committed else outcome], partition
