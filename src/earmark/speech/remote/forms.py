"""The fields that a provider is sent, which depend on what its model takes."""

import re
from collections.abc import Sequence

from earmark.domain.options import MAX_TERM_CHARACTERS, Options
from earmark.domain.providers import Endpoint

_GPT = re.compile(r"gpt-.*transcribe")
# Groq's limit, which it calls characters. No Whisper reads much more than this of a prompt.
_WHISPER_PROMPT_BYTES = 896
# About 30 s. These models give no times, so the cuts are the only ones, and they truncate long
# answers.
_GPT_PIECE_BYTES = 974_000
_DIARIZED = "diarized_json"


def form(endpoint: Endpoint, options: Options) -> dict[str, str | list[str]]:
    model, is_gpt = options.model, bool(_GPT.search(options.model))
    response_format = _response_format(endpoint, options)
    fields: dict[str, str | list[str]] = {"model": model, "response_format": response_format}
    if options.language:
        fields["languages[]" if "gpt-transcribe" in model else "language"] = options.language
    elif options.languages and "gpt-transcribe" in model:  # No other model takes a list.
        fields["languages[]"] = list(options.languages)
    if is_gpt and "diarize" in model:  # It takes no prompt.
        fields["chunking_strategy"] = "auto"
    elif options.glossary:
        fields["prompt"] = ", ".join(options.glossary if is_gpt else _fitting(options.glossary))
    if options.words and response_format == "verbose_json":
        fields["timestamp_granularities[]"] = ["segment", "word"]
    return fields


def max_bytes(endpoint: Endpoint, options: Options) -> int:
    """Return the size of the largest request to send."""
    is_timed = not _GPT.search(options.model) or _response_format(endpoint, options) == _DIARIZED
    return endpoint.max_bytes if is_timed else min(endpoint.max_bytes, _GPT_PIECE_BYTES)


def _response_format(endpoint: Endpoint, options: Options) -> str:
    if endpoint.response_format or not _GPT.search(options.model):
        return endpoint.response_format or "verbose_json"
    return _DIARIZED if options.diarize and "diarize" in options.model else "json"


def _fitting(glossary: Sequence[str]) -> list[str]:
    """Take as many whole terms as fit, in order. Running text keeps its end."""
    taken, room = [], _WHISPER_PROMPT_BYTES
    for term in glossary:
        encoded = term.encode()
        if len(encoded) <= room or (room > 0 and len(term) > MAX_TERM_CHARACTERS):
            taken.append(encoded[-room:].decode(errors="ignore"))
            room -= len(encoded) + len(", ")
    return taken
