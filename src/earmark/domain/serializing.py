"""Making values safe to store and to write as JSON."""

import dataclasses
import math
import re
from datetime import datetime
from typing import Any

# PostgreSQL refuses NUL, and UTF-8 has no surrogates, which stand for bad bytes in file names.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any) -> Any:
    """Text or JSON that both databases take: U+FFFD for bad characters, and null for NaN."""
    match value:
        case str():
            return _UNSTORABLE.sub("\ufffd", value)
        case float() if not math.isfinite(value):
            return None
        case dict():
            return {storable(key): storable(item) for key, item in value.items()}
        case list() | tuple():
            return [storable(item) for item in value]
    return value


def json_default(value: object) -> object:
    """Convert what `json.dumps` cannot write by itself."""
    if dataclasses.is_dataclass(value):
        return vars(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)
