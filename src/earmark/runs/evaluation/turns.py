"""Reading who speaks when in a reference: a manifest's `turns`, or an RTTM file."""

import json
import math
from pathlib import Path

from earmark.exports.rttm import Turn, field

_EXAMPLE = '{"speaker": "agent", "start": 0.5, "end": 2.25}'


def listed_turns(listed: object) -> tuple[Turn, ...]:
    if not isinstance(listed, list):
        raise ValueError(f'"turns" must be a list, each like {_EXAMPLE}')
    turns = []
    for number, entry in enumerate(listed, start=1):
        try:
            turns.append(_listed_turn(entry))
        except ValueError as error:
            raise ValueError(f"turn {number}: {error} Each should be like {_EXAMPLE}") from error
    return tuple(turns)


def rttm_turns(path: Path, audio: Path) -> tuple[Turn, ...]:
    """Read a recording's turns. In an RTTM of several files, its id is its name or its stem."""
    files: dict[str, list[Turn]] = {}
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    for number, line in enumerate(lines, start=1):
        try:
            match line.split():
                case [kind, file, _, start, seconds, _, _, speaker, *rest] if (
                    kind.upper() == "SPEAKER" and len(rest) <= 2
                ):
                    begins = _seconds("start", start)
                    turn = Turn(begins, begins + _seconds("duration", seconds), speaker)
                    files.setdefault(file, []).append(turn)
                case [kind, *_] if kind.upper() == "SPEAKER":
                    raise ValueError("it should have 10 fields, with no space inside a name.")
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from error
    if not files and any(line.strip() and not line.startswith(";;") for line in lines):
        raise ValueError(f"{path} has no SPEAKER lines.")
    if len(files) <= 1 and (path.stem == audio.stem or not files):
        return tuple(next(iter(files.values()), ()))
    for id in (field(audio.name), field(audio.stem)):
        if id in files:
            return tuple(files[id])
    raise ValueError(f"{path} has no turns whose file id is {field(audio.stem)!r}.")


def _listed_turn(entry: object) -> Turn:
    if not isinstance(entry, dict):
        raise ValueError("not a JSON object.")
    fields = {name.strip().lower(): value for name, value in entry.items()}
    start, end = (_seconds(name, fields.get(name)) for name in ("start", "end"))
    if end < start:
        raise ValueError(f"it ends at {end} s, before its start.")
    speaker = fields.get("speaker")
    if not isinstance(speaker, str | int) or not str(speaker).strip():
        raise ValueError('"speaker" must be a name or a number.')
    return Turn(start, end, str(speaker).strip())


def _seconds(name: str, value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ValueError(f'"{name}" must be a number of seconds, not {json.dumps(value)[:40]}.')
    return seconds
