"""The value of one metadata key in SQL, spelled as a filter spells it."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    FromClause,
    Numeric,
    Text,
    case,
    cast,
    func,
    literal,
    null,
    or_,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from earmark.db.calls.digests import labels_of
from earmark.db.columns import CleanText
from earmark.db.schema import calls
from earmark.domain.serializing import storable

# All that `str.strip` removes. A filter refuses a value that holds nothing else.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def value_of(metadata: ColumnElement[Any], key: str) -> ColumnElement[str]:
    """The same as `domain.calls.filter_value`: null unless a filter can name the value."""
    key = storable(key)
    return _by_dialect(_in_sqlite(metadata, key), _in_postgresql(metadata, key))


def has_value(labels: FromClause, key: str, values: Sequence[str]) -> ColumnElement[bool]:
    """Tell whether a row of `call_labels` stands for one of a key's values."""
    plain: list[str] = []
    respelled = []
    for text in values:
        if (number := _respelled_float(text)) is None:
            plain += labels_of({key: text})
            continue
        # A label has the spelling that was sent, and the call shows the one that was stored.
        call = calls.alias()
        shows_it = select(call.c.id).where(
            call.c.id == labels.c.call, value_of(call.c.metadata, key) == text
        )
        either = [*labels_of({key: text}), *labels_of({key: number})]
        respelled.append(labels.c.label.in_(either) & shows_it.correlate(labels).exists())
    # PostgreSQL reads an index in its order only for an equality.
    is_listed = labels.c.label == plain[0] if len(plain) == 1 else labels.c.label.in_(plain)
    return or_(is_listed, *respelled) if plain else or_(*respelled)


def _respelled_float(text: str) -> float | None:
    """Return the float that JSONB turns into this text: -0.0 into 0.0, and 1e+16 into digits."""
    if text == "0.0":
        return -0.0
    is_long = re.fullmatch("-?[1-9][0-9]{16,}", text)
    return float(text) if is_long and Decimal(repr(float(text))) == Decimal(text) else None


def _in_sqlite(metadata: ColumnElement[Any], key: str) -> ColumnElement[Any]:
    quoted = json.dumps(key, ensure_ascii=False)
    if "\\" in quoted:  # SQLite's paths have no escapes.
        return func.filter_value(metadata, key)
    path = f"$.{quoted}"
    # Two paths give an array, in which numbers keep their spelling: [1.0,1.0].
    twice = func.json_extract(metadata, path, path)
    number = func.substr(twice, 2, func.instr(twice, ",") - 2)
    texts = {"text": _unless_blank(func.json_extract(metadata, path))}
    others = {"integer": number, "real": number, "true": "true", "false": "false"}
    return case(texts | others, value=func.json_type(metadata, path))


def _in_postgresql(metadata: ColumnElement[Any], key: str) -> ColumnElement[Any]:
    name = cast(literal(key, CleanText), Text)
    text = metadata.op("->>", return_type=Text)(name)
    # JSONB writes 1e-05 as 0.00001.
    is_tiny = text.like("0.0000%") | text.like("-0.0000%")
    number = case((is_tiny, cast(cast(cast(text, Numeric), Double), Text)), else_=text)
    kinds = {"string": _unless_blank(text), "number": number, "boolean": text}
    return case(kinds, value=func.jsonb_typeof(metadata.op("->")(name)))


def _unless_blank(text: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((func.ltrim(text, _SPACES) == "", null()), else_=text)


class _by_dialect(FunctionElement[str]):
    """The first argument on SQLite, and the second on PostgreSQL."""

    type = Text()
    inherit_cache = True


@compiles(_by_dialect)
def _compile_by_dialect(call: _by_dialect, compiler: SQLCompiler, **options: Any) -> str:
    embedded, served = call.clauses
    return compiler.process(embedded if compiler.dialect.name == "sqlite" else served, **options)
