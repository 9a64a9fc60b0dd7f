"""Whisper's text and control tokens, for transcribing one language."""

from collections.abc import Iterator, Sequence

import tokenizers

# Subtitles mark sounds and speakers with these, as in "[APPLAUSE]" or ">> Anna:". Nobody says them.
_BRACKETS = "()[]{}<>"
_MARKUP = (
    *_BRACKETS,
    *(bracket * 2 for bracket in _BRACKETS),
    *(bracket * 3 for bracket in "()<>"),
    *'"#*+/:;=@\\^_`|~「」『』',
    *("--", "---", "-(", "-[", "('", '("', "♪♪", "♪♪♪"),
)
# Some of these take several tokens. The first of those begins only pictograms, so it can go too.
_MUSIC = "♩♪♫♬♭♮♯"
_INCOMPLETE = "\ufffd"


class Tokenizer:
    """`language` is None for a model that knows only English, whose prompt names no language."""

    def __init__(self, tokenizer: tokenizers.Tokenizer, language: str | None) -> None:
        self.tokenizer = tokenizer
        self.language_code = language or "en"
        self.eot = self._control("endoftext")
        self.sot = self._control("startoftranscript")
        self.sot_prev = self._control("startofprev")
        self.no_speech = self._control("nospeech", "nocaptions")
        self.no_timestamps = self._control("notimestamps")
        task = (language, "transcribe") if language else ()
        self.sot_sequence = [self.sot, *map(self._control, task)]

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text of these tokens, leaving out control tokens."""
        text: str = self.tokenizer.decode([token for token in tokens if token < self.eot])
        return text

    def characters(self, tokens: Sequence[int]) -> Iterator[tuple[str, int, int]]:
        """Cut tokens wherever a character ends. Yield each run's text, start and stop."""
        whole, start, written = self.decode(tokens), 0, 0
        for stop in range(1, len(tokens) + 1):
            text = self.decode(tokens[start:stop])
            # Bytes that later tokens do not complete either are as whole as they will be.
            at = text.find(_INCOMPLETE)
            if at < 0 or whole.startswith(_INCOMPLETE, written + at):
                yield text, start, stop
                start, written = stop, written + len(text)

    def unspoken(self) -> list[int]:
        """List the tokens that have no place in a transcript: markup, music and control tokens."""
        found = {self.sot, self.sot_prev, self.no_speech}
        found.update(map(self._control, ("translate", "transcribe", "startoflm")))
        # A hyphen or an apostrophe may be inside a word, but may not begin one.
        found.update(self.encode(f" {mark}")[0] for mark in "-'")
        for space in ("", " "):
            found.update(self.encode(space + note)[0] for note in _MUSIC)
            spelled = (self.encode(space + mark) for mark in _MARKUP)
            found.update(tokens[0] for tokens in spelled if len(tokens) == 1)
        return sorted(found)

    def _control(self, *names: str) -> int:
        """Find a control token under any of the names that Whisper's releases gave it."""
        for name in names:
            if (token := self.tokenizer.token_to_id(f"<|{name}|>")) is not None:
                return token
        raise LookupError(f"the tokenizer has no <|{names[0]}|>")
