import pytest

from earmark.domain.errors import InvalidRequest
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
