"""MaxCompute's type grammar, and the Arrow form in which each type is stored without loss.

| Type | Stored as |
|---|---|
| BOOLEAN, integers, FLOAT, DOUBLE, BINARY, DATE | the Arrow type of that name |
| STRING, VARCHAR, CHAR, JSON | string (see `text_from_bytes`); CHAR is not padded |
| DECIMAL(p,s) | decimal128(p,s) |
| DECIMAL without a precision, which is (54,18) | string: plain digits with exactly 18 decimals |
| DATETIME | timestamp[ms], without a zone, in UTC |
| TIMESTAMP, TIMESTAMP_NTZ, INTERVAL_DAY_TIME | decimal128(28,9): seconds, which sort and compare |
| INTERVAL_YEAR_MONTH | int64: months |
| ARRAY, MAP, STRUCT | list, map, struct |
| any other name | binary; only NULL can be read or written |
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import pyarrow as pa

from emulator.errors import ServiceError

MAX_NESTING = 20
LEGACY_DECIMAL = (54, 18)
SECONDS = pa.decimal128(28, 9)

_SCALAR_STORAGE = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "varchar": pa.string(),
    "char": pa.string(),
    "json": pa.string(),
    "decimal": pa.string(),
    "date": pa.date32(),
    "datetime": pa.timestamp("ms"),
    "timestamp": SECONDS,
    "timestamp_ntz": SECONDS,
    "interval_day_time": SECONDS,
    "interval_year_month": pa.int64(),
}
_TOKEN = re.compile(r"`(?:[^`]|``)*`|[<>(),:]|[^\s<>(),:`]+")


@dataclass(frozen=True)
class DataType:
    """A type: `params` are those in parentheses, `children` those in angle brackets, `fields` a struct's names."""

    name: str
    params: tuple[int, ...] = ()
    children: tuple["DataType", ...] = ()
    fields: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.name == "struct":
            members = (f"{_quote(name)}:{child}" for name, child in zip(self.fields, self.children, strict=True))
            return f"struct<{','.join(members)}>"
        if self.name in ("array", "map"):
            return f"{self.name}<{','.join(map(str, self.children))}>"
        arguments = ",".join(map(str, self.children + self.params))
        return f"{self.name}({arguments})" if arguments else self.name

    @cached_property
    def arrow(self) -> pa.DataType:
        """The stored form."""
        inner = [child.arrow for child in self.children]
        if self.name == "array":
            return pa.list_(inner[0])
        if self.name == "map":
            return pa.map_(*inner)
        if self.name == "struct":
            return pa.struct(list(zip(self.fields, inner, strict=True)))
        if self.name == "decimal" and self.params:
            return pa.decimal128(*self.params)
        return _SCALAR_STORAGE.get(self.name, pa.binary())


def _quote(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else "`" + name.replace("`", "``") + "`"


def _unquote(token: str) -> str:
    return token[1:-1].replace("``", "`") if token.startswith("`") else token


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _TOKEN.findall(text)[::-1]

    def error(self) -> ServiceError:
        return ServiceError("InvalidParameter", f"ODPS-0130071:Semantic analysis exception - invalid type {self.text}")

    def take(self, *expected: str) -> str:
        if not self.tokens or (expected and self.tokens[-1] not in expected):
            raise self.error()
        return str(self.tokens.pop())

    def accept(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.take())

    def members(self, named: bool, depth: int) -> tuple[tuple[DataType, ...], tuple[str, ...]]:
        children: list[DataType] = []
        fields = []
        while not children or self.accept(","):
            if named:
                fields.append(_unquote(self.take()).lower())
                self.accept(":")
            children.append(self.type(depth))
        return tuple(children), tuple(fields)

    def type(self, depth: int) -> DataType:
        name = self.take().lower()
        if name in ("array", "map", "struct"):
            if depth >= MAX_NESTING:
                raise self.error()
            self.take("<")
            children, fields = self.members(name == "struct", depth + 1)
            self.take(">")
            return DataType(name, (), children, fields)
        words = []
        if self.accept("("):
            words.append(self.take())
            while self.take(",", ")") == ",":
                words.append(self.take())
        params = tuple(int(word) for word in words if word.isdigit())
        if name == "decimal" and len(params) == 1:
            params += (0,)
        return DataType(name, params, tuple(DataType(word.lower()) for word in words if not word.isdigit()))


@cache
def parse_type(text: str) -> DataType:
    """Parse `map<string,decimal(10,2)>` and the like."""
    parser = _Parser(text)
    parsed = parser.type(0)
    if parser.tokens:
        raise parser.error()
    return parsed


def parse_fields(text: str) -> list[tuple[str, DataType]]:
    """Parse `id bigint, tags array<string>`."""
    if not text.strip():
        return []
    parser = _Parser(text)
    children, fields = parser.members(True, 0)
    if parser.tokens:
        raise parser.error()
    return list(zip(fields, children, strict=True))


# A STRING may hold any bytes, but Arrow and DuckDB insist on UTF-8. A stray byte is therefore
# stored as a private-use character, U+10F780 to U+10F7FF, and a real character of that range as its
# four stray bytes.
_STRAY_BASE = 0x10F700
STRAY_PREFIX = b"\xf4\x8f"
_STRAY_OR_RESERVED = re.compile("[\udc80-\udcff\U0010f780-\U0010f7ff]")
_STRAY_TO_SURROGATE = {_STRAY_BASE + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


def _escape(match: re.Match[str]) -> str:
    return "".join(chr(_STRAY_BASE + byte) for byte in match[0].encode("utf-8", "surrogateescape"))


def text_from_bytes(raw: bytes) -> str:
    """The stored form of a STRING's bytes."""
    if raw.isascii():
        return raw.decode()
    return _STRAY_OR_RESERVED.sub(_escape, raw.decode("utf-8", "surrogateescape"))


def bytes_from_text(text: str) -> bytes:
    """The inverse of `text_from_bytes`."""
    return text.translate(_STRAY_TO_SURROGATE).encode("utf-8", "surrogateescape")
