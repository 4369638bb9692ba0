"""Reads one statement: sqlglot's grammar for queries, and word-by-word steps for the rest."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn, TypeVar

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from emulator.datatypes import DataType, parse_type
from emulator.sql.failures import syntax_error
from emulator.sql.lexer import split_statements

T = TypeVar("T")
Name = tuple[str, ...]
"""The parts of a dotted name, in lower case."""

# sqlglot takes some twenty frames for each bracket, so Python's default would allow only about forty.
sys.setrecursionlimit(10_000)

_TYPED_LITERALS = {"DATE", "DATETIME", "TIMESTAMP", "TIMESTAMP_NTZ", "JSON"}
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.HEX_STRING)


class TypedLiteral(exp.Expression):
    """`DATE'2027-01-01'` and its kin, or `INTERVAL '3' DAY`, whose kind is its unit."""

    arg_types: ClassVar = {"this": True, "kind": True}


class Reader(Parser):
    """A position in a statement. Every function call but CAST and EXTRACT is `exp.Anonymous`."""

    FUNCTIONS: ClassVar = {}
    ARRAY_CONSTRUCTORS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {
        "CAST": lambda self: self._cast(),
        "EXTRACT": Parser.FUNCTION_PARSERS["EXTRACT"],
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {"CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    JOINS_HAVE_EQUAL_PRECEDENCE = True
    VALUES_FOLLOWED_BY_PAREN = False

    def __init__(self, text: str, tokens: list[Token]) -> None:
        super().__init__(dialect="hive")
        self.sql = text
        self._chunks = [tokens]
        self._advance_chunk()

    def fail(self) -> NoReturn:
        """Refuse the next token."""
        token = self._curr or self._prev
        found = f"invalid token '{token.text}'" if self._curr else "unexpected end of statement"
        raise syntax_error(found, token.line, token.col)

    @contextmanager
    def whole(self) -> Iterator[None]:
        """Expect the block to read all of the statement."""
        try:
            yield
        except ParseError:
            self.fail()
        except RecursionError:
            raise syntax_error("the statement is nested too deeply") from None
        if self._curr:
            self.fail()

    def at(self, words: str) -> bool:
        """Whether these keywords or symbols, which are in upper case, come next."""
        wanted = words.split()
        ahead = self._tokens[self._index : self._index + len(wanted)]
        return [t.text.upper() for t in ahead if t.token_type not in _QUOTED] == wanted

    def accept(self, words: str) -> bool:
        """Pass these words if they come next."""
        found = self.at(words)
        if found:
            self._advance(len(words.split()))
        return found

    def expect(self, words: str) -> None:
        """Pass these words."""
        if not self.accept(words):
            self.fail()

    def choose(self, options: dict[str, T]) -> T | None:
        """Pass the first of the keys that comes next, and give its value."""
        return next((value for words, value in options.items() if self.accept(words)), None)

    def required(self, found: T | None) -> T:
        """Fail if a step found nothing."""
        return self.fail() if found is None else found

    def take(self, *kinds: TokenType) -> str:
        """The text of the next token, which must be of one of these kinds."""
        return self._prev.text if self._match_set(kinds) else self.fail()

    def at_name(self) -> bool:
        """Whether a name that is no keyword comes next."""
        return self._curr.token_type in (TokenType.VAR, TokenType.IDENTIFIER)

    def name(self) -> str:
        """An identifier."""
        return self.take(TokenType.IDENTIFIER, *self.ID_VAR_TOKENS).lower()

    def dotted_name(self) -> Name:
        """The name of a table or schema."""
        return tuple(self.separated(self.name, "."))

    def string(self) -> str:
        """A string literal."""
        return self.take(TokenType.STRING)

    def constant_text(self) -> str:
        """A string, or a number's digits."""
        if self._curr.token_type == TokenType.NUMBER:
            return self.take(TokenType.NUMBER).rstrip("YSLysl")
        return self.string()

    def integer(self) -> int:
        """An unsigned integer."""
        return int(self.take(TokenType.NUMBER)) if self._curr.text.isdigit() else self.fail()

    def separated(self, step: Callable[[], T], separator: str = ",") -> list[T]:
        """One or more of something."""
        items = [step()]
        while self.accept(separator):
            items.append(step())
        return items

    def bracketed(self, step: Callable[[], T]) -> list[T]:
        """A list in parentheses."""
        self.expect("(")
        items = self.separated(step)
        self.expect(")")
        return items

    def with_source(self, step: Callable[[], T]) -> tuple[T, str]:
        """What a step reads, and the text that it covers."""
        start = self._curr.start
        return step(), self.sql[start : self._prev.end + 1]

    def rest(self) -> str:
        """The text up to the end of the statement."""
        return self.with_source(lambda: self._advance(len(self._tokens) - self._index))[1]

    def data_type(self) -> DataType:
        """A type."""
        words, depth = [self.name()], 0
        while depth or self.at("<") or self.at("("):
            if not self._curr:
                self.fail()
            depth += (self.at("<") or self.at("(")) - (self.at(">") or self.at(")"))
            words.append(self.sql[self._curr.start : self._curr.end + 1])
            self._advance()
        return parse_type(" ".join(words))

    def value(self) -> exp.Expr:
        """An expression."""
        return self.required(self._parse_disjunction())

    def operand(self) -> exp.Expr:
        """An expression that stops short of any comparison, and so of NOT NULL."""
        return self.required(self._parse_bitwise())

    def query(self) -> exp.Expr:
        """A query."""
        found = self._parse_set_operations(self._parse_select(table=True))
        return self.required(self._parse_query_modifiers(found))

    def with_clause(self) -> exp.Expr | None:
        """WITH and its queries, or nothing."""
        return self._parse_with()

    def _cast(self) -> exp.Expr:
        operand = self.value()
        self.expect("AS")
        target = self.data_type()
        return exp.Cast(this=operand, to=exp.Var(this=str(target))) if self.at(")") else self.fail()

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        if self._curr.token_type == TokenType.VAR:
            word, following = self._curr.text.upper(), self._next.token_type
            if word in _TYPED_LITERALS and following == TokenType.STRING:
                kind = self.name()
                return TypedLiteral(this=self.string(), kind=kind)
            if word == "INTERVAL" and following in (TokenType.STRING, TokenType.NUMBER):
                self._advance()
                amount, kind = self.take(following), self.name().removesuffix("s")
                if self.accept("TO"):
                    kind += " to " + self.name()
                return TypedLiteral(this=amount, kind=kind)
        return super()._parse_type(*args, **kwargs)


def reread(text: str, step: Callable[[Reader], T]) -> T:
    """Parse text that the catalog keeps: a view's query or a column's default."""
    reader = Reader(text, split_statements(text)[0])
    with reader.whole():
        return step(reader)
