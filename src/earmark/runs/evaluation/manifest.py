"""Reference sets: JSON Lines, with one recording and what is said in it on each line."""

import json
from dataclasses import dataclass
from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.runs.evaluation.scoring import primary_language

FILE_NAME = "manifest.jsonl"
_EXAMPLE = '{"audio": "call.wav", "text": "what is said", "language": "en"}'


@dataclass(frozen=True)
class Reference:
    """A recording without `text` is timed but not scored."""

    audio: Path
    text: str | None
    language: str | None


def read_manifest(path: Path) -> list[Reference]:
    """Read a manifest, or the one that a folder holds. Audio paths are relative to it."""
    if path.is_dir():
        path /= FILE_NAME
    references = []
    for number, line in enumerate(_read(path).split("\n"), start=1):
        if line.strip():
            try:
                references.append(_reference(line.strip(), path.parent))
            except (OSError, ValueError) as error:
                raise _invalid(f"{path}, line {number}: {error}") from error
    if not references:
        raise _invalid(f"{path} lists no recordings. Each line should be like {_EXAMPLE}")
    return references


def _invalid(message: str) -> InvalidRequest:
    return InvalidRequest(message, code="invalid_manifest")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _invalid(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise _invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _reference(line: str, folder: Path) -> Reference:
    fields = _fields(line)
    for name in ("audio", "text"):
        if name not in fields:
            raise ValueError(f'"{name}" is missing. Each line should be like {_EXAMPLE}')
    audio, text, language = (_string(fields, name) for name in ("audio", "text", "language"))
    if not audio:
        raise ValueError('"audio" is empty.')
    if not (folder / audio).is_file():
        raise ValueError(f"there is no file {str(folder / audio)!r}.")
    return Reference(folder / audio, text, _language(language))


def _fields(line: str) -> dict[str, object]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not JSON ({error.msg}, column {error.colno}). Each line should be like {_EXAMPLE}"
        ) from error
    if not isinstance(fields, dict):
        raise ValueError(f"not a JSON object. Each line should be like {_EXAMPLE}")
    return {name.strip().lower(): value for name, value in fields.items()}


def _string(fields: dict[str, object], name: str) -> str | None:
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value
    raise ValueError(f'"{name}" must be a string in quotes, not {json.dumps(value)[:40]}.')


def _language(tag: str | None) -> str | None:
    code = primary_language(tag or "")
    # "English" or "eng" would silently be scored by the rules for other languages.
    if code and len(code) != 2 and code not in ("haw", "yue"):
        raise ValueError(f'"language" must be a two-letter code such as "en", not {tag!r}.')
    return code or None
