"""The soak's tables, its transactions, and what must hold of them at all times."""

import random
from collections import Counter
from collections.abc import Callable

from emulator.control import Control
from support.database import Database

ACCOUNTS = 50
OPENING_BALANCE = 1000
LARGEST_AMOUNT = 9
FACTS = 5000
DAYS = 4
BATCH_ROWS = 20
SNAPSHOT_ROWS = 200


class ImbalanceError(Exception):
    """The data is wrong."""


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise ImbalanceError(f"{what}: {actual}, and not {expected}")


def create_tables(db: Database, emulator: Control) -> None:
    buckets = {"write.bucket.num": "2"}
    emulator.create_tables("facts", "n bigint, label string")
    emulator.insert("facts", [[n, f"fact {n}"] for n in range(1, FACTS + 1)])
    emulator.create_tables("accounts", "id bigint, balance bigint", primary_key=["id"], properties=buckets)
    emulator.insert("accounts", [[n, OPENING_BALANCE] for n in range(ACCOUNTS)])
    emulator.create_tables("ledger", "batch bigint, line bigint", partitioned_by="day bigint")
    emulator.create_tables("events", "batch bigint, line bigint", primary_key=["batch", "line"], properties=buckets)
    emulator.create_tables("snapshots", "batch bigint, line bigint", partitioned_by="day bigint")
    days = [f"day={day}" for day in range(DAYS)]
    emulator.insert("snapshots", [[0, line] for line in range(SNAPSHOT_ROWS)], partitions=days)

    server = db.create_server("soak", stall_timeout="3s")
    db.foreign_table("facts", "n bigint, label text", server=server, pushdown="never")
    db.foreign_table("accounts", "id bigint, balance bigint", server=server)
    db.foreign_table("ledger", "batch bigint, line bigint, day bigint", server=server)
    db.foreign_table("events", "batch bigint, line bigint", server=server)
    db.foreign_table("snapshots", "batch bigint, line bigint, day bigint", server=server)
    db.execute("CREATE TABLE receipts (batch bigint, target text, amount bigint)")


def receipt(db: Database, batch: int, target: str, amount: int = 0) -> None:
    """The local half of a write."""
    db.execute("INSERT INTO receipts VALUES (%s, %s, %s)", [batch, target, amount])


def scan(db: Database, dice: random.Random, batch: int) -> None:
    totals = db.row("SELECT count(*), sum(n) FROM facts WHERE label = 'fact ' || n")
    expect("facts", totals, (FACTS, FACTS * (FACTS + 1) // 2))


def audit(db: Database, dice: random.Random, batch: int) -> None:
    expect("balances", db.value("SELECT sum(balance) FROM accounts"), ACCOUNTS * OPENING_BALANCE)


def read_snapshot(db: Database, dice: random.Random, batch: int) -> None:
    query = "SELECT count(*), count(DISTINCT batch) FROM snapshots WHERE day = %s"
    expect("a snapshot", db.row(query, [dice.randrange(DAYS)]), (SNAPSHOT_ROWS, 1))


def transfer(db: Database, dice: random.Random, batch: int) -> None:
    """Pays into account 0, whose balance therefore shows a lost or doubled update."""
    amount = dice.randint(1, LARGEST_AMOUNT)
    db.execute(
        "UPDATE accounts SET balance = balance + CASE id WHEN 0 THEN %(n)s ELSE -%(n)s END WHERE id IN (0, %(payer)s)",
        {"n": amount, "payer": dice.randrange(1, ACCOUNTS)},
    )
    receipt(db, batch, "accounts", amount)


def append(db: Database, dice: random.Random, batch: int) -> None:
    db.execute(
        "INSERT INTO ledger SELECT %s, line, line %% 2 + %s FROM generate_series(1, %s::int) line",
        [batch, batch // 100, BATCH_ROWS],
    )
    receipt(db, batch, "ledger")


def upsert(db: Database, dice: random.Random, batch: int) -> None:
    insert = "INSERT INTO events SELECT %s, generate_series(1, %s::int)"
    db.execute(insert, [batch, BATCH_ROWS])
    with db.transaction(force_rollback=True):
        db.execute(insert, [batch, 2 * BATCH_ROWS])
    receipt(db, batch, "events")


def reload_snapshot(db: Database, dice: random.Random, batch: int) -> None:
    day = dice.randrange(DAYS)
    db.execute(f"DELETE FROM snapshots WHERE day = {day}")
    db.execute(
        "INSERT INTO snapshots SELECT %s, generate_series(1, %s::int), %s",
        [batch, SNAPSHOT_ROWS, day],
    )


Transaction = Callable[[Database, random.Random, int], None]
WEIGHTS: dict[Transaction, int] = {
    scan: 4,
    audit: 1,
    read_snapshot: 3,
    transfer: 1,
    append: 4,
    upsert: 3,
    reload_snapshot: 2,
}


def check_totals(db: Database, emulator: Control, in_doubt: dict[int, Transaction]) -> None:
    """What committed locally is in MaxCompute exactly once, and nothing else is.

    Only a transaction that ended with 08007 may be there without its receipt, and it too only once.
    """
    for table in ("ledger", "events"):
        receipts = db.column("SELECT batch FROM receipts WHERE target = %s", [table])
        lines = Counter((row[0], row[1]) for row in emulator.rows(table))
        possible = Counter((batch, line + 1) for batch in in_doubt for line in range(BATCH_ROWS))
        expected = Counter((batch, line + 1) for batch in receipts for line in range(BATCH_ROWS))
        expect(f"rows that {table} lacks", list(expected - lines), [])
        expect(f"surplus rows in {table}", list(lines - expected - possible), [])

    balances = {row[0]: row[1] for row in emulator.rows("accounts")}
    expect("balances", sum(balances.values()), ACCOUNTS * OPENING_BALANCE)
    surplus = balances[0] - OPENING_BALANCE - db.value("SELECT coalesce(sum(amount), 0) FROM receipts")
    most = LARGEST_AMOUNT * list(in_doubt.values()).count(transfer)
    expect("surplus in account 0", surplus, min(max(surplus, 0), most))
