import pytest
from faster_whisper.tokenizer import _LANGUAGE_CODES

from earmark.domain.errors import InvalidRequest
from earmark.speech.languages import language_code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("en", "en"),
        (" EN ", "en"),
        ("en-US", "en"),
        ("pt_BR", "pt"),
        ("de_DE.UTF-8", "de"),
        ("English", "en"),
        ("Haitian Creole", "ht"),
        ("zh-Hans", "zh"),
        ("nb-NO", "no"),
    ],
)
def test_codes_locales_and_names_give_whispers_code(text, code):
    assert language_code(text) == code


def test_every_language_of_the_model_is_known():
    assert tuple(map(language_code, _LANGUAGE_CODES)) == _LANGUAGE_CODES


@pytest.mark.parametrize("text", ["", "xx", "Klingon", "-en"])
def test_anything_else_is_refused(text):
    with pytest.raises(InvalidRequest, match="Unknown language"):
        language_code(text)
