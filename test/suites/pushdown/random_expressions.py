"""Random PostgreSQL expressions over the columns of awkward_data."""

from suites.pushdown.awkward_data import COLUMNS, KEYS

FAMILIES = ["integer"] * 3 + ["text"] * 3 + ["numeric", "time"] * 2 + ["float", "boolean", "bytea"]
PLAIN_FAMILIES = ["integer", "integer", "text", "numeric"]
PLAIN_COLUMNS = {"n", "m", "i8", "i32", "i64", "hh", "price", "rate", "s", "t", "ds", "flag", "raw", "f64", "dt"}
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]

# Constants that no column holds: between its values, beyond its type, or finer than it.
NEAR_MISSES = {
    "integer": [
        "0",
        "1",
        "(-1)",
        "2",
        "128",
        "32768",
        "2147483648",
        "9007199254740993",
        "'-9223372036854775808'::int8",
    ],
    "numeric": [
        "0",
        "1",
        "1.50",
        "1.505",
        "(-0.005)",
        "1e-19",
        "1e20",
        "1e38",
        "'NaN'::numeric",
        "'Infinity'::numeric",
    ],
    "float": [
        "0::float8",
        "0.1::real",
        "0.1::float8",
        "0.3::float8",
        "5e-17::float8",
        "'NaN'::float8",
        "'Infinity'::real",
    ],
    "text": ["''", "'a'", "'a '", "'a  '", "'Z'", "'abcdef'", "'\\'", "'''; --'", "'中'", "'${'"],
    "boolean": ["true", "false"],
    "bytea": ["''::bytea", "'\\x61'::bytea", "'\\x80'::bytea"],
    "time": [
        *("date '2026-01-01'", "date '1000-01-01'", "date 'infinity'", "date '0001-01-01 BC'", "date '10000-01-01'"),
        *("timestamp '1986-05-04 02:30'", "timestamp '1986-09-14 01:20'", "timestamp '2026-01-01 00:00:00.000001'"),
        *("timestamptz '2025-12-31 16:00:00.0005Z'", "timestamptz '2026-11-01 06:00Z'", "timestamptz '-infinity'"),
        *("current_date", "(date '2025-12-01' + interval '1 month')"),
    ],
}
PATTERNS = [
    *("", "a", "a ", "%", "a%", "%a", "%a%", "a%b", "%a%b%", "é%", "%文", "%''%", "a.%"),
    *("_", "__", "a_", "a_b", "_%", "a\\%", "a\\_b", "%\\\\%"),
]

