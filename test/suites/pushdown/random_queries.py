"""Random queries that each have exactly one right answer."""

import random
from dataclasses import dataclass
from itertools import count

from suites.pushdown.awkward_data import COLUMNS, KEYS
from suites.pushdown.random_expressions import COMPARISONS, Expressions

TABLES = ["a"] * 8 + ["b"] * 6 + ["parted"] * 3 + ["keyed", "viewed"] * 2 + ["empty"]
JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
ZONES = ["UTC", "Asia/Shanghai", "America/New_York"]

# Columns that are not NULL by themselves, so that only an outer join makes them so
FILLED = {"n": "2", "m": "coalesce(m, 0)", "t": "'a'::text", "flag": "(flag IS TRUE)"}
FILLED_COLUMNS = ", ".join(["id", *(f"{FILLED.get(c.name, c.name)} AS {c.name}" for c in COLUMNS + KEYS)])


@dataclass(frozen=True)
class Query:
    sql: str
    zone: str
    ordered: bool
    may_overflow: bool


class Queries(Expressions):
    """Makes one query."""

    def __init__(self, chance, literals):
        super().__init__(chance, literals)
        self.aliases = (f"t{n}" for n in count(1))

    def sometimes(self, probability, make):
        return make() if self.chance.random() < probability else ""

    def source(self):
        """An item of FROM that has all the columns, and its alias."""
        alias, table = next(self.aliases), self.chance.choice(TABLES)
        body = self.pick(
            (20, lambda: table),
            (1, lambda: f"local.{table}"),
            (3, lambda: f"(SELECT {FILLED_COLUMNS} FROM {table})"),
            (2, lambda: f"(SELECT * FROM {table} x WHERE {self.condition(['x'], 0)})"),
            (1, lambda: f"(SELECT * FROM {table} ORDER BY id DESC LIMIT 12 OFFSET {self.chance.choice([0, 3])})"),
            (1, lambda: f"(SELECT DISTINCT ON (n) * FROM {table} ORDER BY n, id)"),
            (0.5, lambda: f"(SELECT * FROM {table} UNION ALL SELECT * FROM b WHERE n > 0)"),
        )
        return f"{body} {alias}", alias

    def equality(self, left, right):
        family = self.chance.choice(["integer", "integer", self.family()])
        if self.chance.random() < 0.5:
            name = self.chance.choice(["id", "n", self.any_column(family).name])
            return f"{self.chance.choice(left)}.{name} = {right}.{name}"
        return f"{self.key(family, left)} = {self.key(family, [right])}"

    def from_clause(self):
        text, alias = self.source()
        sources = [alias]
        for _ in range(self.chance.choices([0, 1, 2], [12, 6, 1])[0]):
            item, alias = self.source()
            extra = self.sometimes(0.4, lambda: f" AND {self.condition([*sources, alias], 0)}")  # noqa: B023
            text += f" {self.chance.choice(JOINS)} {item} ON {self.equality(sources, alias)}{extra}"
            sources.append(alias)
        return text, sources

    def inner_query(self, sources, select, correlated):
        """A subquery; `select` makes its one column from its own sources."""
        item, alias = self.source()
        tests = [
            self.sometimes(correlated, lambda: self.equality(sources, alias)),
            self.sometimes(0.5, lambda: self.condition([alias], 0)),
            self.sometimes(0.1, lambda: self.subquery_test([alias])),
            self.sometimes(correlated / 4, lambda: f"{alias}.m <> {sources[0]}.m"),
        ]
        return f"(SELECT {select([alias])} FROM {item} WHERE {' AND '.join(filter(None, tests)) or 'true'})"

    def scalar_query(self, sources, family, correlated=0.5):
        return self.inner_query(sources, lambda inner: self.aggregate(inner, family), correlated)

    def subquery_test(self, sources):
        family, negation = self.chance.choice(["integer", "numeric", "text", "time"]), self.chance.choice(["", "NOT "])
        subject = self.key(family, sources)

        def column():
            return self.inner_query(sources, lambda inner: self.key(family, inner), 0.15)

        test = self.pick(
            (3, lambda: f"{negation}EXISTS {self.inner_query(sources, lambda _: '1', 0.9)}"),
            (3, lambda: f"{subject} {negation}IN {column()}"),
            (0.5, lambda: f"{subject} > {self.chance.choice(['ANY', 'ALL'])} {column()}"),
            (3, lambda: f"{subject} {self.chance.choice(COMPARISONS)} {self.scalar_query(sources, family)}"),
        )
        return f"({test}{self.sometimes(0.15, lambda: ' OR ' + self.condition(sources, 0))})"

    def where(self, sources, probability):
        tests = [
            self.sometimes(probability, lambda: self.condition(sources, self.chance.choice([0, 1, 2]))),
            self.sometimes(0.4 if self.plain else 0.15, lambda: self.subquery_test(sources)),
            self.sometimes(0.1 * (len(sources) > 1), lambda: f"{sources[-1]}.id IS NULL"),
        ]
        return " WHERE " + " AND ".join(filter(None, tests)) if any(tests) else ""

    def several(self, low, high, make):
        return [make() for _ in range(self.chance.randint(low, high))]

    def listing(self):
        """This and the next shapes give a query and how many columns it has."""
        tables, sources = self.from_clause()
        items = [f"{source}.id" for source in sources] + self.several(0, 2, lambda: self.value(self.family(), sources))
        if self.chance.random() < 0.05:
            items.append(self.scalar_query(sources, "integer"))
        self.chance.shuffle(items)
        return f"SELECT {', '.join(items)} FROM {tables}{self.where(sources, 0.9)}", len(items)

    def distinct(self):
        tables, sources = self.from_clause()
        items = self.several(1, 2, lambda: self.key(self.family(), sources))
        return f"SELECT DISTINCT {', '.join(items)} FROM {tables}{self.where(sources, 0.4)}", len(items)

    def grouping(self):
        tables, sources = self.from_clause()
        keys = self.several(0, 2, lambda: self.key(self.family(), sources))
        items = keys + self.several(1, 2, lambda: self.aggregate(sources))
        text = f"SELECT {', '.join(items)} FROM {tables}{self.where(sources, 0.4)}"
        if keys:
            text += " GROUP BY " + ", ".join(str(n + 1) for n in range(len(keys)))
        bound = self.chance.choice(["1", "1.5", "(SELECT max(n) - 8 FROM b)"])
        comparison = self.chance.choice(COMPARISONS)
        text += self.sometimes(0.25, lambda: f" HAVING {self.aggregate(sources, 'integer')} {comparison} {bound}")
        return text, len(items)

    def grouped_twice(self):
        """A join or an aggregate above an aggregate, as a subquery or a CTE."""
        tables, sources = self.from_clause()
        family = self.chance.choice(["integer", "numeric"])
        inner = (
            f"(SELECT {self.key('integer', sources)} AS k, {self.aggregate(sources, family)} AS v, 1 AS one"
            f" FROM {tables}{self.where(sources, 0.3)} GROUP BY 1)"
        )
        shapes = [
            f"SELECT count(*), sum(v), count(k) FROM {inner} g",
            f"SELECT a.id, v, one FROM a {self.chance.choice(JOINS)} {inner} g ON a.n = g.k",
            f"SELECT id, n, m FROM a WHERE (n, m) {self.chance.choice(['', 'NOT'])} IN (SELECT k, one FROM {inner} g)",
            f"SELECT a.id, c, z FROM a LEFT JOIN (SELECT k, 7 AS c, coalesce(v, 0) AS z FROM {inner} g) h ON n = k",
            f"WITH g AS {inner} SELECT k, v, one FROM g WHERE v = (SELECT max(v) FROM g)",
            f"WITH g AS MATERIALIZED {inner} SELECT x.k, y.k, y.v FROM g x JOIN g y ON x.k = y.k WHERE x.v > 1",
        ]
        return self.chance.choice(shapes), 3

    def set_operation(self):
        family = self.chance.choice(["integer", "float", "time", "bytea"])

        def side():
            item, alias = self.source()
            return f"SELECT {self.key(family, [alias])} FROM {item}{self.where([alias], 0.5)}"

        return f"{side()} {self.chance.choice(['UNION', 'UNION ALL', 'INTERSECT', 'EXCEPT'])} {side()}", 1

    def change(self):
        statement = self.chance.choice(["DELETE FROM keyed k", "UPDATE keyed k SET n = 5"])
        return f"{statement} WHERE {self.condition(['k'], 1)} RETURNING id, n", 0

    def order(self, width):
        """An order on every column, so that any limit cuts in one place."""
        positions = self.chance.sample(range(1, width + 1), width)
        ways = ["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        limits = [
            "",
            " LIMIT 1",
            " LIMIT 5",
            " LIMIT 5",
            " LIMIT 3 OFFSET 2",
            " OFFSET 4",
            " FETCH FIRST 2 ROWS WITH TIES",
        ]
        return (
            " ORDER BY " + ", ".join(f"{n}{self.chance.choice(ways)}" for n in positions) + self.chance.choice(limits)
        )

    def query(self):
        self.keyed = self.chance.random() < 0.25
        sql, width = self.pick(
            (20, self.listing),
            (12, self.grouping),
            (3, self.distinct),
            (3, self.grouped_twice),
            (1, self.set_operation),
            (1, self.change),
        )
        ordered = self.keyed and width > 0
        return Query(
            sql + (self.order(width) if ordered else ""), self.chance.choice(ZONES), ordered, self.may_overflow
        )


def make_query(seed, number, literals):
    """The same arguments always give the same query."""
    return Queries(random.Random(f"{seed}/{number}"), literals).query()
