"""A model's tokens, and the prompt that is made of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tokenizers

from earmark.domain.errors import Unusable
from earmark.domain.options import MAX_TERM_CHARACTERS
from earmark.speech.whisper.lead_ins import LEAD_INS
from earmark.speech.whisper.tokenizer import Tokenizer

_GLOSSARY_TOKENS = 150
_MULTILINGUAL_END = 50257


@dataclass(frozen=True)
class Prompt:
    """The decoder's prompt, which is the same for all of a recording's speech in one language."""

    tokenizer: Tokenizer
    tokens: list[int]
    suppressed: list[int]


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._tokens = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._settings = json.loads((folder / "config.json").read_bytes())
        self.multilingual: bool = self._tokens.token_to_id("<|endoftext|>") == _MULTILINGUAL_END
        self.start: int = Tokenizer(self._tokens, None).sot
        self.never_first: list[int] = self._settings["suppress_ids_begin"]

    @cached_property
    def languages(self) -> dict[str, int]:
        ids = self._settings["lang_ids"]
        return {str(self._tokens.id_to_token(each)).strip("<|>"): each for each in ids}

    @cached_property
    def _unspoken(self) -> list[int]:
        return Tokenizer(self._tokens, None).unspoken()

    def prompt(self, language: str, glossary: Sequence[str]) -> Prompt:
        known = self._tokens.token_to_id(f"<|{language}|>") is not None
        if not (known if self.multilingual else language == "en"):
            message = f"The model does not know the language {language!r}."
            raise Unusable(message, code="unsupported_language")
        tokenizer = Tokenizer(self._tokens, language if self.multilingual else None)
        terms = _glossary_tokens(tokenizer, glossary)
        lead_in = tokenizer.encode(f" {LEAD_INS[language]}") if language in LEAD_INS else []
        context = [tokenizer.sot_prev, *terms, *lead_in] if terms else []
        return Prompt(
            tokenizer,
            tokens=[*context, *tokenizer.sot_sequence, tokenizer.no_timestamps],
            suppressed=self._unspoken,
        )


def _glossary_tokens(tokenizer: Tokenizer, glossary: Sequence[str]) -> list[int]:
    """Encode as many whole terms as fit, in order, with commas. Running text keeps its end."""
    tokens: list[int] = []
    for term in glossary:
        # With its bars gone, no term can spell a control token such as <|translate|>.
        if words := term.replace("|", " ").split():
            comma = tokenizer.encode(",") if tokens else []
            more = tokenizer.encode(f" {' '.join(words)}")
            room = _GLOSSARY_TOKENS - len(tokens) - len(comma) - 1  # One is for the full stop.
            if len(more) <= room or (room > 0 and len(term) > MAX_TERM_CHARACTERS):
                tokens += comma + more[-room:]
    return tokens + tokenizer.encode(".") if tokens else []
