"""Reading the forms that clients of other Whisper servers send, such as whisper.cpp and vLLM."""

import re
from collections.abc import Mapping

from earmark.domain.errors import InvalidRequest

Fields = dict[str, list[str]]

# What a client sends for a field that was left unset. "auto" is not one, since it is a word and
# also asks for the language and the channels to be detected whatever the profile says.
PLACEHOLDERS = ("", "null", "none", "nil", "undefined", "string", "[]", "{}")
_AUTO_MEANS_UNSET = ("response_format", "timestamp_granularities", "stream")
_ALIASES = {"hotwords": "keywords", "initial_prompt": "prompt"}
# These tune another server's decoding, and say nothing about which transcript is wanted.
_TUNING = re.compile(
    r"""
    temperature(_inc|_increment_on_fallback)? | chunking_strategy | include | user
    | vad(_\w+)? | \w+_(thold|threshold|penalty) | suppress_\w+ | stream_\w+ | top_[pk] | min_p
    | beam_size | use_beam_search | best_of | patience | seed | no_repeat_ngram_size | batch_size
    | max_(len|context|new_tokens|completion_tokens) | audio_ctx | chunk_length | split_on_word
    | condition_on_previous_text | no_context | carry_initial_prompt | no_language_probabilities
    | (no|without|token|word)_timestamps | debug_mode | include_stop_str_in_output | vllm_xargs
    """,
    re.VERBOSE,
)
_OFF = ("false", "0", "0.0", "no", "off")
_NO_TRANSLATION = "earmark does not translate."
_NO_KNOWN_VOICES = (
    "Voices are not matched to samples. Ask for diarized_json, and send `speakers`: a name for "
    "each channel or, in a mono recording, for each speaker in order."
)
_WHOLE_FILE = "The whole file is always transcribed."
# Ignoring these would answer another question. Each has the values that ask for nothing.
_REFUSED: dict[str, tuple[tuple[str, ...], str]] = {
    "task": (("transcribe",), _NO_TRANSLATION),
    "translate": (_OFF, _NO_TRANSLATION),
    "to_language": ((), _NO_TRANSLATION),
    "known_speaker_names": ((), _NO_KNOWN_VOICES),
    "known_speaker_references": ((), _NO_KNOWN_VOICES),
    "tinydiarize": (_OFF, "Ask for diarized_json."),
    "offset_t": (_OFF, _WHOLE_FILE),
    "offset_n": (_OFF, _WHOLE_FILE),
    "duration": (_OFF, _WHOLE_FILE),
    "clip_timestamps": (_OFF, _WHOLE_FILE),
    "detect_language": (_OFF, "Send `language=auto` to have the language detected."),
    "n": (("1",), "There is one transcript of a file."),
}


def in_our_terms(sent: Mapping[str, list[str]]) -> Fields:
    """Drop what asks for nothing, rename what we call otherwise, and refuse what we cannot do."""
    fields: Fields = {}
    for key, values in sent.items():
        name, bracket, _ = key.partition("[")
        unset = {""} if name == "model" else set(PLACEHOLDERS)  # A profile may be called "none".
        said = {value.strip().lower() for value in values} - unset
        if not said or _TUNING.fullmatch(name) or (said == {"auto"} and name in _AUTO_MEANS_UNSET):
            continue
        if name in _REFUSED:
            harmless, reason = _REFUSED[name]
            if not said <= set(harmless):
                raise unsupported(f"`{name}` is not supported. {reason}")
            continue
        if name == "diarize" and said <= set(_OFF):
            values = ["false"]
        # Some clients number a list's items: `keywords[0]`.
        is_item = bracket and re.fullmatch(r"\w+\[\d*\]", key)
        ours = _ALIASES.get(name, name) + "[]" if is_item else _ALIASES.get(key, key)
        fields.setdefault(ours, []).extend(values)
    wants_words = "".join(sent.get("word_timestamps", ())).lower() in ("true", "1")
    if wants_words and fields.get("response_format") == ["verbose_json"]:
        fields.pop("timestamp_granularities", None)
        fields["timestamp_granularities[]"] = ["word"]
    return fields


def unsupported(message: str) -> InvalidRequest:
    return InvalidRequest(message, code="unsupported_parameter")
