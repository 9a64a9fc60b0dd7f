"""JSON, TXT, SRT, VTT and RTTM: pure functions of a stored transcript."""

import json

from earmark.domain.errors import InvalidRequest
from earmark.domain.transcript import Transcript
from earmark.exports.rttm import to_rttm
from earmark.exports.subtitles import to_srt, to_vtt
from earmark.exports.text import to_txt

MEDIA_TYPES = {
    "json": "application/json",
    "txt": "text/plain; charset=utf-8",
    "srt": "application/x-subrip; charset=utf-8",
    "vtt": "text/vtt; charset=utf-8",
    "rttm": "text/plain; charset=utf-8",
}
FORMATS = tuple(MEDIA_TYPES)
DEFAULT_FORMATS = ("json", "txt", "srt", "vtt")


def _to_json(transcript: Transcript) -> str:
    return json.dumps(transcript.to_json(), ensure_ascii=False, indent=2) + "\n"


_RENDERERS = {"json": _to_json, "txt": to_txt, "srt": to_srt, "vtt": to_vtt}


def render(transcript: Transcript, format: str, name: str = "") -> str:
    """Return the whole content of a file in one of `FORMATS`, to be written as UTF-8.

    `name` is the recording's id in RTTM. Without it, the job's id is used.
    """
    if format == "rttm":
        return to_rttm(transcript, name)
    if format not in _RENDERERS:
        raise InvalidRequest(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    return _RENDERERS[format](transcript)
