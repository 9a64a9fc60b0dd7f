import subprocess
import sys

import pytest

from earmark import models
from earmark.domain.errors import InvalidRequest
from earmark.models import hardware


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Small", "small"),
        (" tiny.EN ", "tiny.en"),
        ("OpenAI/Whisper-Base", "base"),
        ("https://huggingface.co/openai/whisper-medium", "medium"),
        ("large", "large-v3"),
        ("large-v3-turbo", "turbo"),
        ("openai/whisper-large-v3-turbo", "turbo"),
        # That repository holds the first large model, not the latest.
        ("openai/whisper-large", "openai/whisper-large"),
        ("Acme/Calls-v1.2", "Acme/Calls-v1.2"),
    ],
)
def test_spellings_give_one_name(typed, name):
    assert models.canonical_name(typed) == name
    assert models.canonical_name(name) == name


@pytest.mark.parametrize(
    "typed",
    ["", "smal", "./missing", "../missing", "a/b/c", "a b/c", "~nobody0/x", "\0", "x" * 999],
)
def test_nonsense_is_refused_with_the_choices(typed):
    with pytest.raises(InvalidRequest, match="tiny, base, small"):
        models.canonical_name(typed)


def test_folder_called_small_is_meant_only_when_written_as_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").mkdir()
    (tmp_path / "mine").mkdir()

    assert models.canonical_name("small") == "small"
    assert models.canonical_name("./small") == str(tmp_path / "small")
    assert models.canonical_name("mine/") == str(tmp_path / "mine")


@pytest.mark.parametrize(("cuda", "name"), [(False, "small"), (True, "turbo")])
def test_default_suits_the_device(monkeypatch, cuda, name):
    monkeypatch.setattr(hardware, "has_cuda", lambda: cuda)

    assert models.default_model() == name


def test_import_is_light():
    script = "import sys, earmark.models; print(*sys.modules)"

    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert {"numpy", "ctranslate2", "huggingface_hub"}.isdisjoint(imported)
