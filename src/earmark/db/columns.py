"""Column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Text,
    TypeDecorator,
    func,
    literal_column,
)
from sqlalchemy.dialects.postgresql import JSONB, TSVECTOR
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from earmark.domain.raw import RawFormat
from earmark.domain.serializing import storable

Document = JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")


class Raw(TypeDecorator[RawFormat]):
    """The format of headerless audio, stored as CODEC:RATE."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: RawFormat | None, dialect: Dialect) -> str | None:
        return str(value) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> RawFormat | None:
        return RawFormat.parse(value) if value else None


class CleanText(TypeDecorator[str]):
    """Text that is made storable, whether it is written or searched for."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> Any:
        return storable(value)


class Money(TypeDecorator[Decimal]):
    """An exact decimal, kept as text because SQLite has only binary fractions."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Decimal | str | None, dialect: Dialect) -> str | None:
        return None if value is None else format(Decimal(value), "f")

    def process_result_value(self, value: str | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no time zone, so it is added when a value is read."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Seconds(TypeDecorator[float]):
    """A length of audio, kept as whole milliseconds so that sums are exact."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> int | None:
        return None if value is None else round(value * 1000)

    def process_result_value(self, value: int | Decimal | None, dialect: Dialect) -> float | None:
        return None if value is None else int(value) / 1000


class has_only_keys(FunctionElement[bool]):
    """Whether a JSON object has no other keys. The keys must be literal columns in quotes."""

    inherit_cache = True


@compiles(has_only_keys)
def _compile_has_only_keys(call: has_only_keys, compiler: SQLCompiler, **options: Any) -> str:
    document, *keys = (compiler.process(clause, **options) for clause in call.clauses)
    if compiler.dialect.name == "sqlite":
        paths = ", ".join(f"'$.' || {key}" for key in keys)
        return f"json_remove({document}, {paths}) = '{{}}'"
    return f"{document} - ARRAY[{', '.join(keys)}] = '{{}}'"


class _TsVector(TypeDecorator[str]):
    impl = TSVECTOR
    cache_ok = True

    def bind_expression(self, value: Any) -> Any:
        return func.to_tsvector(literal_column("'simple'"), value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str:
        """Turn `'a':2 'b':1,3` back into `b a b`."""
        entries = (entry.rpartition(":") for entry in (value or "").split())
        placed = [(int(at), word) for word, _, places in entries for at in places.split(",")]
        return " ".join(word.strip("'") for _, word in sorted(placed))


Terms = Text().with_variant(_TsVector(), "postgresql")
"""A full-text column, which is written and read as a string of words separated by spaces."""
