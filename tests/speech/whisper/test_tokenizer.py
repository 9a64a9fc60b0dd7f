"""Our tokenizer gives what faster-whisper's gives."""

import random

import pytest
import tokenizers
from faster_whisper.tokenizer import Tokenizer as Reference
from faster_whisper.transcribe import get_suppressed_tokens

from earmark.models import locate
from earmark.speech.whisper.tokenizer import Tokenizer

TEXTS = [" Hello, it's 555-301.", " 您的账号是多少？", " नमस्ते दुनिया", " ก็ได้ 🙂 ♪", " a\ufffdb", ""]


@pytest.fixture(scope="module", params=["en", "zh", None])
def pair(request, models_dir):
    file, language = locate("tiny", models_dir).path / "tokenizer.json", request.param
    tokens = tokenizers.Tokenizer.from_file(str(file))
    return Tokenizer(tokens, language), Reference(tokens, bool(language), "transcribe", language)


def test_control_and_suppressed_tokens_are_the_same(pair):
    ours, theirs = pair
    for name in ("eot", "sot", "sot_prev", "no_speech", "no_timestamps", "sot_sequence"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.unspoken() == list(get_suppressed_tokens(theirs, [-1]))


def test_text_is_cut_into_the_same_characters_even_where_its_bytes_are_broken(pair):
    ours, theirs = pair
    chance = random.Random(0)
    written = [ours.encode(text) for text in TEXTS]
    assert written == [theirs.encode(text) for text in TEXTS]
    pool = [token for tokens in written for token in tokens] + [ours.sot]
    for tokens in [*written, *(chance.choices(pool, k=12) for _ in range(300))]:
        runs = [(text, tokens[start:stop]) for text, start, stop in ours.characters(tokens)]
        assert runs == list(zip(*theirs.split_tokens_on_unicode(tokens), strict=True))
        assert ours.decode(tokens) == theirs.decode(tokens)
