"""SubRip and WebVTT files, in which nothing that was said can act as markup."""

import html
import re
from collections.abc import Sequence

from earmark.domain.transcript import Transcript
from earmark.exports.cues import Cue, cues

# Lenient parsers take any line with two timestamps for the start of a cue.
_TIMESTAMP_COLON = r"(?<=\d):(?=\d{1,2}[.,]\d)"
_VTT_SYNTAX = re.compile(_TIMESTAMP_COLON)
# SubRip has no escapes, and players read HTML tags, entities and SubStation codes in it.
_SRT_SYNTAX = re.compile(rf"[<{{}}\\]|(?<=--)>|&(?=#?\w+;)|{_TIMESTAMP_COLON}")
_FULL_WIDTH_OFFSET = ord("＜") - ord("<")
_WORD_JOINER = "\u2060"


def to_srt(transcript: Transcript) -> str:
    found = cues(transcript, labelled=True, escape=lambda text: _SRT_SYNTAX.sub(_full_width, text))
    # Parsers know SubRip by its first cue, so they refuse a file that has none.
    found = found or [Cue(start=0, end=1, lines=(), speaker="", channel=None)]
    return _blocks(found, ["\n".join(cue.lines) for cue in found], decimal=",")


def to_vtt(transcript: Transcript) -> str:
    found = cues(transcript, labelled=False, escape=lambda text: _VTT_SYNTAX.sub(_full_width, text))
    return "WEBVTT\n\n" + _blocks(found, [_vtt_payload(cue) for cue in found], decimal=".")


def _full_width(match: re.Match[str]) -> str:
    return chr(ord(match[0]) + _FULL_WIDTH_OFFSET)


def _vtt_payload(cue: Cue) -> str:
    voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
    return voice + html.escape("\n".join(cue.lines), quote=False)


def _blocks(found: Sequence[Cue], payloads: Sequence[str], decimal: str) -> str:
    blocks = [
        f"{number}\n{_clock(cue.start, decimal)} --> {_clock(cue.end, decimal)}\n{payload}"
        for number, (cue, payload) in enumerate(zip(found, payloads, strict=True), start=1)
    ]
    # A bare number on the file's last line would be dropped as the next cue's index.
    if blocks and blocks[-1].rpartition("\n")[2].isdecimal():
        blocks[-1] += _WORD_JOINER
    return "".join(f"{block}\n\n" for block in blocks)


def _clock(milliseconds: int, decimal: str) -> str:
    seconds, milliseconds = divmod(milliseconds, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}{decimal}{milliseconds:03}"
