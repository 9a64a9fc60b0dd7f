import pytest

from earmark.accounts.profiles import Choices
from earmark.domain.errors import InvalidRequest
from earmark.domain.options import Options
from earmark.jobs.options import resolve_options, resolve_speakers


def test_spellings_of_one_wish_give_one_revision():
    clean = resolve_options("tiny", language="en", channels="split", glossary=["Acme Ltd", "IBAN"])
    typed = resolve_options(
        "tiny", language="en-US", channels=" Split", glossary=[" Acme  Ltd", "", "IBAN", "IBAN"]
    )

    assert typed.digest == clean.digest
    assert resolve_options("tiny", language="Auto").digest == resolve_options("tiny").digest


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("tiny.en", {"language": "de"}),
        ("tiny", {"glossary": ["x" * 2001]}),
        ("tiny", {"revision": 0}),
    ],
)
def test_what_cannot_be_meant_is_refused(model, options):
    with pytest.raises(InvalidRequest):
        resolve_options(model, **options)


def test_a_speakers_name_is_one_line():
    assert resolve_speakers([" Caller\n\none", "Agent"]) == ("Caller one", "Agent")
    with pytest.raises(InvalidRequest):
        resolve_speakers([" "])


@pytest.mark.parametrize("given", ["en,es", "es, EN", "Spanish,en-US,es_MX,"])
def test_order_and_spelling_of_expected_languages_give_one_digest(given):
    options = resolve_options("tiny", language=given)

    assert options == Options("tiny", languages=("en", "es"))
    assert Options.from_json(options.to_json()) == options


@pytest.mark.parametrize("given", ["zh,Chinese", "Chinese (Mandarin, Simplified)"])
def test_a_list_of_one_language_is_that_language(given):
    assert resolve_options("tiny", language=given).to_json() == {"model": "tiny", "language": "zh"}


def test_a_chosen_language_replaces_the_languages_of_a_profile():
    profile = Options("tiny", languages=("en", "es"))

    assert Choices().applied_to(profile) == profile
    assert Choices(language="de").applied_to(profile) == Options("tiny", language="de")
    assert Choices(language="auto").applied_to(profile) == Options("tiny")


@pytest.mark.parametrize(
    ("model", "given"),
    [("tiny", "en,elvish"), ("tiny", "en,auto"), ("tiny", ","), ("tiny.en", "en,es")],
)
def test_a_list_of_languages_that_cannot_be_met_is_refused(model, given):
    with pytest.raises(InvalidRequest):
        resolve_options(model, language=given)