# By the family of the result. {0} is a source, and any other field is an expression of that family.
TEMPLATES = {
    "integer": [
        *("length({text})", "octet_length({text})", "strpos({text}, 'b')", "cardinality({0}.list)"),
        *("array_length({0}.list, 1)", "{0}.list[1]", "({0}.pair).x", "({integer})::bigint", "({boolean})::int"),
        *("({integer} / 2)", "({integer} / 3)", "({integer} % 3)", "({integer} % -2)", "({0}.d - date '2026-01-01')"),
    ],
    "numeric": [
        *("({integer})::numeric", "round({numeric}, 1)", "floor({numeric})", "abs({numeric})", "(- {numeric})"),
        *(f"extract({unit} FROM {{0}}.d)" for unit in ("year", "month", "day", "dow", "quarter")),
        *(
            f"extract({unit} FROM {{0}}.{c})"
            for unit in ("year", "day", "hour", "second")
            for c in ("dt", "wall", "ts", "ntz")
        ),
    ],
    "float": ["({integer})::float8", "({float})::float8", "abs({float})", "(- {float})", "date_part('year', {0}.d)"],
    "text": [
        *("({text} || {text})", "concat({text}, {text})", "substr({text}, 2)", "substr({text}, 0, 2)", "({0}.pair).y"),
        *(
            "substring({text} FROM 1 FOR 2)",
            "substr({text}, 2, 0)",
            "left({text}, 1)",
            "left({text}, -1)",
            "({text})::text",
        ),
        *(
            "lower({text})",
            "upper({text})",
            "trim({text})",
            "replace({text}, 'a', '')",
            "({integer})::text",
            "({text})::varchar(1)",
        ),
    ],
    "time": [
        *("({time})::date", "({0}.d + 1)", "({0}.dt + interval '1 day')", "({0}.ntz - interval '1 month')"),
        *(f"date_trunc('{unit}', {{0}}.{c})" for unit in ("month", "day", "hour") for c in ("dt", "wall", "ts", "ntz")),
    ],
    "boolean": [
        *(
            "({integer} = ANY ({0}.list))",
            "({integer} <> ALL ({0}.list))",
            "({0}.list @> '{{1}}')",
            "starts_with({text}, 'a')",
        ),
        *(
            "({0}.pair IS NULL)",
            "({0}.pair IS NOT NULL)",
            "({0}.list IS NULL)",
            "({text} ~ '^a')",
            "({text} ILIKE 'a%')",
        ),
        *(f"({{boolean}} IS {test})" for test in ("TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "UNKNOWN")),
    ],
    "bytea": ["({bytea} || {bytea})"],
}


class Expressions:
    """Makes the expressions of one query.

    A `plain` query keeps to what can mostly be sent, so that its joins and subqueries are sent too. `may_overflow` says
    that it does arithmetic on extreme values, which are left out while `tame` is set. While `keyed` is set, equal
    values print alike, as they must where PostgreSQL may keep any one of them.
    """

    def __init__(self, chance, literals):
        self.chance = chance
        self.literals = literals
        self.extreme_arithmetic = chance.random() < 0.1
        self.plain = chance.random() < 0.5
        self.may_overflow = False
        self.keyed = False
        self.tame = False

    def pick(self, *weighted):
        """Call one of the functions in (weight, function) pairs."""
        weights, makers = zip(*weighted, strict=True)
        return self.chance.choices(makers, weights)[0]()

    def family(self):
        return self.chance.choice(PLAIN_FAMILIES if self.plain else FAMILIES)

    def any_column(self, family):
        usable = [c for c in COLUMNS + KEYS if c.family == family and not (self.tame and c.extreme)]
        if self.plain:
            return self.chance.choice([c for c in usable if c.name in PLAIN_COLUMNS])
        return self.chance.choice(usable + [c for c in usable if "_as_" not in c.name] * 2)

    def column(self, family, sources):
        return f"{self.chance.choice(sources)}.{self.any_column(family).name}"

    def constant(self, family, column=None):
        """Often a value of `column`; now and then a parameter."""
        if self.tame:
            return self.chance.choice(["1", "2", "(-3)"] + ["0.5", "1.25"] * (family == "numeric"))
        held = self.literals[(column or self.any_column(family)).name]
        text = self.chance.choice(held if self.plain or self.chance.random() < 0.7 else NEAR_MISSES[family])
        text += "::text" * (family == "text" and text.endswith("'") and column is None)
        return f"(SELECT {text})" if self.chance.random() < 0.08 else f"({text})"

    def value(self, family, sources, depth=2):
        if depth <= 0:
            return self.column(family, sources)
        if family == "boolean":
            return self.condition(sources, depth - 1)
        numbers = family in ("integer", "numeric")
        # CASE keeps each branch's own scale or padding.
        mixes = not (self.keyed and family in ("numeric", "text"))
        return self.pick(
            (6, lambda: self.column(family, sources)),
            (2 * (not self.tame and not self.plain), lambda: self.function(family, sources, depth)),
            (3 * numbers, lambda: self.arithmetic(family, sources, depth)),
            (2 * mixes, lambda: self.choice(family, sources, depth)),
        )

    def operand(self, family, sources, depth):
        if self.chance.random() < 0.35 and (not self.tame or family in ("integer", "numeric")):
            return self.constant(family)
        return self.value(family, sources, depth)

    def function(self, family, sources, depth):
        template = self.chance.choice(TEMPLATES[family])
        operands = {name: self.value(name, sources, depth - 1) for name in TEMPLATES if f"{{{name}}}" in template}
        return template.format(self.chance.choice(sources), **operands)

    def arithmetic(self, family, sources, depth):
        was_tame, self.tame = self.tame, not self.extreme_arithmetic
        self.may_overflow |= self.extreme_arithmetic
        left = self.value(family, sources, depth - 1)
        right = self.operand(self.chance.choice([family, family, "integer"]), sources, depth - 1)
        self.tame = was_tame
        template = self.chance.choice(["({} + {})", "({} - {})", "({} * {})", "({1} - {0})", "(- {})", "abs({})"])
        return template.format(left, right)

    def choice(self, family, sources, depth):
        first, second = self.value(family, sources, depth - 1), self.operand(family, sources, depth - 1)
        was_tame, self.tame = self.tame, False
        test = self.condition(sources, depth - 1)
        self.tame = was_tame
        return self.chance.choice(
            [
                f"CASE WHEN {test} THEN {first} ELSE {second} END",
                f"CASE WHEN {test} THEN {first} END",
                f"CASE {sources[0]}.n WHEN 1 THEN {second} WHEN 2 THEN {first} END",
                f"coalesce({first}, {second})",
                f"nullif({first}, {second})",
                f"greatest({first}, {second})",
            ]
        )

    def column_test(self, sources):
        """A column against constants, which is what most real conditions are."""
        column = self.any_column(self.family())
        subject = f"{self.chance.choice(sources)}.{column.name}"
        items = [self.constant(column.family, column) for _ in range(self.chance.randint(2, 4))]
        listed, negation = ", ".join(items), self.chance.choice(["", "", "NOT "])
        comparison = self.chance.choice(COMPARISONS)
        return self.chance.choice(
            [
                *[f"{subject} {comparison} {items[0]}"] * 4,
                f"{items[0]} {comparison} {subject}",
                f"{subject} {negation}BETWEEN {items[0]} AND {items[1]}",
                *[f"{subject} {negation}IN ({listed})"] * 2,
                f"{subject} {self.chance.choice(['= ANY', '<> ALL', '< ANY', '>= ALL'])} (ARRAY[{listed}])",
                f"{subject} = ANY (ARRAY(SELECT {column.name} FROM local.b WHERE id < {len(items) * 2 - 4}))",
                f"{subject} IS {negation}NULL",
            ]
        )

    def comparison(self, sources, depth):
        family = self.family()
        numbers = ("integer", "numeric", "float")
        other = self.chance.choice(numbers) if family in numbers and self.chance.random() < 0.2 else family
        left, right = self.value(family, sources, depth), self.operand(other, sources, depth)
        return f"{left} {self.chance.choice(COMPARISONS)} {right}"

    def like(self, sources, depth):
        operator = self.chance.choice(["LIKE", "NOT LIKE"])
        return f"{self.value('text', sources, depth)} {operator} '{self.chance.choice(PATTERNS)}'"

    def condition(self, sources, depth=2):
        def joined(word):
            return f"{self.condition(sources, depth - 1)} {word} {self.condition(sources, depth - 1)}"

        deeper = depth > 0
        text = self.pick(
            (8, lambda: self.column_test(sources)),
            (4, lambda: self.comparison(sources, depth)),
            (2, lambda: self.like(sources, depth - 1)),
            (2 * (deeper and not self.plain), lambda: self.function("boolean", sources, depth)),
            (2 * deeper, lambda: joined("AND")),
            (2 * deeper, lambda: joined("OR")),
            (2 * deeper, lambda: f"NOT {self.condition(sources, depth - 1)}"),
        )
        return f"({text})"

    def key(self, family, sources):
        """Something to group, sort or take the least of."""
        was_keyed, self.keyed = self.keyed, True
        text = self.value(family, sources, self.chance.choice([0, 0, 1]))
        self.keyed = was_keyed
        return text

    def aggregate(self, sources, family=None):
        """Never a sum of floats, whose last digits depend on the order of the rows."""
        family = family or self.family().replace("bytea", "text")
        distinct = self.chance.choice(["", "", "", "DISTINCT "])
        exact = family in ("integer", "numeric")

        def total():
            name = self.chance.choice(["sum", "sum", "avg"])
            return f"{name}({distinct}{self.key(family, sources) if distinct else self.value(family, sources)})"

        extreme = self.chance.choice(["bool_and", "bool_or"] if family == "boolean" else ["min", "max"])
        call = self.pick(
            (2 * exact, lambda: "count(*)"),
            (2 * exact, lambda: f"count({distinct}{self.value(self.family(), sources, 1)})"),
            (5 * exact, total),
            (2, lambda: f"{extreme}({self.key(family, sources)})"),
        )
        return call + (f" FILTER (WHERE {self.condition(sources, 0)})" if self.chance.random() < 0.15 else "")
