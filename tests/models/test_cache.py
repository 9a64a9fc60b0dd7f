"""Entries as the first release wrote them are found, so nothing is downloaded again."""

import json

import pytest

from earmark import models
from earmark.models import install
from earmark.models.kinds import EMBEDDING
from earmark.models.names import DEFAULT_EMBEDDING_MODEL
from earmark.search.embedder import SentenceModel


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def write_entry(entry, folder, files, metadata):
    (entry / folder).mkdir(parents=True)
    for file in files.split():
        (entry / folder / file).touch()
    (entry / "source.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize(("folder", "weights"), [("int8", "weights.bin"), ("ready", "model.bin")])
def test_a_released_whisper_entry_is_used_as_it_is(tmp_path, folder, weights):
    files = f"{weights} config.json tokenizer.json preprocessor_config.json"
    write_entry(tmp_path / "acme--calls", folder, files, {"name": "Acme/Calls", "commit": "abc"})

    model = models.pull("Acme/Calls", tmp_path)

    assert (model.path, model.commit) == (tmp_path / "acme--calls" / folder, "abc")
    assert models.installed(tmp_path) == [model]


def test_a_released_embedding_entry_is_used_as_it_is_and_keeps_its_name(tmp_path):
    name = "all-minilm-l6-v2@0123456789ab"
    write_entry(
        tmp_path / "embedding/sentence-transformers--all-minilm-l6-v2",
        "",
        "weights.bin tokenizer.json vnni.onnx portable.onnx",
        {"fingerprint": None, "name": name, "dimensions": 384, "max_tokens": 256},
    )

    embedder = SentenceModel(install.pull(EMBEDDING, DEFAULT_EMBEDDING_MODEL, tmp_path))

    assert (embedder.name, embedder.dimensions) == (name, 384)
    assert models.installed(tmp_path) == []
