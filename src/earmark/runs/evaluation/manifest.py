"""Reference sets: JSON Lines, with one recording and what is said in it on each line."""

import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.domain.errors import InvalidRequest
from earmark.exports.rttm import Turn
from earmark.runs.evaluation.scoring import primary_language
from earmark.runs.evaluation.turns import listed_turns, rttm_turns

log = logging.getLogger(__name__)

FILE_NAME = "manifest.jsonl"
_EXAMPLE = '{"audio": "call.wav", "text": "what is said", "language": "en"}'


@dataclass(frozen=True)
class Reference:
    """A recording without `text` has no error rate, and one without `turns` has no DER."""

    audio: Path
    text: str | None
    language: str | None
    turns: tuple[Turn, ...] | None = None


def read_manifest(path: Path, *, needs_turns: bool = False) -> list[Reference]:
    """Read a manifest, or the one that a folder holds. Paths are relative to it.

    Turns that cannot be read are an error only with `needs_turns`, since a manifest for word
    error rates may use that name for something else.
    """
    if path.is_dir():
        path /= FILE_NAME
    references, unread = [], []
    for number, line in enumerate(_read(path).split("\n"), start=1):
        if line.strip():
            try:
                fields = _fields(line.strip())
                reference = _reference(fields, path.parent)
            except (OSError, ValueError) as error:
                raise _invalid(f"{path}, line {number}: {error}") from error
            try:
                reference = replace(reference, turns=_turns(fields, path.parent, reference.audio))
            except (OSError, ValueError) as error:
                unread.append(f"{path}, line {number}: {error}")
            references.append(reference)
    if unread and needs_turns:
        raise _invalid(unread[0])
    if unread:
        message = "Speakers are not scored where the turns cannot be read. The first: %s"
        log.warning(message, unread[0], extra={"advice": True})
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


def _reference(fields: dict[str, object], folder: Path) -> Reference:
    for name in ("audio", "text"):
        if name not in fields:
            raise ValueError(f'"{name}" is missing. Each line should be like {_EXAMPLE}')
    audio, text, language = (_string(fields, name) for name in ("audio", "text", "language"))
    if not audio:
        raise ValueError('"audio" is empty.')
    if not (folder / audio).is_file():
        raise ValueError(f"there is no file {str(folder / audio)!r}.")
    return Reference(folder / audio, text, _language(language))


def _turns(fields: dict[str, object], folder: Path, audio: Path) -> tuple[Turn, ...] | None:
    if fields.get("turns") is not None:
        return listed_turns(fields["turns"])
    if named := _string(fields, "rttm"):
        if not (folder / named).is_file():
            raise ValueError(f"there is no file {str(folder / named)!r}.")
        return rttm_turns(folder / named, audio)
    beside = audio.with_suffix(".rttm")
    return rttm_turns(beside, audio) if beside.is_file() else None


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
